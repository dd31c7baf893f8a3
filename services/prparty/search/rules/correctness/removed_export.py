import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.names.importers import importers_of, is_imported, neighbours_of, package_of
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import member
from prparty.syntax.document import Document
from prparty.syntax.imports import WHOLE_MODULE
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import enclosing, field, parts, text_of

# With one of these, a module can offer names that its text doesn't show.
_OPEN_ENDED = ("export *", "import *\n", "import *  #", "def __getattr__(name", "globals()", "module.exports = {...")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or not file.change.paths:
        return
    old_path = file.source.old_path or file.path
    if old_path not in file.change.paths and file.after.language != "go":
        for document, statement, _ in importers_of(file.change, old_path):
            if not _is_optional(statement):
                yield _hit(document, statement, old_path, file, "moves" if file.source.old_path else "deletes")
    elif any(hunk.old_count for hunk in file.source.hunks):
        yield from _uses_of_lost_names(file)


def _uses_of_lost_names(file: FileChange) -> Iterator[Hit]:
    neighbours = list(neighbours_of(file.change, file.path)) if file.after.language == "go" else []
    lost = _lost_names(file, neighbours) if is_imported(file.change, file.path) or neighbours else set()
    if not lost:
        return
    spelt_out = () if "default" in lost else lost
    for document, statement, names in importers_of(file.change, file.path, mentioning=spelt_out):
        for bound, name in names.items():
            if name in lost and not _is_optional(statement):
                yield _hit(document, statement, name, file, "removes")
            elif name == WHOLE_MODULE:
                for node in document.nodes(*document.grammar.members):
                    owner, used = member(node, document.grammar)
                    if used in lost and text_of(owner) == bound and not is_local(document, node, bound):
                        yield _hit(document, node, used, file, "removes")
    for document in _mentioning(neighbours, lost):
        for call in document.calls():
            if call.callee in lost and not re.search(rf"\b{call.callee}(?: :?=| func\()", document.text):
                yield _hit(document, call.node, call.callee, file, "removes")


def _lost_names(file: FileChange, neighbours: list[Document]) -> set[str]:
    before, after = file.before.document, file.after.document
    if after.syntax_errors or any(mark in after.text for mark in _OPEN_ENDED):
        return set()
    if after.language in JAVASCRIPT and (exported := _exports(before)):
        return exported - _exports(after) if "module.exports" not in after.text else set()
    lost = _top_level(before) - _top_level(after)
    if after.language != "go":
        return lost - identifiers_in(after.text) if after.language in JAVASCRIPT else lost - _bound_otherwise(after)
    package = package_of(file.path)
    unseen = (other.path for other in file.change.source.files if other.path not in file.change.files)
    if "//go:build" in before.text or any(package_of(path) == package for path in unseen):
        return set()  # another file of the package may define it now
    return lost.difference(*map(_top_level, _mentioning(neighbours, lost)))


def _mentioning(documents: list[Document], names: set[str]) -> list[Document]:
    return [document for document in documents if any(name in document.text for name in names)]


def _top_level(document: Document) -> set[str]:
    scopes = document.grammar.functions + document.grammar.classes
    return {
        name
        for name, statements in document.definitions.items()
        if any(node.kind() != "method_declaration" and not enclosing(node, scopes) for node in statements)
    }


def _bound_otherwise(document: Document) -> set[str]:
    imported = {name for statement in document.imports for name in statement.names}
    return imported | {name.text() for node in document.nodes("tuple_pattern", "as_pattern") for name in parts(node)}


def _exports(document: Document) -> set[str]:
    names = set()
    for statement in (node for node in parts(document.root) if node.kind() == "export_statement"):
        declaration = statement.field("declaration")
        if any(child.kind() == "default" for child in statement.children()):
            names.add("default")
        elif declaration:
            declarators = [part for part in parts(declaration) if part.kind() == "variable_declarator"]
            for node in declarators or [declaration]:
                names |= identifiers_in(text_of(node.field("name")) or node.text()[:200])
        else:
            listed = document.nodes("export_specifier", within=statement)
            names |= {text_of(field(specifier, "alias", "name")) for specifier in listed}
    return names


def _is_optional(statement: SgNode) -> bool:
    return enclosing(statement, ("try_statement", "begin")) is not None


def _hit(document: Document, node: SgNode, name: str, file: FileChange, verb: str) -> Hit:
    where = f" from {file.path}" if verb == "removes" else f" to {file.path}" if verb == "moves" else ""
    return Hit(
        node,
        title=f"`{name}` is gone, and this file still uses it",
        explanation=f"The change {verb} `{name}`{where}, so {document.path} fails to build or to run.",
        fix=f"Update this file, or keep `{name}` until nothing uses it.",
        path=document.path,
    )


_DATES = "export function parseDay(text: string) {}\nexport function formatDay(day: Date) {}\n"
_REPORT = {"src/report.ts": "import { formatDay } from './dates';\nformatDay(new Date());\n"}

RULE = Rule(
    id="removed-export",
    kind="correctness/contract",
    severity="high",
    about="""A file or an exported name is removed, and another file still imports it.

    That file no longer builds or loads. A name that the module now takes from elsewhere is left alone, and so is
    an import inside a `try`.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("src/dates.ts", "export function parseDay(text: string) {}\n", _DATES, _REPORT),
        Example("src/dates.ts", _DATES.replace("export function format", "function format"), _DATES, _REPORT),
        Example("src/dates.ts", None, _DATES, _REPORT),
        Example(
            "shop/tax.py",
            "def vat_rate():\n    return 20\n",
            "def rate():\n    return 20\n",
            {"shop/cart.py": "from shop import tax\n\nprint(tax.rate())\n"},
        ),
        Example(
            "store/keys.go",
            "package store\n",
            "package store\n\nfunc keyOf(id int) int { return id }\n",
            {"store/users.go": "package store\n\nfunc Find(id int) int { return keyOf(id) }\n"},
        ),
    ),
    near_misses=(
        Example(
            "shop/Till.java",
            "package shop;\npublic class Till {\n  public Till() {}\n}",
            "package shop;\npublic class Till {\n  int cash;\n}",
            {"app/Main.java": "package app;\nimport shop.Till;\nclass Main {}"},
        ),
        Example("src/dates.ts", "export function formatDay(day: Date) {}\n", _DATES, _REPORT),
        Example("src/dates.ts", "export { formatDay } from 'calendar';\n", _DATES, _REPORT),
        Example(
            "shop/tax.py",
            "from shop.rates import rate\n",
            "def rate():\n    return 20\n",
            {"shop/cart.py": "from shop.tax import rate\n\nprint(rate())\n"},
        ),
    ),
)
