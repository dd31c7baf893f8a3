from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suite_edits import edits_only_tests, losses
from prparty.search.analysis.testing.suites import ASSERTION
from prparty.search.analysis.text.wording import excerpt, stems_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE

_ASSERTS = regex(
    r"(?m)^[ \t]*(?:await )?(?:self\.assert\w+|assert\w*|expect|require\.\w+|t\.(?:is|true|false|deepEqual))\b"
)
_EXACT = regex(
    r"assert(?:Equals?|ListEqual|DictEqual|_equal)\b|\.to(?:Be|Equal|StrictEqual|HaveBeenCalledWith)\(|assert_called\w*_with"
)
_VAGUE = regex(
    r"assert(?:True|IsNotNone|NotNull)\b|\.to(?:BeTruthy|BeDefined|HaveBeenCalled)\(|assert_called(?:_once)?\("
)


def check(file: FileChange) -> Iterator[Hit]:
    if not file.change.shared(edits_only_tests):
        return
    for loss in losses(file, _EXACT):
        if vague := _VAGUE.search(loss.new_text):
            yield Hit(
                loss.span,
                title=f"`{loss.what}` gives way to the weaker `{vague[0].strip('.(')}`",
                explanation="The code under test is the same, and the test now passes with a wrong value too.",
                fix="Keep asserting the exact value.",
            )
    if file.change.shared(_adds_assertions):
        return
    for loss in losses(file, _ASSERTS):
        # It is deleted or unwrapped. Anything new in its place may be a helper that asserts.
        if not ASSERTION.search(loss.new_text) and stems_in(loss.new_text) <= stems_in(loss.old_line):
            yield Hit(
                loss.span,
                title="An assertion is deleted from a test that stays",
                explanation=f"The code under test is the same, and nothing checks `{excerpt(loss.old_line, 80)}` now.",
                fix="Put the assertion back, or fix what made it fail.",
            )


def _adds_assertions(change: WholeChange) -> bool:
    return any(ASSERTION.search(line) for file in change.files.values() for _, line in file.added)


_TEST = "it('sums', () => {{\n  const cart = fill();\n{}  expect(cart.size).toBe(2);\n}});"
_TOTAL = "  expect(cart.total).toBe(30);\n"

RULE = Rule(
    id="assertion-weakened",
    kind="tests/ineffective",
    severity="low",
    about="""A change that edits only tests deletes an assertion, or swaps an exact one for a vague one.

    That is how a failing test is most easily made to pass. Deleting a whole test is left alone.""",
    check=EachFile(check),
    languages=CODE,
    files="tests",
    fires=(
        Example("cart.test.js", _TEST.format(""), before=_TEST.format(_TOTAL)),
        Example("cart.test.js", _TEST.format(_TOTAL.replace("toBe(30)", "toBeTruthy()")), before=_TEST.format(_TOTAL)),
    ),
    near_misses=(
        Example("cart.test.js", _TEST.format(_TOTAL.replace("toBe", "toEqual")), before=_TEST.format(_TOTAL)),
    ),
)
