"""Reviews of small changes, through real git and the embedded services."""

import asyncio
import subprocess
import tempfile
from textwrap import dedent

from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.source_pb2 import LocalRepository


def review_of(before, after, services=None, **options):
    """The result for a base of `before` and a head that overlays it with `after`, where None deletes a file."""
    return asyncio.run(events_of(before, after, services, **options))[-1].review_complete


async def events_of(before, after, services=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        make_bare_repository(folder, before, after)
        request = ReviewRequest(local=LocalRepository(path=folder, base="base", head="head"), **options)
        return [event async for event in Pipeline(services or embedded()).review(request, run_id="test")]


def findings_of(rule, example):
    """What one rule says of an Example. Any rule that fails on it fails the test."""
    before = {**example.unchanged, **({} if example.before is None else {example.path: example.before})}
    result = review_of(before, {example.path: example.after})
    assert not [gap.reason for gap in result.gaps if "failed" in gap.reason]
    return [finding for finding in result.findings if finding.rule == rule]


def make_bare_repository(folder, before, after):
    stream = _commit("base", before, b"") + _commit("head", after, b"from refs/heads/base\n")
    subprocess.run(["git", "init", "-q", "--bare", "--template=", folder], check=True)
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input=stream, check=True)


def _commit(branch, files, parent):
    stream = (
        f"commit refs/heads/{branch}\ncommitter Test <test@example.com> 0 +0000\ndata 6\nChange\n".encode() + parent
    )
    for path, text in files.items():
        if text is None:
            stream += f"D {path}\n".encode()
        else:
            content = text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()
            stream += f"M 644 inline {path}\ndata {len(content)}\n".encode() + content + b"\n"
    return stream
