from collections.abc import Iterator

from prparty.search.analysis.control.paths import is_conditional
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_BREAKPOINTS = {
    "python": ("breakpoint", "pdb.set_trace", "ipdb.set_trace"),
    "ruby": ("binding.pry", "binding.irb"),
}


def check(code: Code) -> Iterator[Hit]:
    known = _BREAKPOINTS.get(code.language, ())
    calls = (call for call in code.calls_to("breakpoint", "set_trace", "pry", "irb") if not call.arguments)
    for node in (*code.nodes("debugger_statement"), *(call.node for call in calls if call.callee in known)):
        if not is_conditional(node, code.document.root, code.grammar):
            yield Hit(
                node,
                title=f"`{node.text().rstrip(';')}` is left in the code",
                explanation="Where a debugger can attach, the program stops here and waits.",
                fix="Remove it.",
            )


RULE = Rule(
    id="leftover-breakpoint",
    kind="correctness/other",
    severity="medium",
    about="""A debugger's breakpoint is left in the code.

    One under a condition may be a debugging option, and is left alone.""",
    check=EachSide(check),
    languages=CODE - {"go", "java"},
    triggers=("debugger", "breakpoint(", "set_trace", "binding."),
    fires=(Example("pay.py", "def pay():\n    breakpoint()"), Example("pay.js", "function pay() { debugger; }")),
    near_misses=(Example("pay.py", "def pay(debug):\n    if debug:\n        breakpoint()"),),
)
