from collections import Counter
from collections.abc import Iterable, Iterator

from prparty.domain.changes import added_lines, removed_lines
from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, field, first_line, text_of

_AWAITS = ("await_expression", "await")
_ASYNC_NAME = regex(r"async (?:function |def )?(\w+)|(\w+)(?: =|:) (?:\w+\()?async\b|(\w+)\(.{0,200}\): Promise")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not any("await " in line for _, line in file.removed):
        return
    before, after = file.before, file.after
    lost = Counter(_awaited(before)) - Counter(_awaited(after))
    was_bare = Counter(call.callee for call in before.calls if _is_unawaited(call, before))
    for call in after.calls:
        if lost[call.callee] > 0 and after.line_map.is_changed(first_line(call.node)) and _is_unawaited(call, after):
            was_bare[call.callee] -= 1
            if was_bare[call.callee] < 0 and call.name not in file.change.shared(_made_synchronous):
                yield Hit(
                    first_line(call.node),
                    title=f"`{call.callee}` is no longer awaited",
                    explanation="The code after it now runs before it has finished, and its failure reaches no caller.",
                    fix=f"Await `{call.callee}`, or handle its failure if it is meant to run in the background.",
                )


def _awaited(code: Code) -> list[str]:
    calls = (as_call(node, code.grammar) for node in code.nodes(*_AWAITS) if node.is_named() and code.is_changed(node))
    return [call.callee for call in calls if call]


def _is_unawaited(call: Call, code: Code) -> bool:
    parent = call.node.parent()
    if parent is None or not code.is_changed(call.node):
        return False
    if parent.kind() in ("variable_declarator", "assignment_expression", "assignment"):
        name = text_of(field(parent, "name", "left"))
        function = code.document.function_around(call.node)
        rest = function.node.text().partition(call.node.text())[2] if function else ""
        is_kept = any(
            mark in rest for mark in (f"await {name}", f"{name}.then", "Promise.", "gather(", f"return {name}")
        )
        return not is_kept and "promise" not in name.lower()
    if parent.kind() == "return_statement":  # only a handler around it is affected
        attempt = enclosing(parent, ("try_statement", *code.grammar.functions, *code.grammar.closures))
        return attempt is not None and attempt.kind() == "try_statement"
    return parent.kind() in (
        "expression_statement",
        "parenthesized_expression",
        "unary_expression",
        "if_statement",
    ) and (not parent.text().startswith("void") and not enclosing(call.node, _AWAITS))


def _made_synchronous(change: WholeChange) -> set[str]:
    def async_names(lines: Iterable[tuple[int, str]]) -> Counter[str]:
        return Counter(match[match.lastindex or 0] for _, line in lines for match in _ASYNC_NAME.finditer(line[:300]))

    sources = [file.source for file in change.files.values()]
    return {name for file in sources for name in async_names(removed_lines(file)) - async_names(added_lines(file))}


RULE = Rule(
    id="await-removed",
    kind="correctness/concurrency",
    severity="medium",
    about="""A call that was awaited no longer is.

    It is left alone when the change makes the function synchronous, or the promise is returned, kept for later or
    marked with `void`.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"python"},
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "orders.ts",
            before="async function close(order) {\n  await audit.record(order);\n  return order;\n}",
            after="async function close(order) {\n  audit.record(order);\n  return order;\n}",
        ),
    ),
    near_misses=(
        Example(
            "orders.ts",
            before="async function total() {}\nasync function show() {\n  const sum = await total();\n}",
            after="function total() {}\nasync function show() {\n  const sum = total();\n}",
        ),
        Example(
            "orders.ts",
            before="async function show() {\n  const a = await load();\n  use(a);\n}",
            after="async function show() {\n  const a = load();\n  use(await a);\n}",
        ),
    ),
)
