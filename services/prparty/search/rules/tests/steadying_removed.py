import re
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.testing.suite_edits import edits_only_tests, losses
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE


class _Safeguard(NamedTuple):
    pattern: re.Pattern[str]
    dependence: str
    consequence: str


_SAFEGUARDS = (
    _Safeguard(
        regex(
            r"\b(?:freeze_time|time_machine\.travel|useFakeTimers|setSystemTime|travel_to|Timecop\.\w+|Clock\.fixed"
            r"|MockDate\.set)\b|\bpatch\(.{0,60}\.(?:now|time)\b.\)?"
        ),
        "the real clock",
        "it can fail at midnight, at a month's end or on a slow run",
    ),
    _Safeguard(
        regex(
            r"\b(?:make_aware|localtime|localdate|astimezone|in_time_zone|Date\.UTC|[sg]etUTC\w+|TIME_ZONE|TZ)\b|\.UTC\(\)|\.utc\(|timeZone:"
        ),
        "the machine's time zone",
        "it can pass here and fail for someone further east or west",
    ),
    _Safeguard(
        regex(
            r"\b(?:waitFor\w*|wait_for\w*|find(?:All)?By(?:Text|Role|TestId|LabelText)|Eventually\w*|Awaitility"
            r"|[sS]leep|WebDriverWait|flushPromises|CountDownLatch)\b|\bwg\.Wait\b|\.await\(|\bawait\(\)"
        ),
        "timing",
        "it can assert before the work has finished",
    ),
    _Safeguard(
        regex(
            r"\b(?:assertAlmostEqual|approx|toBeCloseTo|InDelta|WithinDuration|be_within|assert_in_delta|isCloseTo)\b"
        ),
        "an exact value",
        "rounding or a passing moment can fail it",
    ),
    _Safeguard(
        regex(
            r"\b(?:addCleanup|t\.Cleanup|t\.Setenv|t\.TempDir|(?:restore|reset|clear)AllMocks|useRealTimers|cache\.clear"
            r"|cache_clear|cleanAll|DirtiesContext|afterEach|AfterEach)\b"
        ),
        "the tests that ran before it",
        "leftover state can fail a test that passes alone",
    ),
    _Safeguard(
        regex(r"\b(?:httptest\.New\w*Server|nock|responses\.activate|stub_request|MockWebServer|use_cassette)\b"),
        "a real server",
        "it can fail whenever that server or the network does",
    ),
    _Safeguard(regex(r"\b(?:random|faker|Faker|rand)\.[sS]eed\b"), "chance", "some values can fail it"),
)
_WAIT = regex(r"(?i)timeout|sleep|wait|delay|deadline|retries|eventually|time\.After")
_GO_DURATION = regex(r"(?:\b(\d{1,6}) ?\* ?)?time\.(Millisecond|Second|Minute)(?: ?([*/]) ?(\d{1,6}))?")
_MILLISECONDS = {"Millisecond": 1, "Second": 1_000, "Minute": 60_000}
_NUMBER = regex(r"(?<![\w.])\d{1,9}(?:\.\d{1,9})?")


def check(file: FileChange) -> Iterator[Hit]:
    if not file.change.shared(edits_only_tests):
        return
    yield from _shortened_waits(file)
    for safeguard in _SAFEGUARDS:
        if safeguard.pattern.search(file.change.shared(_added_text)):
            continue  # it moved, or took another form
        for loss in losses(file, safeguard.pattern):
            yield Hit(
                loss.span,
                title=f"Without `{loss.what}` the test depends on {safeguard.dependence}",
                explanation=f"The code under test is the same, and now {safeguard.consequence}.",
                fix=f"Put `{loss.what}` back.",
            )


def _shortened_waits(file: FileChange) -> Iterator[Hit]:
    for line, *sides in small_edits(file):
        old, new = (_GO_DURATION.sub(_in_milliseconds, side) for side in sides)
        if "\n" in new or not _WAIT.search(new) or _NUMBER.sub("", old) != _NUMBER.sub("", new):
            continue
        for was, now in zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=False):
            if float(now) < float(was):
                yield Hit(
                    line,
                    title=f"The test's time allowance drops from {was} to {now}",
                    explanation="The code under test is no faster, so the test has less room on a busy machine.",
                    fix="Keep the longer allowance, or wait for the condition itself.",
                )


def _in_milliseconds(duration: re.Match[str]) -> str:
    factor, unit, operator, operand = duration.groups()
    scale = int(operand or 1) or 1
    return f"{int(factor or 1) * _MILLISECONDS[unit] * (1 / scale if operator == '/' else scale):.0f} ms"


def _added_text(change: WholeChange) -> str:
    lines = (line for file in change.files.values() for _, line in file.added)
    return "\n".join(line for line in lines if not line.startswith(("import ", "from ")))


_TEST = "def test_due():\n    assert due().day == 2\n"

RULE = Rule(
    id="steadying-removed",
    kind="tests/flaky",
    severity="low",
    about="""A test loses what kept it steady: a frozen clock, a time zone, a wait, a tolerance, a clean-up or a stub.

    It still passes today, and fails some other day. The rule speaks only when the change edits nothing but tests,
    since new code may not need the safeguard.""",
    check=EachFile(check),
    languages=CODE,
    files="tests",
    fires=(
        Example("bill_test.go", "time.Sleep(50 * time.Millisecond)", before="time.Sleep(time.Second / 2)"),
        Example("bill.test.js", "jest.setTimeout(500);", before="jest.setTimeout(5000);"),
        Example("test_bills.py", _TEST, before=f"@freeze_time('2020-01-01')\n{_TEST}"),
        Example("bill.test.tsx", "screen.getByText('Paid');", before="await screen.findByText('Paid');"),
    ),
    near_misses=(
        Example("bill_test.go", "time.Sleep(2 * time.Second)", before="time.Sleep(500 * time.Millisecond)"),
        Example("test_bills.py", f"@time_machine.travel(DAY)\n{_TEST}", before=f"@freeze_time(DAY)\n{_TEST}"),
        Example("test_bills.py", "x = 1\n", before=f"x = 1\n@freeze_time(DAY)\n{_TEST}"),
    ),
)
