from collections.abc import Iterator
from itertools import takewhile

from prparty.search.analysis.control.paths import is_conditional
from prparty.search.analysis.names.origins import names_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line, offset, parts, text_of


def check(code: Code) -> Iterator[Hit]:
    setters = {}
    for _, targets, values in code.assignments:
        pair = parts(targets[0]) if targets and targets[0].kind() == "array_pattern" else []
        if len(pair) == 2 and values and (call := as_call(values[0], code.grammar)) and call.name == "useState":
            setters[pair[1].text()] = pair[0].text(), code.document.function_around(call.node)
    for call in code.calls_to(*setters):
        state, component = setters[call.name]
        function = code.document.function_around(call.node)
        if call.receiver or not function or not component or not _always_runs(call, function, code):
            continue
        if offset(function.node) == offset(component.node):
            yield _hit(call, "on every render", "Move the call into an event handler or an effect.")
        elif _reruns_on(state, function, code) and _gives_new_value(call, state, code):
            yield _hit(
                call,
                f"in an effect that reruns when `{state}` changes",
                f"Give the effect dependencies without `{state}`.",
            )


def _always_runs(call: Call, function: Function, code: Code) -> bool:
    between = takewhile(lambda node: node != function.node, call.node.ancestors())
    is_guarded = any(node.kind() in ("binary_expression", "catch_clause", *code.grammar.loops) for node in between)
    exits = code.document.nodes("return_statement", within=function.node)
    may_have_left = any(
        node.range().end.index <= offset(call.node) and code.document.function_around(node) is function
        for node in exits
    )
    return not (is_guarded or may_have_left or is_conditional(call.node, function.node, code.grammar))


def _reruns_on(state: str, function: Function, code: Code) -> bool:
    arguments = function.node.parent()
    effect = as_call(arguments and arguments.parent(), code.grammar)
    if effect and effect.name == "then" and (outer := code.document.function_around(effect.node)):
        return _always_runs(effect, outer, code) and _reruns_on(state, outer, code)
    if effect is None or effect.name not in ("useEffect", "useLayoutEffect"):
        return False
    return len(effect.arguments) == 1 or state in map(text_of, parts(effect.arguments[1]))


def _gives_new_value(call: Call, state: str, code: Code) -> bool:
    """React stops when the state is set to what it already is."""
    value = next(iter(call.arguments), None)
    if value is None:
        return False
    is_derived = value.kind() in ("binary_expression", "unary_expression") and state in names_in(value, code.document)
    is_counted = is_derived and text_of(value.field("operator")) in ("+", "-", "!")
    made = as_call(value, code.grammar)
    return (
        is_counted
        or value.kind() in ("array", "object", "new_expression")
        or bool(made and made.name in ("map", "filter", "concat"))
    )


def _hit(call: Call, when: str, fix: str) -> Hit:
    return Hit(
        first_line(call.node),
        title=f"`{call.name}` is called {when}",
        explanation="Each call causes a render, which causes another call, so the component never settles.",
        fix=fix,
    )


RULE = Rule(
    id="render-loop",
    kind="correctness/logic",
    severity="high",
    about="""A React component sets its state on every render, or in an effect that the new state runs again.

    A call under a condition, or one that may set the value that the state already has, is left alone.""",
    check=EachSide(check),
    languages=JAVASCRIPT,
    triggers=("useState",),
    whole_files=True,
    fires=(
        Example(
            "List.jsx",
            """
            function List({ item }) {
              const [items, setItems] = useState([]);
              useEffect(() => { setItems([...items, item]); }, [items, item]);
            }""",
        ),
        Example(
            "Menu.jsx",
            "function Menu() {\n  const [open, setOpen] = useState();\n  return <Item onClick={setOpen(true)} />;\n}",
        ),
    ),
    near_misses=(
        Example(
            "List.jsx",
            "function List() {\n  const [items, setItems] = useState([]);\n"
            "  useEffect(() => { if (items.length) return; try { setItems([1]); } finally {} }, [items]);\n}",
        ),
        Example(
            "List.jsx",
            """
            function List({ item }) {
              const [items, setItems] = useState([]);
              useEffect(() => { setItems([item]); }, [item]);
            }""",
        ),
    ),
)
