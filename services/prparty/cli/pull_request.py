"""`review --pr`: takes the change from a pull request and, with `--post`, answers there."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress

from prparty.forges.annotations import annotate, in_workflow
from prparty.forges.hosts import connect
from prparty.forges.links import resolve_link
from prparty.forges.pull_review import PullReview
from prparty.reports.text import inert_line
from prparty.runtime.errors import BadInput, NotFound, PermissionDenied, PrPartyError
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import ReviewResult


def read_pull_request(url: str, request: ReviewRequest) -> None:
    link, settings = resolve_link(url)
    asyncio.run(asyncio.run(PullReview.open(link, connect(link, settings))).fill(request))


def review_and_post(
    url: str, request: ReviewRequest, review: Callable[[], ReviewResult], *, plain: bool, has_logs: bool
) -> ReviewResult:
    link, settings = resolve_link(url)
    if not settings.has_credentials:
        variable = link.kind.variable
        raise BadInput(f"--post needs a token in {variable('TOKEN')}, and {variable('URL')} set to {link.root}")
    pull = asyncio.run(PullReview.open(link, connect(link, settings)))
    if not pull.pull.is_open:
        raise BadInput(f"{link} is closed; leave out --post to review it all the same")
    asyncio.run(pull.announce())
    try:
        asyncio.run(pull.fill(request))
        result = review()
    except Exception as error:
        with suppress(PrPartyError):
            asyncio.run(pull.publish_failure(error, plain=plain))
        raise
    tool_rules = frozenset(finding.rule for finding in request.external_findings) if has_logs else None
    try:
        asyncio.run(pull.publish(result, plain=plain, tool_rules=tool_rules))
        print(f"prparty: posted to {link}", file=sys.stderr)
    except (PermissionDenied, NotFound) as error:
        if not in_workflow():
            raise
        print(f"prparty: annotating the job instead, because {inert_line(str(error))}", file=sys.stderr)
        annotate(result, plain=plain)
    return result
