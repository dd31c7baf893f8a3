import asyncio
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from prparty.cli.output import Format, show_review, write
from prparty.cli.reviewer import review_events
from prparty.cli.sources import checkout_around, source_from
from prparty.cli.status import FailOn, status_of_review
from prparty.domain.changes import source_field
from prparty.domain.words import from_word
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.runtime.errors import BadInput
from prparty.v1.finding_pb2 import Finding
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import ReviewResult
from prparty.v1.stage_pb2 import Depth

_CHANGE = "Which change"
_OUTPUT = "Output"
_MODEL = "With a model"


class DepthChoice(StrEnum):
    FAST = "fast"
    NORMAL = "normal"
    DEEP = "deep"


def review(
    repo: Annotated[
        Path | None, typer.Option(help="The repository, which may be bare.", metavar="DIR", rich_help_panel=_CHANGE)
    ] = None,
    base: Annotated[
        str, typer.Option(help="Review from the merge base with this.", metavar="REV", rich_help_panel=_CHANGE)
    ] = "",
    head: Annotated[
        str | None, typer.Option(help="Review this, not the working tree.", metavar="REV", rich_help_panel=_CHANGE)
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Review what is staged.", rich_help_panel=_CHANGE)] = False,
    diff: Annotated[
        Path | None, typer.Option(help="Review a patch; - is stdin.", metavar="FILE", rich_help_panel=_CHANGE)
    ] = None,
    pr: Annotated[
        str | None, typer.Option(help="Review a pull or merge request.", metavar="URL", rich_help_panel=_CHANGE)
    ] = None,
    post: Annotated[
        bool, typer.Option("--post", help="Comment on the pull request and set its status.", rich_help_panel=_OUTPUT)
    ] = False,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, rich_help_panel=_OUTPUT)] = Format.TEXT,
    plain: Annotated[bool, typer.Option("--plain", help="Drop the role play.", rich_help_panel=_OUTPUT)] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="List dropped candidates too.", rich_help_panel=_OUTPUT)
    ] = False,
    fail_on: Annotated[
        FailOn,
        typer.Option(help="The verdict or severity that exits with 1.", case_sensitive=False, rich_help_panel=_OUTPUT),
    ] = FailOn.CHANGES_REQUIRED,
    depth: Annotated[
        DepthChoice,
        typer.Option(
            help="deep adds a search for each character; fast holds the council to one round.",
            case_sensitive=False,
            rich_help_panel=_MODEL,
        ),
    ] = DepthChoice.NORMAL,
    council: Annotated[
        bool, typer.Option("--council", help="Have the council score the change too.", rich_help_panel=_OUTPUT)
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what a model would get, and send nothing.", rich_help_panel=_MODEL)
    ] = False,
    sarif_in: Annotated[
        list[Path] | None, typer.Option(help="Add another tool's results; may be repeated.", metavar="FILE")
    ] = None,
    server: Annotated[str | None, typer.Option(help="Use a deployed gateway.", metavar="HOST:PORT")] = None,
) -> None:
    """Review a change: by default, all that differs from the default branch, uncommitted files included.

    Exits with 0 if approved, 1 if changes are required or it is blocked, 2 on bad input, and 3 if incomplete.
    """
    if pr is not None and (base or head is not None or staged or diff is not None):
        raise BadInput("--pr names the change, so --base, --head, --staged and --diff can't go with it")
    if post and (pr is None or dry_run):
        raise BadInput("--post needs --pr, and can't go with --dry-run")
    source = {} if pr is not None else source_field(source_from(repo, base, head, staged, diff))
    request = ReviewRequest(**source, verbose=verbose, council=council, depth=from_word(Depth, depth))
    request.external_findings.extend(_read_logs(sarif_in, repo) if sarif_in else [])

    def show() -> ReviewResult:
        return show_review(review_events(request, server), form, plain=plain, verbose=verbose)

    if pr is not None:
        from prparty.cli.pull_request import read_pull_request, review_and_post

        if post:
            result = review_and_post(pr, request, show, plain=plain, has_logs=bool(sarif_in))
            raise typer.Exit(status_of_review(result, fail_on))
        read_pull_request(pr, request)
    if dry_run:
        from prparty.reports.text import inert

        return write(inert(asyncio.run(Pipeline(embedded()).dry_run(request))))
    result = show()
    names_no_change = not (base or staged) and head is None and diff is None and pr is None
    if form == Format.TEXT and names_no_change and result.complete and not result.files:
        print("prparty: to review the last commit, add --base HEAD~1", file=sys.stderr)
    raise typer.Exit(status_of_review(result, fail_on))


def _read_logs(logs: list[Path], repo: Path | None) -> list[Finding]:
    from prparty.reports.sarif_input import read_sarif

    here = repo or Path()
    root = checkout_around(here) or here.resolve()
    return [finding for log in logs for finding in read_sarif(log, root)]
