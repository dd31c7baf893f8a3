from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.names.callees import callee_of
from prparty.search.engine.rule import EachSide, Example, Hit, Rule, SeverityWord
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, is_awaited_within
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import field, first_line, text_of

_CONDITIONS = ("if_statement", "while_statement", "elif_clause", "unary_expression", "not_operator")


def check(code: Code) -> Iterator[Hit]:
    awaited = None
    for call in code.calls:
        use = _use_of(call)
        caller = code.document.function_around(call.node) if use else None
        if caller is None or call.is_construction or is_awaited_within(call):
            continue
        if call.name == "forEach" and caller.is_async and _has_async_callback(call):
            yield _unawaited_callbacks(call)
        elif use == "tested" or caller.is_async or code.language == "python":
            awaited = _awaited_callees(code) if awaited is None else awaited
            if severity := _severity(call, use, code, call.callee in awaited):
                yield _hit(call, use, severity, caller)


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


def _awaited_callees(code: Code) -> set[str]:
    calls = (as_call(node, code.grammar) for node in code.document.nodes("await_expression"))
    return {call.callee for call in calls if call}


def _severity(call: Call, use: str, code: Code, is_awaited_elsewhere: bool) -> SeverityWord | None:
    if use == "dropped" and call.chain[-3:-2] == ("prisma",) and call.name not in ("then", "catch", "finally"):
        return "high"  # Prisma sends a query only when it is awaited
    callee = callee_of(call, code, hint="async")
    is_async = callee is not None and callee.function.is_async and not callee.function.decorators
    is_async = is_async and callee is not None and "yield" not in callee.function.node.text()
    if is_async and (use != "dropped" or code.language == "python"):
        return "high"
    # A page often starts work and moves on, and so does a caller whose callee deals with its own errors.
    if code.language == "tsx" or code.path.endswith(".jsx") or (callee and "catch" in callee.function.node.text()):
        return None
    is_service = is_awaited_elsewhere and call.chain[0] == "this" and call.name not in ("then", "catch", "finally")
    return "low" if use == "dropped" and (is_async or is_service) and not _is_explained(call) else None


def _is_explained(call: Call) -> bool:
    previous = statement_of(call.node).prev()
    return previous is not None and previous.kind() == "comment"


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


def _hit(call: Call, use: str, severity: SeverityWord, caller: Function) -> Hit:
    if use == "tested":
        consequence = "The pending result is tested instead of its value, and it always counts as true."
    elif use == "read":
        consequence = "The code reads from the pending result instead of its value."
    elif severity == "high":
        consequence = "It only runs when it is awaited, so here it does nothing."
    else:
        consequence = "The function carries on before it finishes, and a failure becomes an unhandled rejection."
    start = call.node.text().partition("\n")[0]
    return Hit(
        first_line(call.node),
        title=f"`{call.callee}` is not awaited",
        explanation=consequence,
        fix=f"Await `{call.callee}`.",
        edit=(start, f"await {start}") if caller.is_async else None,
        severity=severity,
    )


RULE = Rule(
    id="missing-await",
    kind="correctness/concurrency",
    severity="medium",
    about="""The result of an async function is dropped, tested or read without being awaited.

    A Python coroutine or a Prisma query then never runs, and a tested promise is always true. A call marked with
    `void` or a comment, and one whose callee catches its own errors, are left alone.""",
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
    ),
    near_misses=(
        Example("jobs.py", "async def flush():\n    pass\n\nasync def stop():\n    create_task(flush())"),
        Example("jobs.js", "async function flush() {}\nasync function stop() {\n  void flush();\n}"),
    ),
)
