from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.names.callees import callee_of
from prparty.search.analysis.names.callers import is_local
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, is_awaited_within
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import field, first_line, text_of

_HABIT = 3  # calls in one file
_CHAINED = ("then", "catch", "finally")
_PAGE = regex(r"\.(?:[jt]sx|vue|svelte)$|(?:^|/)(?:public|static|assets|client|frontend|components)/")
_CONDITIONS = ("if_statement", "while_statement", "elif_clause", "unary_expression", "not_operator")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls:
        use = "dropped" if call.name == "forEach" else _use_of(call)
        caller = code.document.function_around(call.node) if use else None
        if caller is None or call.is_construction or is_awaited_within(call):
            continue
        if call.name == "forEach":
            if caller.is_async and _has_async_callback(call):
                yield _unawaited_callbacks(call)
        elif (use == "tested" or caller.is_async or code.language == "python") and _is_pending(call, use, code):
            yield _hit(call, use, caller)
        elif use == "dropped" and caller.is_async and code.language != "python" and _floats(call, code):
            yield _floating(call)


def _use_of(call: Call) -> str:
    """Whether the result is "dropped", "tested" or "read" as it comes; otherwise empty."""
    parent = call.node.parent()
    if parent and parent.kind() == "parenthesized_expression":
        parent = parent.parent()
    kind = parent.kind() if parent else ""
    if parent and kind in ("variable_declarator", "assignment"):
        return "read" if _is_read_at_once(text_of(field(parent, "name", "left")), statement_of(parent)) else ""
    use = "dropped" if kind == "expression_statement" else "tested" if kind in _CONDITIONS else ""
    return use if use and parent and not parent.text().startswith(("void", "typeof")) else ""


def _is_read_at_once(name: str, statement: SgNode) -> bool:
    if name.startswith(("{", "[")):
        return True
    following = text_of(statement.next())[:200].partition("\n")[0]
    _, found, rest = following.replace("(", " ").replace("!", " ").partition(f" {name}.")
    return bool(found) and not rest.startswith(("then", "catch", "finally", "close", "__"))


def _is_pending(call: Call, use: str, code: Code) -> bool:
    if use == "dropped" and code.language != "python":
        # Prisma sends a query only when it is awaited. Any other promise runs by itself.
        return call.chain[-3:-2] == ("prisma",) and call.name not in _CHAINED
    return _async_callee(call, code) is not None


def _async_callee(call: Call, code: Code) -> Function | None:
    callee = callee_of(call, code, hint="async")
    if callee is None or not callee.function.is_async or callee.function.decorators:
        return None
    if "yield" in callee.function.node.text() or "*" in (child.kind() for child in callee.function.node.children()):
        return None
    is_meant = call.chain[0] in ("self", "cls") or not is_local(code.document, call.node, call.chain[0])
    return callee.function if is_meant else None


def _floats(call: Call, code: Code) -> bool:
    """A page often starts work and moves on, and so does a caller whose callee deals with its own errors."""
    previous = statement_of(call.node).prev()
    if _PAGE.search(code.path) or call.name in _CHAINED or (previous and previous.kind() == "comment"):
        return False
    is_awaited_elsewhere = call.callee in code.shared(_awaited_callees)
    if not is_awaited_elsewhere and call.callee in code.shared(_habitually_dropped):
        return False
    if callee := _async_callee(call, code):
        return "catch" not in callee.node.text()
    return is_awaited_elsewhere and call.chain[0] == "this"


def _awaited_callees(code: Code) -> set[str]:
    calls = (as_call(node, code.grammar) for node in code.document.nodes("await_expression"))
    return {call.callee for call in calls if call}


def _habitually_dropped(code: Code) -> set[str]:
    dropped = Counter(call.callee for call in code.document.calls() if _use_of(call) == "dropped")
    return {callee for callee, count in dropped.items() if count >= _HABIT}


def _has_async_callback(call: Call) -> bool:
    callback = text_of(next(iter(call.arguments), None))
    return callback.startswith("async") and "await " in callback


def _unawaited_callbacks(call: Call) -> Hit:
    return Hit(
        first_line(call.arguments[0]),
        title="`forEach` doesn't wait for its async callback",
        explanation="The function carries on before the callbacks finish, "
        "and their errors become unhandled rejections.",
        fix="Use `for … of`, or `await Promise.all(…)` over `map`.",
    )


def _floating(call: Call) -> Hit:
    start = call.node.text().partition("\n")[0]
    return Hit(
        first_line(call.node),
        title=f"`{call.callee}` is not awaited",
        explanation="The function carries on before it finishes, and a failure becomes an unhandled rejection.",
        fix=f"Await `{call.callee}`, or mark it with `void` and catch its errors.",
        edit=(start, f"await {start}"),
        severity="low",
    )


def _hit(call: Call, use: str, caller: Function) -> Hit:
    if use == "tested":
        consequence = "The pending result is tested instead of its value, and it always counts as true."
    elif use == "read":
        consequence = "The code reads from the pending result instead of its value."
    else:
        consequence = "It only runs when it is awaited, so here it does nothing."
    start = call.node.text().partition("\n")[0]
    return Hit(
        first_line(call.node),
        title=f"`{call.callee}` is not awaited",
        explanation=consequence,
        fix=f"Await `{call.callee}`.",
        edit=(start, f"await {start}") if caller.is_async else None,
        severity="high",
    )


RULE = Rule(
    id="missing-await",
    kind="correctness/concurrency",
    severity="medium",
    about="""The result of an async function is dropped, tested or read without being awaited.

    A Python coroutine or a Prisma query then never runs, and a tested promise is always true. Any other dropped
    promise runs, with nothing to catch its failure. That is left alone in a page's code, when it is marked with `void`
    or a comment, when the callee catches its own errors, and when the file calls it often and never awaits it.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"python"},
    triggers=("async", "if"),
    fires=(
        Example(
            "user.js",
            "async function load(id) {}\nasync function show(id) {\n  const user = load(id);\n  print(user.name);\n}",
        ),
        Example("jobs.py", "async def flush():\n    pass\n\nasync def stop():\n    flush()"),
        Example("door.js", "async function isOpen() {}\nfunction enter() {\n  if (isOpen()) walk();\n}"),
        Example("jobs.js", "async function run(jobs) {\n  jobs.forEach(async (job) => { await job.run(); });\n}"),
        Example("jobs.js", "async function flush() {}\nasync function stop() {\n  flush();\n}"),
    ),
    near_misses=(
        Example("door.js", "async function isOpen() {}\nfunction enter({ isOpen }) {\n  if (isOpen()) walk();\n}"),
        Example("List.jsx", "async function reload() {}\nasync function onSave() {\n  reload();\n}"),
        Example("jobs.py", "async def flush():\n    pass\n\nasync def stop():\n    create_task(flush())"),
        Example("jobs.js", "async function flush() {}\nasync function stop() {\n  void flush();\n}"),
    ),
)
