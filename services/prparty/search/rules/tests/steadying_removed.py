import re
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import added_functions
from prparty.search.analysis.edits.hunks import Replacement, code_only, small_edits
from prparty.search.analysis.edits.losses import additions, place_of
from prparty.search.analysis.edits.removals import SYNTAX, edit_at
from prparty.search.analysis.testing.suite_edits import edits_only_tests, is_comment, losses, lost_remarks
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE


class _Safeguard(NamedTuple):
    pattern: re.Pattern[str]
    dependence: str
    consequence: str
    qualifies: re.Pattern[str] | None = None  # what it is mostly a part of, which must stay


_STUB = (
    r"\b(?:patch(?:\.object)?|(?:jest|vi)\.(?:mock|spyOn)|monkeypatch\.setattr|stubs?|allow|mockStatic)[( ]\s{0,40}"
    r"[\w.'\"/@:, -]{0,80}?"
)
_STUBBING = regex(_STUB)
_WAITS = (
    r"\b(?:waitFor\w*|wait_?[uU]ntil\w*|wait_for\w*|find(?:All)?By(?:Text|Role|TestId|LabelText)|Eventually\w*"
    r"|Awaitility|WebDriverWait|flushPromises|CountDownLatch|await[A-Z]\w+|MutationObserver|nextTick|expect\.poll"
    r"|perform_enqueued_jobs)\b|\.Wait\(\)|\.await\(|\bawait\(\)"
    r"|\bawait (?:act|once)\(|\btimeout\(\w+\)(?=[.)])|(?m:^\s{0,40}<-\w+)"
)
_SAFEGUARDS = (
    _Safeguard(
        regex(
            r"\b(?:freeze_time|time_machine\.travel|useFakeTimers|setSystemTime|travel_to|Timecop\.\w+|Clock\.fixed"
            rf"|MockDate\.set|freezegun|synctest\.\w+)\b|{_STUB}\b(?:now\w*|time|today|datetime|Date|Time)\b"
        ),
        "the real clock",
        "it can fail at midnight, at a month's end or on a slow run",
    ),
    _Safeguard(
        regex(
            r"\b(?:make_aware|localtime|localdate|localize|astimezone|in_time_zone|use_zone|TIME_ZONE|TZ"
            r"|tz(?:info)?=[\w.]+|(?<!\)\.)(?:[a-z]+_)?utc|utc(?=\()"
            r"|[a-z]*(?:UTC|Utc)\w*|ZoneOffset|ZoneId|[tT]imeZone|timezone\.now|Time\.zone)\b"
        ),
        "the machine's time zone",
        "it can pass here and fail for someone further east or west",
        qualifies=regex(r"(?i)date|time|now|today|day|clock|calendar|moment|instant|_at\b|\d{10}"),
    ),
    _Safeguard(regex(_WAITS), "timing", "it can assert before the work has finished"),
    _Safeguard(
        regex(
            r"\b(?:assertAlmostEqual|approx|toBeCloseTo|InDelta|InEpsilon|WithinDuration|be_within|assert_in_delta"
            r"|isCloseTo|closeTo|isBetween|oneOf|anyOf|isIn)\b"
            r"|(?:assert_match|assertRegex|toMatch)\b.{0,120}?(?:\[\d{2,9}\]|\w\|\w)"
        ),
        "one exact value",
        "rounding, a passing moment or another valid result can fail it",
        qualifies=regex(r"\S"),
    ),
    _Safeguard(
        regex(
            r"\b(?:addCleanup|t\.Cleanup|t\.Setenv|t\.TempDir|(?:restore|reset|clear)AllMocks|useRealTimers|mockRestore"
            r"|[cC]ache\.clear|cache_clear|clear_\w*caches?|cleanAll|DirtiesContext|[aA]fterEach|tear[dD]own|After"
            r"|Mockito\.reset|deepcopy|autouse)\b(?<!\.After)"
        ),
        "the tests that ran before it",
        "leftover state can fail a test that passes alone",
    ),
    _Safeguard(
        regex(
            r"\b(?:httptest\.New\w*Server|nock|responses\.activate|requests_mock|respx|httpmock|gock|stub_request"
            r"|MockWebServer|WireMock\w*|use_cassette|fetchMock)\b"
            rf"|{_STUB}(?i:\b(?:dns|resolver?|socket|requests|http\w*|urlopen|urllib|fetch|axios|smtp\w*)\b(?!=))"
        ),
        "a real server",
        "it can fail whenever that server or the network does",
    ),
    _Safeguard(
        regex(rf"\b(?:random|faker|Faker|rand)\.[sS]eed\((?!time|\))|{_STUB}\brandom\b"),
        "chance",
        "some values can fail it",
    ),
    _Safeguard(
        regex(r"\bLocale\.(?:US|ROOT|ENGLISH)\b|\b(?:translation\.override|with_locale)\b"),
        "the machine's language",
        "it can fail under another locale",
    ),
)
_WARNING = regex(
    r"(?i)flak[ey](?!8)|flakiness|\brac[ey]\b(?! detector)|intermittent|deterministic|timing|isolation"
    r"|not? guaranteed|other tests|strictly (?:after|before)"
    r"|(?:any|random|same|stable|which|consistent) order|order(?:ing)? (?:is|of(?! magnitude)|may)"
    r"|time ?zone|daylight|\bDST\b|midnight|avoid.{0,30}\b(?:real|network)|slow (?:machine|CI|runner)|sequential"
    r"|\bwait (?:for|until)|same (?:milli)?second|between tests"
    r"|fail\w* (?:randomly|sometimes|occasionally)|(?:random\w*|sometimes|occasionally) fail"
)
_WAIT = regex(r"(?i)timeout|sleep|wait|delay|deadline|retries|eventually|time\.After|approx|delta|within")
_GO_DURATION = regex(r"(?:\b(\d{1,6}) ?\* ?)?time\.(Millisecond|Second|Minute)(?: ?([*/]) ?(\d{1,6}))?")
_MOST_NEW_NAMES = 6
_MILLISECONDS = {"Millisecond": 1, "Second": 1_000, "Minute": 60_000}
_SETTING = regex(r"use_zone|TIME_ZONE|\bTZ\b|setDefault|[zZ]one ?[=:] |\bactivate\(| = .*\.(?:UTC|utc|astimezone)\b")
_NO_WAIT = regex(r"(?i)(?:get|query)(?:All)?By|sleep$|Thread$|time$|\w*seconds?$|setTimeout$|screen$")
_NUMBER = regex(r"(?<![\w.])\d{1,9}(?:\.\d{1,9})?")


def check(file: FileChange) -> Iterator[Hit]:
    if not file.change.shared(edits_only_tests):
        return
    if any(is_comment(line) and _WARNING.search(line) for _, line in file.added):
        return  # an author who writes of chance failures is at work on them
    if not file.change.shared(_does_new_things):
        yield from _shortened_waits(file)
    hits = list(_lost_safeguards(file))
    yield from hits or (
        Hit(
            place_of(edit),
            title="A precaution against chance failures is taken out",
            explanation=f'The removed lines said "{remark}", and the code under test is the same.',
            fix="Keep the precaution, unless its cause is gone.",
        )
        for edit, remark in lost_remarks(file, _WARNING)
        if _is_bare(edit, file) and not _is_steadied(file)
    )


def _lost_safeguards(file: FileChange) -> Iterator[Hit]:
    for safeguard in _SAFEGUARDS:
        lost = [loss for loss in losses(file, safeguard.pattern) if _is_bare(loss.edit, file)]
        if not lost or _gain(file, safeguard.pattern) >= 0:
            continue  # it moved, or took another form
        if safeguard.dependence == "timing" and not _only_stops_waiting(file):
            continue
        for loss in lost:
            if (
                safeguard.qualifies
                and not safeguard.qualifies.search(loss.new_text)
                and not _SETTING.search(loss.old_line)
            ):
                continue  # the value that it qualified has gone with it
            yield Hit(
                loss.span,
                title=f"Without `{loss.what}` the test depends on {safeguard.dependence}",
                explanation=f"The code under test is the same, and now {safeguard.consequence}.",
                fix=f"Put `{loss.what}` back.",
            )


def _is_bare(edit: Replacement, file: FileChange) -> bool:
    """Nothing takes its place that could do the same job, such as a new helper."""
    if 0 < len(_STUBBING.findall(edit.old)) <= len(_STUBBING.findall(edit.new)):
        return False
    whole = edit_at(file, edit.hunk.old_start)
    if whole and whole.functions and whole.functions[0].name and len(whole.gained - identifiers_in(edit.new)) > 1:
        return False  # the rest of its function is reworked too
    if (whole and whole.takes_other_input) or "<<<<<<<" in edit.old:
        return False
    gained = identifiers_in(edit.new) - identifiers_in(edit.old) - SYNTAX
    return len(gained) <= _MOST_NEW_NAMES and not file.shared(_uses_new_helper)


def _only_stops_waiting(file: FileChange) -> bool:
    """A test can wait in countless ways, so all that is new must be a sleep or a lookup that doesn't wait."""
    return all(
        map(_NO_WAIT.match, identifiers_in(code_only(file.added_text)) - identifiers_in(file.removed_text) - SYNTAX)
    )


def _does_new_things(change: WholeChange) -> bool:
    """A test that does something else may well need less time for it."""
    files = change.files.values()
    added, removed = ("\n".join(texts) for texts in ((f.added_text for f in files), (f.removed_text for f in files)))
    return bool(identifiers_in(code_only(added)) - identifiers_in(removed) - SYNTAX - set(_MILLISECONDS))


def _uses_new_helper(file: FileChange) -> bool:
    helpers = identifiers_in(file.added_text) & file.change.shared(added_functions)
    return any(not name.lower().startswith("test") for name in helpers - identifiers_in(file.source.before))


def _is_steadied(file: FileChange) -> bool:
    return any(_gain(file, safeguard.pattern) > 0 for safeguard in _SAFEGUARDS)


def _gain(file: FileChange, pattern: re.Pattern[str]) -> int:
    """How many more matches the whole change adds than this file loses."""
    return additions(file, pattern).total() - len(pattern.findall(code_only(file.removed_text)))


def _shortened_waits(file: FileChange) -> Iterator[Hit]:
    for line, *sides in small_edits(file):
        old, new = (_GO_DURATION.sub(_in_milliseconds, side) for side in sides)
        if "\n" in new or not _WAIT.search(new) or _NUMBER.sub("", old) != _NUMBER.sub("", new):
            continue
        for was, now in zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=False):
            if float(now) < float(was):
                yield Hit(
                    line,
                    title=f"The test's allowance drops from {was} to {now}",
                    explanation="The code under test is the same, so the test has less room on a busy machine.",
                    fix="Keep the larger allowance, or wait for the condition itself.",
                )


def _in_milliseconds(duration: re.Match[str]) -> str:
    factor, unit, operator, operand = duration.groups()
    scale = int(operand or 1) or 1
    return f"{int(factor or 1) * _MILLISECONDS[unit] * (1 / scale if operator == '/' else scale):.0f} ms"


_TEST = "def test_due():\n    assert due().day == 2\n"

RULE = Rule(
    id="steadying-removed",
    kind="tests/flaky",
    severity="low",
    about="""A test loses what kept it steady: a frozen clock, a time zone, a wait, a tolerance, a clean-up or a stub.

    It still passes today, and fails some other day. Lines whose comment warns of such failures count too. The rule
    speaks only when the change edits nothing but tests, since new code may not need the safeguard.""",
    check=EachFile(check),
    languages=CODE,
    files="tests",
    fires=(
        Example("test_bills.py", "pay(bills)", before="pay(bills[1:])  # the first one fails randomly"),
        Example("bill_test.go", "time.Sleep(50 * time.Millisecond)", before="time.Sleep(time.Second / 2)"),
        Example("bill.test.js", "jest.setTimeout(500);", before="jest.setTimeout(5000);"),
        Example("test_bills.py", _TEST, before=f"@freeze_time('2020-01-01')\n{_TEST}"),
        Example("bill.test.tsx", "screen.getByText('Paid');", before="await screen.findByText('Paid');"),
        Example("BillTest.java", "Thread.sleep(900);", before="await().until(bill::isPaid);"),
        Example("test_bills.py", _TEST, before=f"@patch(\n    'bills.requests.get',\n)\n{_TEST}"),
        Example("bill_test.rb", "pay Bill.first", before="# Rows come in any order.\npay bills(:due)"),
    ),
    near_misses=(
        Example("a.test.js", "check(sharedPage);", before="await page.waitForLoadState();\ncheck(page);"),
        Example("test_a.py", "pay()", before="sleep(1)\npay()"),
        Example("a_spec.rb", "visit(\nday: 1)", before="visit(\nmade: Time.zone.now,\nday: 1)"),
        Example("test_a.py", "patch.object(os, 'urandom', fake)", before="monkeypatch.setattr(os, 'urandom', random)"),
        Example("a_test.go", "roll()", before="rand.Seed(time.Now().Unix())\nroll()"),
        Example("test_a.py", "run('one')\nend()\nwait(5)", before="run()\nend()\nwait(60)"),
        Example("a.test.js", "await arrive(page);\nfunction arrive(page) {}", before="await page.waitForURL(home);"),
        Example("BillTest.java", "await().until(bill::isPaid);", before="Thread.sleep(900);"),
        Example("bill_test.go", "time.Sleep(2 * time.Second)", before="time.Sleep(500 * time.Millisecond)"),
        Example("test_bills.py", f"@time_machine.travel(DAY)\n{_TEST}", before=f"@freeze_time(DAY)\n{_TEST}"),
        Example("test_bills.py", "x = 1\n", before=f"x = 1\n@freeze_time(DAY)\n{_TEST}"),
    ),
)
