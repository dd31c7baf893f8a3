"""The order of events, and what a failing service does to the verdict."""

import asyncio
import dataclasses
import re
from contextlib import aclosing

import pytest

from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.v1.change_pb2 import FileStatus
from prparty.v1.finding_pb2 import Category, Finding, Severity
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import Verdict
from prparty.v1.source_pb2 import Patch
from tests.support.reviews import events_of, review_of

FAULTY = {"cart.test.ts": "it.only('adds', () => { expect(add(1, 1)).toBe(2); });\n"}


class Broken:
    """A service whose every method does the same wrong thing."""

    def __init__(self, behaviour):
        self.behaviour = behaviour

    def __getattr__(self, method):
        return self.behaviour


async def crash(request):
    raise RuntimeError("private code")


async def stall(request):
    await asyncio.Event().wait()


def with_broken(name, behaviour):
    return dataclasses.replace(embedded(), **{name: Broken(behaviour)})


async def test_events_come_in_the_fixed_order():
    events = await events_of({}, FAULTY)
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    order = " ".join(event.WhichOneof("kind") for event in events)
    turn = "character_start (finding )*character_complete "
    assert re.fullmatch(f"review_start (stage_complete )+({turn}){{6}}(dialogue )*review_complete", order)
    assert [event.character_start.name for event in events if event.HasField("character_start")] == [
        *("Aegis", "Schema", "Pixel", "Atlas", "Echo", "Codex")
    ]
    assert [finding.rule for event in events for finding in event.stage_complete.findings] == ["focused-test"]


@pytest.mark.parametrize("name", ["context", "search", "validation", "classification", "scoring"])
def test_a_failing_service_never_approves(name):
    result = review_of({}, FAULTY, with_broken(name, crash))
    assert (result.verdict, result.complete) == (Verdict.VERDICT_INCOMPLETE, False)
    assert "private code" not in str(result)
    assert len(result.findings) == (name not in ("context", "search"))


async def test_a_stalled_voice_loses_only_the_wording(monkeypatch):
    monkeypatch.setenv("PRPARTY_DEADLINE", "2")
    events = await events_of({}, FAULTY, with_broken("voice", stall))
    (timeout,) = (event.character_timeout for event in events if event.HasField("character_timeout"))
    result = events[-1].review_complete
    assert timeout.total_damage == result.total_damage == 25
    assert result.complete
    assert not result.findings[0].voices


async def test_closing_the_stream_cancels_the_work():
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def search(request):
        started.set()
        try:
            await stall(request)
        finally:
            cancelled.set()

    request = ReviewRequest(patch=Patch(diff="--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"))
    async with aclosing(Pipeline(with_broken("search", search)).review(request, run_id="r")) as events:
        await anext(events)
        await started.wait()
    assert cancelled.is_set()


def test_code_that_nothing_can_read_is_not_approved():
    rust = {"main.rs": "fn main() {\n    run();\n}\n"}
    result = review_of({}, rust)
    assert result.verdict == Verdict.VERDICT_INCOMPLETE
    assert result.files[0].status == FileStatus.FILE_STATUS_PARTIAL
    assert review_of({}, rust | {"a.py": "a = 1\nb = 2\nc = 3\nd = 4\n"}).verdict == Verdict.VERDICT_APPROVED


def test_an_added_ignore_is_listed():
    result = review_of(
        {}, {"cart.test.ts": "// prparty: ignore[focused-test]\n" + FAULTY["cart.test.ts"]}, verbose=True
    )
    assert not result.findings
    assert [(ignore.line, list(ignore.rules)) for ignore in result.added_ignores] == [(1, ["focused-test"])]
    assert "ignored" in result.dropped[0].reason


def test_a_dismissed_finding_deals_no_damage():
    (finding,) = review_of({}, FAULTY).findings
    assert review_of({}, FAULTY, dismissed_fingerprints=[finding.fingerprint]).total_damage == 0


def test_other_tools_count_only_on_added_lines():
    facts = {"rule": "lint", "file": "a.py", "category": Category.CATEGORY_SECURITY, "severity": Severity.SEVERITY_HIGH}
    external = [Finding(line_start=line, line_end=line, title=f"line {line}", **facts) for line in (1, 2)]
    result = review_of({"a.py": "a = 1\n"}, {"a.py": "a = 1\nb = 2\n"}, external_findings=external)
    assert [(finding.title, finding.code_snippet) for finding in result.findings] == [("line 2", "b = 2")]
    assert result.verdict == Verdict.VERDICT_CHANGES_REQUIRED
