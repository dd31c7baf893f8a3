from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.names.callees import callee_of
from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, is_awaited_within
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import field, first_line, text_of

_MOST_FOLLOWING = 5  # statements
_CONDITIONS = ("if_statement", "while_statement", "elif_clause", "unary_expression", "not_operator")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls:
        use = "dropped" if call.name == "forEach" else _use_of(call)
        caller = code.document.function_around(call.node) if use else None
        if caller is None or call.is_construction or is_awaited_within(call):
            continue
        if call.name == "forEach":
            if caller.is_async and _has_async_callback(call) and _is_waited_for(call, code):
                yield _unawaited_callbacks(call)
        elif (use == "tested" or caller.is_async or code.language == "python") and _is_pending(call, use, code):
            yield _hit(call, use, caller)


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
        # A promise runs by itself, and is often left to. Prisma sends a query only when it is awaited.
        return call.chain[-3:-2] == ("prisma",) and call.name not in ("then", "catch", "finally")
    callee = callee_of(call, code, hint="async")
    if callee is None or not callee.function.is_async or callee.function.decorators:
        return False
    if "yield" in callee.function.node.text() or "*" in (child.kind() for child in callee.function.node.children()):
        return False
    return call.chain[0] in ("self", "cls") or not is_local(code.document, call.node, call.chain[0])


def _is_waited_for(call: Call, code: Code) -> bool:
    """Whether the code shows that it counts on the callbacks having finished."""
    statement = statement_of(call.node)
    following = " ".join(node.text() for node in statement.next_all()[:_MOST_FOLLOWING])
    filled = {each.chain[0] for each in code.document.calls(within=call.node) if each.name in ("push", "add", "set")}
    was_awaited = any(word in replaced_text(code, first_line(call.node)) for word in ("for (", "Promise.all"))
    return (
        was_awaited
        or statement.text().startswith("await")
        or "await " in following
        or bool(filled & identifiers_in(following))
    )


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

    A Python coroutine or a Prisma query then never runs, and a tested promise is always true. A JavaScript call whose
    promise is dropped still runs, and is left to `await-removed`.""",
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
        Example(
            "jobs.js",
            "async function run(jobs) {\n  jobs.forEach(async (job) => { await job.run(); });\n  await close();\n}",
        ),
    ),
    near_misses=(
        Example("door.js", "async function isOpen() {}\nfunction enter({ isOpen }) {\n  if (isOpen()) walk();\n}"),
        Example("mail.js", "async function tell(users) {\n  users.forEach(async (user) => { await mail(user); });\n}"),
        Example("jobs.py", "async def flush():\n    pass\n\nasync def stop():\n    create_task(flush())"),
        Example("jobs.js", "async function flush() {}\nasync function stop() {\n  flush();\n}"),
    ),
)
