from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line, parts

_ALWAYS_ASYNC = regex(
    r"page\.waitFor\w*|waitFor(?:ElementToBeRemoved)?"
    r"|(?:screen\.)?find(?:All)?By(?:Role|TestId|Title|DisplayValue|(?:Label|Placeholder|Alt)?Text)"
)
# People await these needlessly, or by what they are given.
_SELDOM_ASYNC = ("expect", "act", "fireEvent", "render", "cy", "jest", "console")
_ASYNC_MATCHERS = ("rejects", "resolves", "throwsAsync", "notThrowsAsync")
_HTTP_METHODS = ("get", "post", "put", "patch", "delete")


def check(code: Code) -> Iterator[Hit]:
    for statement in code.nodes("expression_statement"):
        node = next(iter(parts(statement)), statement)
        if node.kind() not in code.grammar.calls:
            continue
        call = Call(node, code.grammar)
        if call.name not in ("then", "catch", "end", "finally") and _gives_a_promise(call, code):
            yield Hit(
                first_line(node),
                title=f"`{excerpt(call.callee)}` is not awaited",
                explanation="The test carries on, or ends, before it has finished. The result then depends on timing, "
                "and a failure may go unseen or land on another test.",
                fix="Put `await` before it.",
            )


def _gives_a_promise(call: Call, code: Code) -> bool:
    chain = call.chain
    if any(name in _ASYNC_MATCHERS for name in chain[1:]) and chain[0] in ("expect", "t", "assert"):
        return "bun:test" not in code.document.text  # there the matcher itself waits
    if _ALWAYS_ASYNC.fullmatch(call.callee):
        return True
    if call.name == "expect" and any(name in _HTTP_METHODS for name in chain):
        return "done" not in call.node.text()
    function = code.document.function_around(call.node)
    is_in_async = function is not None and function.is_async
    return is_in_async and chain[0] not in _SELDOM_ASYNC and call.callee in code.file.shared(_lost_awaits)


def _lost_awaits(file: FileChange) -> set[str]:
    """What the old file always awaited. In a change that edits other code too, it may have stopped being async."""
    before = file.before.document
    if "await " not in before.text:
        return set()
    awaited, dropped = set(), set()
    for call in before.calls():
        parent = call.node.parent()
        if parent and parent.kind() in ("await_expression", "await"):
            awaited.add(call.callee)
        elif parent and parent.kind() == "expression_statement":
            dropped.add(call.callee)
    edited = file.change.shared(_names_on_edited_source_lines)
    return {callee for callee in awaited - dropped if callee.rpartition(".")[2] not in edited}


def _names_on_edited_source_lines(change: WholeChange) -> set[str]:
    lines = (line for file in change.files.values() for _, line in file.removed)
    return {name for line in lines if "async " in line or "Promise<" in line for name in identifiers_in(line)}


_TEST = "it('counts', async () => {{\n  {}store.add(book);\n  expect(await store.count()).toBe(1);\n}});"

RULE = Rule(
    id="unawaited-in-test",
    kind="tests/flaky",
    severity="medium",
    about="""A test starts something asynchronous and doesn't wait for it.

    The rule knows `rejects` and `resolves`, Testing Library's waits, supertest's requests, and any call that the file
    always awaited until now.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"python"},
    files="tests",
    fires=(
        Example("cart.test.ts", "it('refuses', () => { expect(pay(-1)).rejects.toThrow(); });"),
        Example("cart.test.ts", "it('lists', () => { request(app).get('/carts').expect(200); });"),
        Example("cart.test.ts", _TEST.format(""), before=_TEST.format("await ")),
    ),
    near_misses=(
        Example("cart.test.ts", "import { expect } from 'bun:test';\nexpect(pay(-1)).rejects.toThrow();"),
        Example("cart.test.ts", "it('opens', () => { waitForSpinner(); cy.get('h1'); });"),
        Example("cart.test.ts", "it('refuses', () => expect(pay(-1)).rejects.toThrow());"),
        Example("cart.test.ts", _TEST.format("")),
    ),
)
