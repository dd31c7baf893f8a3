from collections.abc import Iterator

from prparty.domain.folders import folder_of
from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suites import ASSERTION, TestCase, test_cases
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import enclosing, first_line, parts, text_of

# A test that only shows that something runs usually says so.
_SMOKE_TEST = regex(
    r"(?i)smoke|not|n'?t\b|nt_|without|no[ _]?(?:err|exc|crash|panic|op)|render|works|load|succe"
    r"|\bok|valid|allow|accept|can|ignor|handle|safe|print|dump|debug|report"
)
_EXCUSED = regex(
    r"(?i)skip|todo|pending|xfail|should|no (?:error|exception)|not (?:raise|throw|fail|crash)|\bcy\.|\bdone\b|\(t[,)]"
)
_BARE_CALL = regex(r"(?:await )?(\w+)\(")
_ASSERTED_CALL = regex(
    r"\b(?:assert |expect\(|assertEqual\()(?:await )?(\w+)\([^()\n]{0,200}\)(?: ==|,|\)\.to(?:Be|Equal)\()"
)
_DROPS_RESULT = regex(
    r"pass$|(?:time\.)?[sS]leep\(|print\(|puts |console\.log|System\.out|fmt\.Print|(?:[\w<>]{1,60},? ){1,3}:?= "
)


def check(code: Code) -> Iterator[Hit]:
    for case in code.shared(test_cases):
        text = case.node.text().replace(case.heading.text(), "", 1)
        if ASSERTION.search(text) or _EXCUSED.search(text) or _SMOKE_TEST.search(case.name):
            continue
        if _switches_off_an_inherited_test(case, code) or _is_explained(case, code):
            continue
        if _drops_its_result(case, code) and not any(
            _may_assert(call, code) for call in code.document.calls(within=case.body)
        ):
            yield Hit(
                first_line(case.heading),
                title=f"The test `{case.name}` asserts nothing",
                explanation="It passes whatever the code returns, as long as nothing throws.",
                fix="Assert the result that its name promises.",
            )


def _is_explained(case: TestCase, code: Code) -> bool:
    """A body of comments is a note, and under Spring Boot any test shows that the application starts."""
    is_note = not parts(case.body) and any("comment" in child.kind() for child in case.body.children())
    return is_note or "@SpringBootTest" in code.document.text


def _switches_off_an_inherited_test(case: TestCase, code: Code) -> bool:
    holder = enclosing(case.node, code.grammar.classes)
    bases = text_of(holder and holder.field("superclasses"))
    is_empty = case.body.text().endswith("pass")
    return "@Override" in case.node.text() or (is_empty and bases not in ("", "(TestCase)", "(unittest.TestCase)"))


def _drops_its_result(case: TestCase, code: Code) -> bool:
    """One that ends in a plain call may be there to show that the call doesn't throw."""
    statements = parts(case.body)
    if statements and statements[-1].kind() == "statement_list":
        statements = parts(statements[-1])
    if not statements or _DROPS_RESULT.match(statements[-1].text()):
        return True
    called = _BARE_CALL.match(statements[-1].text())
    return called is not None and called[1] in code.shared(_called_for_results)


def _called_for_results(code: Code) -> set[str]:
    """The functions whose results other tests of the file assert."""
    return set(_ASSERTED_CALL.findall(code.document.text))


def _may_assert(call: Call, code: Code) -> bool:
    """A helper of the file, of a base class or of a test module may do the asserting."""
    if call.chain[0] in ("self", "this", "super"):
        return len(call.chain) == 2
    if call.receiver is None and code.language in ("java", "ruby"):
        return not call.is_construction
    return call.chain[0] in code.shared(_helpers)


def _helpers(code: Code) -> set[str]:
    document = code.document
    # In a folder of tests, a sibling module is a helper too.
    marks = ("test", "helper", "util", *(("./",) if is_test_path(folder_of(code.path)) else ()))
    imported = [each for each in document.imports if any(word in each.specifier for word in marks)]
    return {*document.definitions, *(name for statement in imported for name in statement.names)}


_ASSERTED = "def test_one():\n    assert total([1]) == 1\n\n"

RULE = Rule(
    id="no-assertion",
    kind="tests/ineffective",
    severity="low",
    about="""A test makes no assertion, and is empty, ends by sleeping, or drops its result.

    It counts as coverage, and notices only a crash. A plain call counts where other tests of the file assert what that
    function returns. The rule leaves alone tests that call a helper, and those whose name says that running without an
    error is the point.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    whole_files=True,
    fires=(
        Example("test_cart.py", _ASSERTED + "def test_two():\n    total([1, 2])", _ASSERTED),
        Example("test_cart.py", "def test_total():\n    print(total([1, 2]))"),
        Example("cart.test.js", "it('sums the prices', () => { const sum = total([1, 2]); });"),
    ),
    near_misses=(
        Example("test_cart.py", _ASSERTED + "def test_two():\n    check_stock([1, 2])", _ASSERTED),
        Example("cart.test.js", "it('sums the prices', () => {\n  // The browser tests cover this.\n});"),
        Example("test_cart.py", "class TestGift(TestCart):\n    def test_total(self):\n        pass"),
        Example("test_cart.py", "def test_total(self):\n    self.compare(total([1, 2]), 3)"),
        Example("cart.test.js", "it('does not crash when empty', () => { total([]); });"),
    ),
)
