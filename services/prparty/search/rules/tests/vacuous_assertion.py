from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suites import ASSERTION, equalities, test_cases
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, member
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, parts, text_of

_UNCALLED_MATCHER = regex(r"to(?:Be|Have|Throw|Match)\w*|assert_(?:not_)?(?:called|awaited)\w*")
_NOT_MOCK_ASSERTIONS = ("called_once", "called_with", "called_once_with", "not_called", "has_calls")
_NOT_MESSAGES = ("integer", "float", "list", "dictionary", "true", "false", "none")
_QUESTION = regex(r"(?!valid\?|invalid\?)\w+\?|equals|exists|startswith|endswith|isVisible|is_displayed|isDisplayed")
_ASSERTING_ROOTS = ("t", "cy", "browser", "then")
_TRUISM = regex(r"(?i)(?:assert true|(?:self\.)?assertTrue\(true\)|expect\(true\)\.to\w+\((?:true)?\));?")
_ABOUT_SAMENESS = regex(r"(?i)same|twice|stable|consisten|determinis|idempot|memo|cach|repeat|reflex|itself|equal|_eq")
_EXPECTS_CALLS = regex(r"\breceived?\(|\.expects?\(:|\bverify\(|toHaveBeenCalled|assert_(?:not_)?called")
_THROWING_QUERY = regex(r"\b(?:get|find)(?:All)?By[A-Z]")


def check(code: Code) -> Iterator[Hit]:
    for node, why, fix in (*_unfinished(code), *_dropped_answers(code), *_always_true(code)):
        yield Hit(
            first_line(node),
            title=why,
            explanation=f"`{excerpt(node.text(), 80)}` doesn't check what it seems to, so a wrong result passes.",
            fix=fix,
        )


def _unfinished(code: Code) -> Iterator[tuple[SgNode, str, str]]:
    for statement in code.nodes("expression_statement"):
        node = next(iter(parts(statement)), statement)
        if node.kind() == "comparison_operator" and not enclosing(node, ("with_statement", "try_statement")):
            yield node, "A comparison's result is thrown away", "Put `assert` before it, or write `=` to assign."
        elif node.kind() in code.grammar.members and _UNCALLED_MATCHER.fullmatch(member(node, code.grammar)[1]):
            yield node, "The matcher is named but not called", "Add `()` to call it."
        elif code.language not in ("python", "go") and _lacks_matcher(as_call(node, code.grammar)):
            yield node, "An expectation has no matcher", "Finish it with a matcher that says what is expected."


def _dropped_answers(code: Code) -> Iterator[tuple[SgNode, str, str]]:
    """A question asked as a statement of a test. In a helper or a callback, it may be the result."""
    for case in code.shared(test_cases):
        # A test of a mock asks for the sake of the calls that follow.
        for statement in () if _EXPECTS_CALLS.search(case.body.text()) else parts(case.body):
            node = next(iter(parts(statement)), statement) if statement.kind() == "expression_statement" else statement
            call = as_call(node, code.grammar)
            if call and _QUESTION.fullmatch(call.name) and call.chain[0] not in _ASSERTING_ROOTS:
                asked = call.callee
            elif node.kind() in ("binary", "binary_expression") and text_of(node.field("operator")) in ("==", "==="):
                if any(side.field("block") for side in parts(node)):
                    continue  # the block is run for its effect
                asked = node.text()
            else:
                continue
            if not ASSERTION.search(asked):
                yield node, "The answer of a check is thrown away", "Assert the answer."


def _lacks_matcher(call: Call | None) -> bool:
    if not call or call.callee not in ("expect", "assertThat") or len(call.arguments) != 1:
        return False
    return not _THROWING_QUERY.search(call.node.text())


def _repeats(node: SgNode, code: Code) -> bool:
    """Whether its test is about getting the same from a property, or a call with no brackets, each time."""
    return any(contains(case.node, node) and _ABOUT_SAMENESS.search(case.name) for case in code.shared(test_cases))


def _always_true(code: Code) -> Iterator[tuple[SgNode, str, str]]:
    for node, (left, right) in code.shared(equalities):
        if left.text() == right.text() and "(" not in left.text() and not left.is_leaf() and not _repeats(node, code):
            yield node, "An assertion compares a value with itself", "Compare the result with the expected value."
    for case in code.shared(test_cases):
        if len(statements := parts(case.body)) == 1 and _TRUISM.fullmatch(statements[0].text()):
            yield (
                statements[0],
                "An assertion is true whatever the code does",
                "Assert the result that the test's name promises.",
            )
    if code.language != "python":
        return
    for call in code.calls_to("assertTrue"):
        if len(call.arguments) == 2 and call.arguments[1].kind() in _NOT_MESSAGES:
            yield call.node, "The second argument of `assertTrue` is only the failure message", "Use `assertEqual`."
    for call in code.calls_to(*_NOT_MOCK_ASSERTIONS):
        if call.receiver and f"def {call.name}(" not in code.document.text:
            yield call.node, f"A mock has no `{call.name}`, and makes one up", f"Call `assert_{call.name}`."
    for statement in code.nodes("assert_statement"):
        if parts(statement)[0].kind() in ("tuple", "string"):
            yield statement, "A tuple or a string is asserted, which is always true", "Assert the condition itself."


RULE = Rule(
    id="vacuous-assertion",
    kind="tests/ineffective",
    severity="medium",
    about="""An assertion is written so that a wrong result passes.

    The rule knows an `expect` with no matcher, a matcher that isn't called, `assertTrue` used as `assertEqual`, a
    mock's `called_once_with`, a comparison or a question whose answer is dropped, and a value compared with itself.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    fires=(
        Example("cart.test.js", "it('adds', () => { expect(add(1, 1) === 2); });"),
        Example("cart.test.js", "it('adds', () => { expect(save).toHaveBeenCalled; });"),
        Example("test_cart.py", "def test_adds(self):\n    self.assertTrue(add(1, 1), 2)"),
        Example("test_cart.py", "def test_adds(save):\n    assert save.called_once_with(2)"),
        Example("cart_test.go", "package cart\nfunc TestAdd(t *testing.T) { assert.Equal(t, got.Sum, got.Sum) }"),
        Example("cart_test.rb", "test 'empties' do\n  cart.clear\n  cart.empty?\nend"),
        Example("test_cart.py", "def test_adds():\n    assert True"),
    ),
    near_misses=(
        Example("cart_test.rb", "test 'keeps the same token' do\n  assert_equal cart.token, cart.token\nend"),
        Example("cart_spec.rb", "it 'asks the till' do\n  expect(till).to receive(:open?)\n  cart.payable?\nend"),
        Example("cart.test.js", "it('adds', () => { expect(add(1, 1)).to.be.ok; expect(id()).toBe(id()); });"),
        Example("test_cart.py", "def test_adds(self):\n    self.assertTrue(add(1, 1), 'no sum')"),
    ),
)
