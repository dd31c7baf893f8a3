from collections.abc import Iterator

from prparty.search.analysis.control.paths import leaves_early, statement_of, statements
from prparty.search.analysis.control.resources import leaks
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import as_call
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line, text_of

_REMEDIES = {
    "python": "Open it in a `with` statement.",
    "go": "Defer its release once the error has been checked.",
    "java": "Open it in a try-with-resources statement.",
    "ruby": "Open it with a block.",
}
_UNDONE_BY = {"setInterval": "clearInterval", "addEventListener": "removeEventListener"}


def check(code: Code) -> Iterator[Hit]:
    for call, name, what in code.shared(leaks):
        yield Hit(
            first_line(call.node),
            title=f"The {what} `{name}` is never {'stopped' if what == 'ticker' else 'closed'}",
            explanation=f"Each call leaves what `{call.callee}` opened behind, until the process runs out.",
            fix=_REMEDIES.get(code.language, "Release it in a `finally` block."),
            # The collector closes it in the end, and so does reading rows to the last.
            severity="low" if code.language in ("python", "ruby") or what == "ticker" else "medium",
        )
    if code.language == "python":
        yield from _opened_in_passing(code)
    elif code.language == "go":
        yield from _returns_while_locked(code)
    elif code.language in JAVASCRIPT:
        yield from _effects_without_cleanup(code)


def _opened_in_passing(code: Code) -> Iterator[Hit]:
    for call in code.calls_to("read", "readlines", "write", "load"):
        opened = as_call(call.arguments[0] if call.name == "load" and call.arguments else call.receiver, code.grammar)
        if opened and opened.callee == "open":
            yield Hit(
                opened.node,
                title=f"`{excerpt(opened.node.text())}` is never closed",
                explanation="The file stays open, and anything written stays unflushed, until it is collected.",
                fix=_REMEDIES["python"],
                severity="low",
            )


def _returns_while_locked(code: Code) -> Iterator[Hit]:
    for call in code.calls_to("Lock", "RLock"):
        unlock = f"{text_of(call.receiver)}.{call.name.replace('Lock', 'Unlock')}()"
        later = statement_of(call.node).next_all()
        held = next((later[:index] for index, node in enumerate(later) if node.text() == unlock), [])
        for node in held:
            skips_unlock = node.kind() == "if_statement" and "return" in node.text() and unlock not in node.text()
            if skips_unlock and leaves_early(node.field("consequence")):
                yield Hit(
                    statements(node.field("consequence"))[-1],
                    title=f"This path leaves `{text_of(call.receiver)}` locked",
                    explanation=f"It skips `{unlock}`, so the next caller waits for ever.",
                    fix=f"Use `defer {unlock}`, or unlock before leaving.",
                    severity="high",
                )


def _effects_without_cleanup(code: Code) -> Iterator[Hit]:
    for effect in code.calls_to("useEffect", "useLayoutEffect"):
        text = effect.node.text()
        for call in code.document.calls(within=effect.node) if "return" not in text else ():
            undo = _UNDONE_BY.get(call.name)
            if (
                undo
                and text_of(call.receiver) in ("", "window", "document")
                and undo not in text
                and "once" not in text
            ):
                yield Hit(
                    first_line(call.node),
                    title=f"The effect never undoes its `{call.name}`",
                    explanation="Each run adds another, and they keep firing after the component has gone.",
                    fix=f"Return a function that calls `{undo}`.",
                )


RULE = Rule(
    id="resource-leak",
    kind="correctness/resource",
    severity="medium",
    about="""A file, connection, response, lock or timer is taken and never given back.

    One that is returned, stored or passed to code that might close it is left alone.""",
    check=EachSide(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example("notes.py", "def load(path):\n    file = open(path)\n    return json.load(file)"),
        Example(
            "feed.go",
            """
            package feed
            func Fetch(url string) ([]byte, error) {
                resp, err := http.Get(url)
                if err != nil {
                    return nil, err
                }
                return io.ReadAll(resp.Body)
            }""",
        ),
        Example(
            "count.go",
            "package a\nfunc Add() {\n\tmu.Lock()\n\tif full {\n\t\treturn\n\t}\n\tn++\n\tmu.Unlock()\n}",
        ),
        Example("Clock.jsx", "function Clock() {\n  useEffect(() => { setInterval(tick, 1000); }, []);\n}"),
    ),
    near_misses=(
        Example("notes.py", "def send(path):\n    file = open(path)\n    return FileResponse(file)"),
        Example("feed.go", "package a\nfunc Ping() {\n\tresp, _ := http.Get(url)\n\tdefer resp.Body.Close()\n}"),
    ),
)
