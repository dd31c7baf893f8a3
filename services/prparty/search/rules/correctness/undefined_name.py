from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.folders import folders_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import from_removal
from prparty.search.analysis.names.bindings import declared_names, is_assigned, unbound
from prparty.search.analysis.names.callees import text_at
from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.names.origins import names_in
from prparty.search.analysis.names.swaps import Swap, swaps
from prparty.search.analysis.text.wording import closest_name, words_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule, SeverityWord
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line, offset, text_of

# Imports that a newer runtime or compiler makes needless.
_ALSO_GLOBAL = frozenset(
    {
        "React",
        "Promise",
        "Buffer",
        "URL",
        "URLSearchParams",
        "FormData",
        "Blob",
        "File",
        "Request",
        "Response",
        "Headers",
    }
    | {"AbortController", "TextEncoder", "TextDecoder", "WebSocket", "ResizeObserver", "ReadableStream", "Map", "Set"}
    | {"Text", "Image", "Node", "Comment", "Document", "Notification", "Event", "Error", "Element", "Option", "Range"}
)
# The grammar reads the type in sql<boolean>`…` as a comparison.
_TYPE_WORDS = frozenset({"string", "number", "boolean", "bigint", "any", "unknown", "never", "object", "void"})
_FRAMEWORK_METHODS = frozenset(
    {"params", "request", "response", "session", "headers", "current_user", "logger", "name", "id", "all", "count"}
    | {"connection", "table_name", "attributes", "errors", "options", "object", "record", "scope", "user", "config"}
)
_NEW_ANCESTOR = regex(r"(?m)^[ \t]*(?:include |extend |delegate|class \S+ <)")
_SILENCERS = ("no-undef", "@ts-ignore", "@ts-expect-error")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted:
        return
    found = _in_ruby(file) if file.after.language == "ruby" else _in_javascript(file)
    for name, (node, severity) in dict(reversed([(node.text(), (node, severity)) for node, severity in found])).items():
        yield Hit(
            from_removal(file.after, name, first_line(node)) or node,
            title=f"`{name}` is not defined here",
            explanation=f"Nothing in scope declares or imports `{name}`, so line {first_line(node)} fails.",
            fix=f"Define or import `{name}`, or correct the name.",
            severity=severity,
        )


def _in_javascript(file: FileChange) -> Iterator[tuple[SgNode, SeverityWord]]:
    found = file.after.shared(unbound)
    if not found or "/* global" in file.source.after or "/*global" in file.source.after:
        return
    known = {node.text() for node in (*file.before.shared(unbound), *filter(is_assigned, found))}
    if file.path.endswith(".svelte"):  # `$: total = …` declares
        known |= {node.text() for node in found if "pattern" in (node.parent() or node).kind()}
    removed, declared = declared_names(file.before), declared_names(file.after)
    imported = {name for statement in file.before.document.imports for name in statement.names} - _ALSO_GLOBAL
    # A script shares the page's globals, and some frameworks import for the author.
    has_imports = bool(file.after.document.imports or file.before.document.imports)
    is_module = has_imports and not file.path.startswith(file.change.shared(_importing_by_themselves))
    for node in found:
        name = node.text()
        # A name on a wholly new line may be a global that this file hasn't needed before.
        line = first_line(node)
        is_edit = file.after.line_map.is_changed(line) and file.before.line_map.is_changed(
            file.after.line_map.follow(line)
        )
        was_local = name in removed and from_removal(file.after, name, line) is not None
        is_swapped = _replaces_local(node, file) and not name.startswith("$")
        if name in known or name in _TYPE_WORDS or not (is_module or was_local or is_swapped):
            continue
        is_forgotten = name not in _ALSO_GLOBAL and _is_within_reach(name, file)
        if not (is_edit or is_forgotten or name in removed or name in declared) or _is_announced(name, line, file):
            continue
        is_component = (parent := node.parent()) is not None and parent.kind().startswith("jsx_") and name[0].isupper()
        if (
            name[0].islower()
            or was_local
            or is_forgotten
            or name in imported
            or (is_component and parent is not None and parent.kind() != "jsx_expression")
        ):
            yield node, "high" if name in removed or is_forgotten else "medium"


def _replaces_local(node: SgNode, file: FileChange) -> bool:
    """Whether the edit put this name where one of the function's own variables stood."""
    return any(
        (swap.line, swap.new) == (first_line(node), node.text()) and is_local(file.after.document, node, swap.old)
        for swap in file.digest(swaps)
    )


def _is_within_reach(name: str, file: FileChange) -> bool:
    """Whether a module that the file already takes other names from exports this one."""
    exports = [f"export {word} {name}{end}" for word in ("const", "function", "async function") for end in " (:<"]
    texts = (text_at(imported.path, file.change) for imported in file.source.imports)
    return any(export in text for text in texts if name in text for export in exports)


def _is_announced(name: str, line: int, file: FileChange) -> bool:
    """Whether the code says that the name is a global."""
    nearby = " ".join(file.after.document.lines[max(line - 2, 0) : line])
    marks = [f"{start}{name}" for start in ("typeof ", "window.", "global.", "globalThis.")]
    marks += [f"declare {word} {name}" for word in ("const", "let", "var", "function")]
    texts = (text for text in _known_texts(file.change) if name in text)
    return any(word in nearby for word in _SILENCERS) or any(mark in text for text in texts for mark in marks)


def _known_texts(change: WholeChange) -> list[str]:
    return [text_at(path, change) for path in (*change.files, *change.related)]


def _importing_by_themselves(change: WholeChange) -> tuple[str, ...]:
    """The folders of such projects."""
    marks = (path for path in change.paths if "nuxt.config" in path or "auto-imports" in path)
    return tuple(
        next((folder for folder in folders_of(path) if f"{folder}package.json" in change.paths), "") for path in marks
    )


def _in_ruby(file: FileChange) -> Iterator[tuple[SgNode, SeverityWord]]:
    """A bare name may be a method from anywhere, so only one that is known as a local variable counts."""
    document = file.after.document
    for old, new in file.edited_functions:
        was_local = _locals(old.node, file.before.document)
        # A class method has no attributes that a name could stand for.
        suspects = file.after.shared(_all_locals) if new.node.kind() == "singleton_method" else was_local
        suspects = suspects - _locals(new.node, document)
        was_bare = {node.text() for node in _bare_names(old, file.before.document)} - was_local
        for node in _bare_names(new, document):
            name = node.text()
            is_suspect = name in suspects or _is_slip_for_local(node, new, file)
            if is_suspect and name not in was_bare and not _may_be_method(name, old, file):
                yield node, "medium"
    for swap in file.digest(swaps):
        if swap.new[0].isupper() and _is_slip_for_class(swap, file):
            constants = (node for node in file.after.nodes("constant") if first_line(node) == swap.line)
            yield from ((node, "medium") for node in constants if node.text() == swap.new)


def _is_slip_for_local(node: SgNode, function: Function, file: FileChange) -> bool:
    """A new name in the place of a local that is spelt much like it."""
    name = node.text()
    replaced = (swap.old for swap in file.digest(swaps) if swap.new == name)
    return (
        closest_name(name, replaced) is not None
        and _replaces_local(node, file)
        and name not in _locals(function.node, file.after.document)
    )


def _is_slip_for_class(swap: Swap, file: FileChange) -> bool:
    """The class that was named has a file, and its near namesake has none."""
    if not closest_name(swap.new, [swap.old]) or swap.new.isupper():
        return False
    old, new = ("".join(words_in(name)) for name in (swap.old, swap.new))
    stems = {stem_of(path).replace("_", "") for path in file.change.paths if path.endswith(".rb")}
    marks = [f"{word} {swap.new}\n" for word in ("class", "module")] + [f"{swap.new} <", f"{swap.new} = "]
    is_qualified = f"::{swap.new}" in file.after.document.lines[swap.line - 1]
    is_defined = new in stems or any(mark in text for text in _known_texts(file.change) for mark in marks)
    return old in stems and not is_defined and not is_qualified


def _bare_names(function: Function, document: Document) -> list[SgNode]:
    called = {offset(name) for call in document.nodes("call", within=function.node) if (name := call.field("method"))}
    names = document.nodes("identifier", within=function.body) if function.body else []
    return [node for node in names if offset(node) not in called]


def _all_locals(code: Code) -> set[str]:
    return _locals(code.document.root, code.document)


def _locals(within: SgNode, document: Document) -> set[str]:
    lists = ("method_parameters", "block_parameters", "lambda_parameters", "exception_variable", "in_clause", "for")
    nodes = document.nodes(*lists, *document.grammar.assignments, within=within)
    targets = (node.field("left") or node for node in nodes)
    return {name for target in targets if target.kind() != "call" for name in names_in(target, document)}


def _may_be_method(name: str, old: Function, file: FileChange) -> bool:
    if name in _FRAMEWORK_METHODS or _NEW_ANCESTOR.search(file.added_text):
        return True
    texts = _known_texts(file.change)
    marks = (f"def {name}", f"def self.{name}", f":{name}", f"<{name}>")
    # A local that was filled from a method of its own name, or that another function reads unassigned, hid a method.
    document = file.before.document
    others = (other for other in document.functions if name in other.node.text() and other.node != old.node)
    return (
        f"self.{name}" in old.node.text()
        or any(mark in text for text in texts for mark in marks)
        or any(
            name in map(text_of, _bare_names(other, document)) and name not in _locals(other.node, document)
            for other in others
        )
    )


RULE = Rule(
    id="undefined-name",
    kind="correctness/undefined",
    severity="high",
    about="""JavaScript, TypeScript or Ruby code uses a name that nothing in scope defines.

    In a module that is any lower-case name or component that isn't declared, imported or a well-known global. In Ruby
    it is a local variable that was removed, or that belongs to another method, or a slip in the name of a local or
    a class. Python has `python-slip`.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"ruby"},
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "page.js", "function show(order) {\n  draw(item);\n}", before="function show(order) {\n  draw(order);\n}"
        ),
        Example("cart.rb", "def total(prices)\n  price.sum\nend", before="def total(prices)\n  prices.sum\nend"),
        Example(
            "remind.rake",
            "CartReminder.new.run",
            before="CartReminderJob.new.run",
            unchanged={"app/cart_reminder_job.rb": "class CartReminderJob\nend\n"},
        ),
        Example(
            "price.ts",
            "import { tax } from './sums';\ntax(1);\nround(2);\n",
            before="import { tax } from './sums';\ntax(1);\n",
            unchanged={"sums.ts": "export const tax = one;\nexport function round(sum) {}\n"},
        ),
        Example(
            "size.js",
            "function area(box) {\n  let w;\n  [w, h] = box;\n  return w * h;\n}",
            before="function area(box) {\n  let w, h;\n  [w, h] = box;\n  return w * h;\n}",
        ),
        Example(
            "price.ts",
            before="import { round, tax } from './sums';\nexport const gross = (net) => round(net + tax(net));",
            after="import { tax } from './sums';\nexport const gross = (net) => round(net + tax(net));",
        ),
        Example("price.js", "import a from 'a';\nfunction one(net) { return net; }\nfunction two() { return net; }"),
        Example("price.rb", before="def gross\n  rate = 2\n  net * rate\nend", after="def gross\n  net * rate\nend"),
    ),
    near_misses=(
        Example(
            "Row.svelte",
            "<script>\nimport a from 'a';\n$: ({ id, price } = a);\n</script>",
            before="<script>\nimport a from 'a';\n$: ({ id } = a);\n</script>",
        ),
        Example(
            "web/pages/home.js",
            "import a from 'a';\nuseHead(a);",
            before="import a from 'a';\nsend(a);",
            unchanged={"web/nuxt.config.js": "", "web/package.json": "{}"},
        ),
        Example(
            "q.ts",
            "import { sql } from 'db';\nrun(sql<boolean>`false`);",
            before="import { sql } from 'db';\nrun(sql`true`);",
        ),
        Example(
            "ad.js", "import a from 'a';\nif (window.tracker) tracker.hit(a);", before="import a from 'a';\nsend(a);"
        ),
        Example(
            "pages.rb",
            "def show\n  list(params)\nend",
            before="def show\n  list(params, ->(params) { params.keys })\nend",
        ),
        Example(
            "price.tsx",
            """
            import { tax as levy } from "./sums";
            export function Price({ net = 0, rates: [first, ...others] }: Props) {
              for (const rate of others) setTimeout(() => later(rate));
              function later(rate: number) {}
              return <b>{levy(net, first)}</b>;
            }""",
        ),
        Example("page.js", "$(() => tooltips.start());"),
    ),
)
