from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suite_edits import edits_only_tests, losses
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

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
        # The vague one is new, and is about the same value.
        is_same_subject = identifiers_in(_VAGUE.sub(" ", loss.new_text)) <= identifiers_in(loss.edit.old)
        if is_same_subject and not _VAGUE.search(loss.edit.old) and (vague := _VAGUE.search(loss.new_text)):
            yield Hit(
                loss.span,
                title=f"`{loss.what}` gives way to the weaker `{vague[0].strip('.(')}`",
                explanation="The code under test is the same, and the test now passes with a wrong value too.",
                fix="Keep asserting the exact value.",
            )


_TEST = "it('sums', () => {{\n  const cart = fill();\n{}  expect(cart.size).toBe(2);\n}});"
_TOTAL = "  expect(cart.total).toBe(30);\n"

RULE = Rule(
    id="assertion-weakened",
    kind="tests/ineffective",
    severity="low",
    about="""A change that edits only tests swaps an exact assertion for a vague one.

    That is how a failing test is most easily made to pass. Deleting an assertion is left alone, since nobody
    does that by accident.""",
    check=EachFile(check),
    languages=CODE,
    files="tests",
    fires=(
        Example("cart.test.js", _TEST.format(_TOTAL.replace("toBe(30)", "toBeTruthy()")), before=_TEST.format(_TOTAL)),
    ),
    near_misses=(
        Example("cart.test.js", _TEST.format(""), before=_TEST.format(_TOTAL)),
        Example("cart.test.js", _TEST.format(_TOTAL.replace("toBe", "toEqual")), before=_TEST.format(_TOTAL)),
    ),
)
