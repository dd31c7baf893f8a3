"""Tests and their assertions, in one shape for every framework."""

from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, string_value
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, parts, text_of

ASSERTION = regex(
    r"(?i)assert|expect|should|verify|\brequire\.|\bmust|refute|\bt\.(?!Run|Log|Parallel|Helper|Cleanup)\w+\(|raises"
    r"|\bfail|\bthrow\b|\braise\b|snapshot|\b(?:get|find)(?:All)?By|waitFor|\bSo\(|check|validate|ensure|\.warns"
)
_EQUALITIES = (
    *("assertEqual", "assertEquals", "assertListEqual", "assertDictEqual", "assertContains", "assert_equal"),
    *("toBe", "toEqual", "toStrictEqual", "equal", "deepEqual", "strictEqual", "deepStrictEqual", "eql", "is"),
    *("Equal", "EqualValues", "DeepEqual", "isEqualTo", "containsExactly", "eq"),
)
_BLOCKS = ("it", "test", "specify", "scenario")
_NOT_TESTS = (
    "describe",
    "step",
    "beforeEach",
    "afterEach",
    "beforeAll",
    "afterAll",
    "before",
    "after",
    "extend",
    "use",
)


class TestCase(NamedTuple):
    name: str
    heading: SgNode  # the name or the title
    node: SgNode
    body: SgNode


def test_cases(code: Code) -> list[TestCase]:
    """Those in view. Use it as `code.shared(test_cases)`."""
    return _cases(code.document, code.functions, code.calls)


def all_test_cases(document: Document) -> list[TestCase]:
    return _cases(document, document.functions, document.calls())


def _cases(document: Document, functions: list[Function], calls: list[Call]) -> list[TestCase]:
    found, language, grammar = [], document.language, document.grammar
    for function in functions:
        heading = function.node.field("name")
        if heading and function.body and language not in JAVASCRIPT and _is_test(function):
            found.append(TestCase(function.name, heading, function.declaration, function.body))
    for call in calls if language in JAVASCRIPT or language == "ruby" else ():
        opener = call.chain[0].partition(".each")[0]
        if call.arguments and opener in _BLOCKS and not any(name in _NOT_TESTS for name in call.chain):
            title = string_value(call.arguments[0], grammar, "…")
            blocks = [*call.arguments[1:], *call.node.field_children("block")]
            body = next((block.field("body") for block in blocks if block.kind() in grammar.closures), None)
            if title and body:
                found.append(TestCase(excerpt(title, 70), call.arguments[0], call.node, body))
    return found


def _is_test(function: Function) -> bool:
    marks = [decorator.text() for decorator in function.decorators]
    if function.grammar.parser == "java":
        return any(mark.startswith(("@Test", "@ParameterizedTest")) for mark in marks)
    if function.grammar.parser == "go":
        return function.name.startswith("Test") and function.name != "TestMain"
    is_nested = enclosing(function.node, function.grammar.functions) is not None
    return function.name.startswith("test") and not is_nested and not any("fixture" in mark for mark in marks)


def equalities(code: Code) -> list[tuple[SgNode, list[SgNode]]]:
    """Each assertion that two things are equal, with the two things. Use it as `code.shared(equalities)`."""
    found = []
    for call in code.calls_to(*_EQUALITIES):
        subject = _subject(call)
        given = [each for each in call.arguments if each.text() != "t"]
        if len(sides := [*subject, *given][:2]) == 2:
            found.append((call.node, sides))
    for statement in code.nodes("assert_statement"):
        condition = parts(statement)[0]
        if len(sides := parts(condition)) == 2 and text_of(sides[0].next()) == "==":
            found.append((statement, sides))
    return found


def _subject(call: Call) -> list[SgNode]:
    """The `x` of `expect(x).to.equal(…)`."""
    node = call.receiver
    while node and node.kind() in call.grammar.members:
        node = node.field("object")
    start = as_call(node, call.grammar)
    return start.arguments[:1] if start and start.name in ("expect", "assertThat") else []
