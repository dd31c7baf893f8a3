import pytest

from prparty.v1.change_pb2 import FileStatus
from prparty.v1.event_pb2 import Event
from prparty.v1.finding_pb2 import DroppedCandidate
from prparty.v1.review_pb2 import AddedIgnore, FileReport, ReviewResult, Verdict
from prparty.v1.stage_pb2 import Gap, Stage
from prparty.v1.usage_pb2 import Usage
from tests.support.findings import INJECTION, finding, review_events


@pytest.fixture(scope="session")
def _blocked_events():
    return review_events({"shop/users.py": INJECTION})


@pytest.fixture
def events(_blocked_events):
    """A real review that finds SQL injection, on which Aegis and Schema both speak. A test may alter it."""
    return [Event.FromString(event.SerializeToString()) for event in _blocked_events]


@pytest.fixture
def result(events):
    return events[-1].review_complete


@pytest.fixture
def incomplete():
    """A result with one of every kind of omission."""
    return ReviewResult(
        verdict=Verdict.VERDICT_INCOMPLETE,
        hp=100,
        findings=[finding(severity="high", validated=False, rule="", confidence=0.8)],
        files=[
            FileReport(path="huge.py", status=FileStatus.FILE_STATUS_FAILED, reason="too large"),
            FileReport(path="yarn.lock", status=FileStatus.FILE_STATUS_SKIPPED, reason="a lock file"),
        ],
        gaps=[Gap(stage=Stage.STAGE_SEARCH, reason="the model did not answer", paths=["src/cart.py"])],
        added_ignores=[AddedIgnore(file="src/cart.py", line=9, rules=["silenced-rule"])],
        dropped=[DroppedCandidate(finding=finding(title="Imagined"), reason="the quote is not in the file")],
        usage=Usage(calls=2, input_tokens=9120, output_tokens=640, stages={"search": Usage(calls=2)}),
    )


@pytest.fixture
def omissions():
    """What a report for people must say of the incomplete result."""
    return [
        *("not an approval", "does not count", "too large", "yarn.lock", "the model did not answer"),
        *("silenced-rule", "the quote is not in the file", "9,120 tokens"),
    ]


@pytest.fixture
def fill_with():
    """Puts a text into every field of a message that could hold words from a change or a model."""
    fields = {
        "title",
        "explanation",
        "code_snippet",
        "suggested_fix",
        "file",
        "path",
        "reason",
        "text",
        "topic",
        "rule",
    }

    def fill(message, text):
        for field, value in message.ListFields():
            if field.name in fields and isinstance(value, str):
                setattr(message, field.name, text)
            elif field.message_type and not field.message_type.GetOptions().map_entry:
                for each in value if field.is_repeated else [value]:
                    fill(each, text)
        return message

    return fill
