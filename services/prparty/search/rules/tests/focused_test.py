from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import as_call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line

_BLOCKS = ("it", "test", "describe", "context", "suite")
_FOCUSED = ("fit", "fdescribe", "fcontext", "FIt", "FDescribe", "FContext")
_FOCUS_TAG = regex(r", (?::focus|focus: true)\b")


def check(code: Code) -> Iterator[Hit]:
    for line, mark, edit in _marks(code):
        yield Hit(
            line,
            title=f"`{mark}` switches the other tests off",
            explanation=f"With `{mark}` the runner skips the rest, and the suite passes without them.",
            fix=f"Remove `{edit[0]}`." if not edit[1] else f"Write `{edit[1]}`.",
            edit=edit,
        )


def _marks(code: Code) -> Iterator[tuple[int, str, tuple[str, str]]]:
    for call in code.calls:
        if call.chain[0] in _BLOCKS and "only" in call.chain and not as_call(call.receiver, code.grammar):
            yield first_line(call.node), call.callee, (".only", "")
        elif call.callee in _FOCUSED and call.arguments and call.arguments[0].kind() in code.grammar.strings:
            yield first_line(call.node), call.name, (call.name, call.name[1:])
        elif call.name in _BLOCKS and (tag := _FOCUS_TAG.search(code.document.lines[first_line(call.node) - 1])):
            yield first_line(call.node), tag[0][2:], (tag[0], "")


RULE = Rule(
    id="focused-test",
    kind="tests/ineffective",
    severity="medium",
    about="""A test is marked to run alone.

    The mark is handy while debugging. Once merged, it silently stops the other tests from running.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"ruby", "go"},
    files="tests",
    triggers=(".only", "focus", *_FOCUSED),
    fires=(
        Example("cart.test.ts", "it.only('adds', () => { expect(add(1, 1)).toBe(2); });"),
        Example("cart.test.ts", "describe.only.each(carts)('cart', (cart) => {});"),
        Example("cart_spec.rb", "it 'adds', :focus do\n  expect(add(1, 1)).to eq 2\nend"),
    ),
    near_misses=(Example("cart.test.ts", "it('adds', () => { expect(cart.only('book')).toBe(fit(2)); });"),),
)
