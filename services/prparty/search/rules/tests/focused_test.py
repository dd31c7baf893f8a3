from collections.abc import Iterator

from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import JAVASCRIPT

_BLOCKS = ("it", "test", "describe", "context", "suite")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls_to("only"):
        target = call.node.field("function")
        if target and call.chain[0] in _BLOCKS:
            yield Hit(
                target,
                title=f"`{call.callee}` switches the other tests off",
                explanation=f"With `{call.callee}` the runner skips the rest, and the suite passes without them.",
                fix="Remove `.only`.",
                edit=(".only", ""),
            )


RULE = Rule(
    id="focused-test",
    kind="tests/ineffective",
    severity="medium",
    about="""A test is marked to run alone.

    The mark is handy while debugging. Once merged, it silently stops the other tests from running.""",
    check=EachSide(check),
    languages=JAVASCRIPT,
    files="tests",
    triggers=(".only",),
    fires=(Example("cart.test.ts", "it.only('adds', () => { expect(add(1, 1)).toBe(2); });"),),
    near_misses=(Example("cart.test.ts", "it('adds', () => { expect(cart.only('book')).toBe(2); });"),),
)
