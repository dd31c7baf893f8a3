from collections import defaultdict
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.testing.suite_edits import edits_only_tests
from prparty.search.analysis.testing.suites import ASSERTION, equalities
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, text_of

_NOW = (
    r"(?:\b(?:now|utcnow|today|localdate|Now)\(\)|\bnew Date\(\)|\b(?:Date\.today|Time\.(?:zone\.)?(?:now|current))\b)"
)
_READS_CLOCK = regex(_NOW)
_READS_CALENDAR = regex(
    _NOW + r"\.(?:date|strftime|isoformat|year|month|day|Format|Year|toISOString|toLocale"
    r"|getFullYear|getMonth|getDate|format)"
    r"|\btoday\(\)|\bDate\.today\b|\bLocalDate\.now\(\)"
)
_TWO_READINGS = regex(r"assert [\w.]{0,40}now\([\w.=]{0,40}\) [<>] [\w.]{0,40}now\([\w.=]{0,40}\)$")
_FUTURE = regex(_NOW + r" ?(?:\+|\.(?:plus|Add(?:Date)?\((?![^)]{0,20}-)))|\.from_now\b|\btomorrow\b")
_NEAR_DATE = regex(r"\b20[0-4]\d(?:-\d\d-\d\d|, ?\d\d?, ?\d\d?)")
_CONTROLS_CLOCK = regex(
    r"(?i)freez|frozen|time_?machine|useFakeTimers|setSystemTime|travel|timecop|mockdate|patch.{0,60}(?:now|time|date)"
)


def check(code: Code) -> Iterator[Hit]:
    if code is code.file.after and not code.shared(_controls_clock):
        yield from _fixed_futures(code.file)
    yield from _strict_orders(code)
    for node in (*_compared_readings(code), *_expected_dates(code)):
        if not code.shared(_controls_clock) and _matters(node, code):
            yield Hit(
                first_line(node),
                title="The expected value comes from the real clock",
                explanation=f"`{excerpt(node.text(), 70)}` reads the clock apart from the code under test, so the two "
                "disagree when a second, a midnight or a time zone falls between them.",
                fix="Freeze the time, or take the expected value from the stored object.",
            )


def _matters(node: SgNode, code: Code) -> bool:
    """A day's end is seldom met, so that counts only when an edit brings it to a test which did without."""
    if code is code.file.before or not _READS_CALENDAR.search(node.text()):
        return True
    function = code.document.function_around(node)
    return code.is_changed(node) and function is not None and not code.line_map.is_changed(first_line(function.node))


def _strict_orders(code: Code) -> Iterator[Hit]:
    for number, line in code.lines():
        if _TWO_READINGS.search(line):
            yield Hit(
                number,
                title="Two readings of the clock must differ",
                explanation="On a fast machine or a coarse clock they are equal, and the test fails.",
                fix="Allow them to be equal.",
            )


def _fixed_futures(file: FileChange) -> Iterator[Hit]:
    for line, old, new in small_edits(file) if file.change.shared(edits_only_tests) else ():
        date = _NEAR_DATE.search(new)
        if date and _FUTURE.search(old) and not _NEAR_DATE.search(old) and not _READS_CLOCK.search(new):
            yield Hit(
                line,
                title="A date that was always in the future is now fixed",
                explanation=f"The clock isn't frozen, so the test means something else once `{date[0]}` has passed.",
                fix="Work the date out from today, or freeze the time.",
            )


def _compared_readings(code: Code) -> Iterator[SgNode]:
    for _, sides in code.shared(equalities):
        for side in sides:
            reading = _READS_CLOCK.search(side.text())
            # A reading that is passed to a function is input, not an expectation.
            if reading and "(" not in side.text()[: reading.start()].replace("str(", ""):
                yield side


def _expected_dates(code: Code) -> Iterator[SgNode]:
    """A date that is kept only to be compared: it is never given to the code under test."""
    for assigned in code.assignments:
        if len(assigned.targets) == len(assigned.values) == 1 and _READS_CALENDAR.search(assigned.values[0].text()):
            name = assigned.targets[0].text().rpartition(".")[2]
            is_shared = "." in assigned.targets[0].text()
            scope = enclosing(
                assigned.node, code.grammar.classes if is_shared else code.grammar.functions + code.grammar.closures
            )
            if scope and _is_only_compared(name, assigned.node, scope, code):
                yield assigned.node


def _is_only_compared(name: str, assigned: SgNode, scope: SgNode, code: Code) -> bool:
    named = code.shared(_nodes_by_name).get(name, [])
    uses = [node for node in named if contains(scope, node) and not contains(assigned, node)]
    statements = [enclosing(use, ("expression_statement", "assert_statement", "lexical_declaration")) for use in uses]
    return bool(uses) and all(ASSERTION.search(text_of(statement).partition("(")[0]) for statement in statements)


def _nodes_by_name(code: Code) -> dict[str, list[SgNode]]:
    by_name = defaultdict(list)
    for node in code.document.nodes(*code.grammar.identifiers, "property_identifier"):
        by_name[node.text()].append(node)
    return by_name


def _controls_clock(code: Code) -> bool:
    return _CONTROLS_CLOCK.search(code.document.text) is not None


_DATED = "def test_dated():\n    assert %s"

RULE = Rule(
    id="clock-in-test",
    kind="tests/flaky",
    severity="low",
    about="""A test expects a value that it reads from the real clock, or fixes a date that must be in the future.

    The code under test reads the clock at another moment. Files that freeze time, and readings that the test gives
    to the code, are left alone, and so is today's date in a new test.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    triggers=("now", "Now(", "today", "new Date()", "localdate", "Time.current", "20"),
    whole_files=True,
    fires=(
        Example("test_orders.py", _DATED % "place().day == date.today()", before=_DATED % "place().day"),
        Example("test_orders.py", _DATED % "place().time == datetime.now()"),
        Example("test_orders.py", _DATED % "clock.now() < datetime.now()"),
        Example("test_orders.py", _DATED % "is_open('2031-05-01')", before=_DATED % "is_open(date.today() + WEEK)"),
        Example(
            "orders.test.js",
            "it('dates', () => {\n  const day = new Date().getDate();\n  expect(place().day).toBe(day);\n});",
            before="it('dates', () => {\n  const day = 3;\n  expect(place().day).toBe(day);\n});",
        ),
    ),
    near_misses=(
        Example("test_orders.py", _DATED % "place().day == date.today()"),
        Example(
            "test_orders.py", "def test_dated():\n    day = date.today()\n    o = place(day)\n    assert o.day == day"
        ),
        Example(
            "test_orders.py", "@freeze_time('2020-01-01')\ndef test_dated():\n    assert place().day == date.today()"
        ),
    ),
)
