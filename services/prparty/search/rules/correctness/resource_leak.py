from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import leaves_early, statement_of, statements
from prparty.search.analysis.control.resources import leaks
from prparty.search.analysis.database.queries import is_one_off
from prparty.search.analysis.edits.counterparts import replaced_text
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
_CLOSED = regex(r"with open\(|\.close\(")
_UNDONE_BY = {"setInterval": "clearInterval", "addEventListener": "removeEventListener"}


def check(code: Code) -> Iterator[Hit]:
    for call, name, what in [] if is_one_off(code) else code.shared(leaks):
        yield Hit(
            first_line(call.node),
            title=f"The {what} `{name}` is never closed",
            explanation=f"What `{call.callee}` opened stays open after the function ends, on every call.",
            fix=_REMEDIES.get(code.language, "Release it in a `finally` block."),
            # The collector closes it in the end.
            severity="low" if code.language in ("python", "ruby") else "medium",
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
        if opened is None or opened.callee != "open":
            continue
        # A script, or a module as it loads, opens it only once.
        is_repeated = code.document.function_around(call.node) is not None and not is_one_off(code)
        if is_repeated or _CLOSED.search(replaced_text(code, first_line(opened.node))):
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
        function = code.document.function_around(call.node)
        text = function.node.text() if function else ""
        if f"defer {unlock}" in text or text.find(unlock) < text.find(call.node.text()):
            continue  # it takes back a lock that it had let go of, and that something else releases
        later = statement_of(call.node).next_all()
        held = next((later[:index] for index, node in enumerate(later) if _releases(node, unlock)), [])
        for node in (node for node in held if node.kind() == "if_statement" and "unlock" not in node.text().lower()):
            if any(last.kind() == "return_statement" for last in statements(node.field("consequence"))[-1:]):
                yield Hit(
                    statements(node.field("consequence"))[-1],
                    title=f"This path leaves `{text_of(call.receiver)}` locked",
                    explanation=f"It skips `{unlock}`, so the next caller waits for ever.",
                    fix=f"Use `defer {unlock}`, or unlock before leaving.",
                    severity="high",
                )


def _releases(statement: SgNode, unlock: str) -> bool:
    """Whether the code after the statement may run unlocked."""
    only_on_leaving = leaves_early(statement.field("consequence")) and not statement.field("alternative")
    return unlock in statement.text() and not only_on_leaving and not statement.text().startswith(("go ", "defer "))


def _effects_without_cleanup(code: Code) -> Iterator[Hit]:
    for effect in code.calls_to("useEffect", "useLayoutEffect"):
        text = effect.node.text()
        for call in code.document.calls(within=effect.node) if "return" not in text else ():
            undo = _UNDONE_BY.get(call.name)
            if (
                undo
                and text_of(call.receiver) in ("", "window", "document")
                and not any(word in text for word in (undo, "once", "signal"))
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

    One that is returned, stored or passed to code that might close it is left alone, and so is one in a script.""",
    check=EachSide(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example("notes.py", "def load(path):\n    return open(path).read()"),
        Example("notes.py", "text = open(path).read()", before="with open(path) as file:\n    text = file.read()"),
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
        Example(
            "a.go", "package a\nfunc Tee() {\n\tf, _ := os.Create(p)\n\tw := bufio.NewWriter(f)\n\taudit.To = w\n}"
        ),
        Example("A.java", "class A { Stream<String> rows() {\n var all = Files.lines(p);\n return all.skip(1);\n} }"),
        Example(
            "count.go",
            "package a\nfunc Add() {\n\tmu.Lock()\n\tif full {\n\t\tmu.Unlock()\n\t} else {\n\t\tmu.Unlock()\n\t}\n"
            "\tif late {\n\t\treturn\n\t}\n\tmu.Lock()\n\tmu.Unlock()\n}",
        ),
        Example("zips.py", "def names(data):\n    archive = ZipFile(BytesIO(data))\n    return archive.namelist()"),
        Example("notes.py", "VERSION = open('VERSION').read()"),
        Example("notes.py", "def rows(path):\n    file = open(path)\n    return csv.reader(file)"),
        Example("kv.go", "package a\nfunc Get() {\n\treply := client.Do(ctx, key)\n\tshow(reply.Text())\n}"),
        Example("notes.py", "def send(path):\n    file = open(path)\n    return FileResponse(file)"),
        Example("feed.go", "package a\nfunc Ping() {\n\tresp, _ := http.Get(url)\n\tdefer resp.Body.Close()\n}"),
    ),
)
