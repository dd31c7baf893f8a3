import re
from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.removals import edit_at, is_bare_removal, is_redefined, squeezed
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call, as_call, is_awaited_within
from prparty.syntax.languages import JAVASCRIPT, is_test_path
from prparty.syntax.nodes import enclosing, field, first_line, span, text_of

_AWAITS = ("await_expression", "await")
_KEPT = r"(?:await|return) {0}(?![\w.\[])|\b{0}\.(?:then|catch|finally)\b|for await \([^()]{{1,80}} of {0}\)"
# Where a promise is dropped, or taken for its value.
_NEEDS_VALUE = (
    *("expression_statement", "parenthesized_expression", "unary_expression", "if_statement", "not_operator"),
    *("binary_expression", "comparison_operator", "template_substitution", "spread_element", "for_in_statement"),
    *("for_statement", "ternary_expression", "subscript_expression", "attribute", "member_expression", "pair"),
)
_TAKES_PROMISES = regex(
    r"(?i)promise|push|append|add|gather|task|future|wait|expect|resolve|reject|run|race|use|timeout"
)
_CONTINUATIONS = (".then", ".catch", ".finally")
_MAY_PROMISE = regex(r"Promise|Awaitable|\breturn [\w.]+\(|=> [\w.]+\(")
_MOST_DROPPED = 3  # names; a function that loses more may be getting its collaborators from elsewhere
# JavaScript awaits anything. These give no promise, or a value that is meant to be used before it settles.
_NEEDS_NO_WAIT = regex(r"(?:res|response)\.(?:end|send|status|redirect)|console\.|use[A-Z]\w*$")
_NEAR = 5  # lines
_MOST_FILES_READ = 20
_WAITS_FOR_PROMISES = regex(r"(?i)wait|race|timeout|settle|promise")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not any("await " in line for _, line in file.removed):
        return
    before, after = file.before, file.after
    awaited = {squeezed(call.node.text()): call for call in _awaited(before)}
    lost = Counter(call.callee for call in _awaited(before)) - Counter(call.callee for call in _awaited(after))
    was_bare = Counter(call.callee for call in before.calls if _is_unawaited(call, before))
    for call in after.calls if lost else ():
        old = awaited.get(squeezed(call.node.text())) if lost[call.callee] > 0 else None
        if old and after.line_map.is_changed(first_line(call.node)) and _is_unawaited(call, after):
            was_bare[call.callee] -= 1
            if was_bare[call.callee] < 0 and _still_needs_waiting(old, call, file):
                yield _hit(call)


def _hit(call: Call) -> Hit:
    is_tested, name = _is_tested(call), ".".join(call.chain[-2:])
    return Hit(
        first_line(call.node),
        title=f"`{name}` is no longer awaited",
        explanation="The pending result is tested instead of its value, and it always counts as true."
        if is_tested
        else "The function now carries on before the call has finished, and a failure reaches no caller.",
        severity="high" if is_tested else None,
        fix=f"Await `{name}`, or handle its failure if it is meant to run in the background.",
    )


def _awaited(code: Code) -> list[Call]:
    calls = (as_call(node, code.grammar) for node in code.nodes(*_AWAITS) if node.is_named() and code.is_changed(node))
    return [call for call in calls if call]


def _still_needs_waiting(old: Call, call: Call, file: FileChange) -> bool:
    if call.name in ("catch", "finally") or _is_synchronous(call, file) or _NEEDS_NO_WAIT.match(call.callee):
        return False
    is_handle = f" as {call.chain[0]}:" in file.after.text
    if is_handle and file.removed_text.count("async with ") > file.added_text.count("async with "):
        return False  # it is now the object's synchronous twin
    edit = edit_at(file, first_line(old.node))
    if edit is None or len(edit.dropped) > _MOST_DROPPED or not is_bare_removal(file, first_line(old.node)):
        return False
    # Where its value was already read without waiting, the `await` was idle.
    namesakes = (each for each in file.before.document.calls_by_name[old.name] if each.callee == old.callee)
    if any(_is_read_at_once(each) for each in namesakes):
        return False
    # A query builder runs when it is awaited, which may now be further down.
    rest = file.after.document.lines[span(call.node)[1] : span(call.node)[1] + _NEAR]
    return not any(squeezed(line).endswith(f"await{call.chain[0]}") for line in rest)


def _is_read_at_once(call: Call) -> bool:
    parent = call.node.parent()
    is_read = parent is not None and parent.kind() in ("member_expression", "attribute")
    return is_read and not text_of(parent).endswith(_CONTINUATIONS) and not is_awaited_within(call)


def _is_synchronous(call: Call, file: FileChange) -> bool:
    """Whether a definition in view gives no promise, or the change takes `async` or `Promise` from its heading."""
    change = file.change
    if call.name.endswith("Sync"):
        return True
    texts = {path: other.source.after for path, other in change.files.items() if not is_test_path(path)}
    texts |= {path: related.text for path, related in change.related.items() if path not in texts}
    documents = [change.document(path) for path, text in texts.items() if call.name in text][:_MOST_FILES_READ]
    found = [each for document in documents if document for each in document.functions if each.name == call.name]
    if call.chain[0] not in (call.name, "this", "self") or len(call.chain) > 2:  # the caller may be its namesake
        found = [function for function in found if call.node.text() not in function.node.text()]
    if any(function.is_async for function in found):
        return False
    is_edited = is_redefined(change, call.name)
    return bool(found) and (is_edited or not any(_MAY_PROMISE.search(function.node.text()) for function in found))


def _is_unawaited(call: Call, code: Code) -> bool:
    parent = call.node.parent()
    if parent is None or not code.is_changed(call.node) or is_awaited_within(call):
        return False
    if parent.kind() in ("variable_declarator", "assignment_expression", "assignment"):
        name = text_of(field(parent, "name", "left"))
        function = code.document.function_around(call.node)
        rest = function.node.text().partition(call.node.text())[2] if function else ""
        is_gathered = ("Promise." in rest or "gather(" in rest) and f"{name}." not in rest
        is_kept = is_gathered or bool(re.search(_KEPT.format(re.escape(name)), rest)) or _is_handed_on(name, code)
        return not is_kept and "promise" not in name.lower()
    if parent.kind() == "return_statement":  # only a handler around it is affected
        attempt = enclosing(parent, ("try_statement", *code.grammar.functions, *code.grammar.closures))
        return attempt is not None and attempt.kind() == "try_statement"
    if parent.kind() in ("arguments", "argument_list"):
        return not _TAKES_PROMISES.search(text_of(parent.prev()))
    if parent.text().startswith("void") or parent.text().endswith(_CONTINUATIONS):
        return False
    around = enclosing(call.node, (*_AWAITS, "statement_block", "block"))
    return parent.kind() in _NEEDS_VALUE and not (around and around.kind() in _AWAITS)


def _is_handed_on(name: str, code: Code) -> bool:
    """The variable goes to a function that waits for promises."""
    takers = (call for call in code.calls if _WAITS_FOR_PROMISES.search(call.name))
    return any(argument.text() == name for call in takers for argument in call.arguments)


def _is_tested(call: Call) -> bool:
    statement = statement_of(call.node)
    name = text_of(field(call.node.parent() or statement, "name", "left"))
    tests = (f"if ({name})", f"if (!{name})", f"if {name}:", f"if not {name}:")
    return bool(name) and text_of(statement.next()).startswith(tests)


RULE = Rule(
    id="await-removed",
    kind="correctness/concurrency",
    severity="medium",
    about="""A call that was awaited no longer is.

    The call and the function around it must otherwise be as they were. It is left alone when the callee is
    synchronous or a hook, or the promise is returned, caught, kept for later or marked with `void`.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"python"},
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "send.js",
            "async function send(res) {\n  res.json(load());\n}",
            before="async function send(res) {\n  res.json(await load());\n}",
        ),
        Example(
            "orders.ts",
            before="async function close(order) {\n  await audit.record(order);\n  return order;\n}",
            after="async function close(order) {\n  audit.record(order);\n  return order;\n}",
        ),
    ),
    near_misses=(
        Example(
            "rates.py",
            before="async def rates():\n    async with AsyncClient() as client:\n        await client.get(RATES)",
            after="def rates():\n    with Client() as client:\n        client.get(RATES)",
        ),
        Example("a.js", "async function f(res) {\n  res.end();\n}", "async function f(res) {\n  await res.end();\n}"),
        Example(
            "a.ts",
            "async function a() {\n  const rows = api.list();\n  for await (const row of rows) use(row);\n}",
            before="async function a() {\n  const rows = await api.list();\n  use(rows.data);\n}",
        ),
        Example(
            "page.ts",
            before="async function open() {\n  await load();\n}",
            after="async function open() {\n  const loading = load();\n  await withTimeout(loading, 5);\n}",
        ),
        Example(
            "a.ts",
            "async function a() {\n  const rows = await db.query<{ a: 1 }>(q);\n}",
            before="async function a() {\n  await db.query(q);\n}",
        ),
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
