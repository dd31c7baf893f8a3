from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import is_conditional
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line, offset

# Those that take a place in React's list of hooks. `useContext` doesn't, and a custom hook may not.
_HOOKS = ("useState", "useEffect", "useLayoutEffect", "useMemo", "useCallback", "useRef", "useReducer")
_REACT = regex(r"""["']p?react(?:/hooks)?["']""")


def check(code: Code) -> Iterator[Hit]:
    calls = sorted(code.calls_to(*_HOOKS), key=lambda call: offset(call.node))
    text = code.file.source.after  # for both sides, or a new import would make an old fault look new
    if not calls or not _REACT.search(text) or "rules-of-hooks" in text:
        return
    exits = _first_returns(code)
    reported = set()
    for call in calls:
        function = code.document.function_around(call.node)
        if function is None or function in reported:
            continue
        if function in exits and exits[function].range().end.index <= offset(call.node):
            place, skipped = "after an early return", f"The `return` on line {first_line(exits[function])} skips it"
        elif is_conditional(call.node, function.node, code.grammar):
            place, skipped = "under a condition", "Some renders skip it"
        else:
            continue
        reported.add(function)
        yield Hit(
            first_line(call.node),
            title=f"`{call.name}` is called {place}",
            explanation=f"{skipped}, and React throws when a render calls more or fewer hooks than the one before.",
            fix="Call every hook before any condition or `return`.",
            key=function.name,
        )


def _first_returns(code: Code) -> dict[Function | None, SgNode]:
    return {code.document.function_around(node): node for node in reversed(code.nodes("return_statement"))}


RULE = Rule(
    id="conditional-hook",
    kind="correctness/logic",
    severity="medium",
    about="""A React hook is called under a condition, or after an early return.

    React tells hooks apart by their order, and throws when their number changes between renders. Only React's own
    hooks count, and a file that switches off the `rules-of-hooks` lint is left alone.""",
    check=EachSide(check),
    languages=JAVASCRIPT,
    triggers=_HOOKS,
    whole_files=True,
    fires=(
        Example(
            "Cart.jsx",
            "import { useState } from 'react';\nfunction Cart({ items }) {\n  if (!items) return null;\n"
            "  const [open, setOpen] = useState(false);\n}",
        ),
        Example("Cart.jsx", "import React from 'react';\nfunction Cart({ id }) {\n  if (id) React.useEffect(load);\n}"),
    ),
    near_misses=(
        Example(
            "Cart.jsx",
            "import React from 'react';\nfunction Cart() {\n  const total = () => { return 1; };\n"
            "  return React.useMemo(total, []);\n}",
        ),
        Example("cart.js", "export function useCart(id) {\n  if (!id) return;\n  return useState('cart');\n}"),
    ),
)
