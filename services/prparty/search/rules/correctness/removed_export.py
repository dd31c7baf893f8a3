from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.folders import folder_of, folders_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.names.importers import (
    importers_of,
    is_imported,
    is_open_ended,
    is_optional,
    neighbours_of,
    package_of,
)
from prparty.search.analysis.text.wording import identifiers_in, listed
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import member
from prparty.syntax.document import Document
from prparty.syntax.imports import WHOLE_MODULE
from prparty.syntax.languages import CODE, JAVASCRIPT, is_test_path
from prparty.syntax.nodes import enclosing, field, parts, text_of

# Where a change says that a file now comes from a build or from a package.
_SUPPLIES = regex(r"(?:^|/)(?:\.gitignore|\.gitmodules|Gemfile|pyproject\.toml|requirements[^/]*\.txt)$")
_JAVA_BUILDS = ("pom.xml", ".gradle", ".gradle.kts")
_GO_BUILT_INS = frozenset({"min", "max", "clear"})


class _Use(NamedTuple):
    path: str
    node: SgNode
    name: str


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or not file.change.paths:
        return
    old_path = file.source.old_path or file.path
    if old_path not in file.change.paths and file.after.language != "go":
        uses = [
            _Use(document.path, statement, old_path)
            for document, statement, _ in importers_of(file.change, old_path)
            if not is_optional(statement)
        ]
        if uses and not _is_supplied(old_path, file.change):
            hit = _hit(uses, f"moves `{old_path}` to {file.path}" if file.source.old_path else f"deletes `{old_path}`")
            # With one title, all the stale imports of a file are one finding.
            yield hit._replace(title=f"`{hit.path.rpartition('/')[2]}` imports a file that is gone")
    elif any(hunk.old_count for hunk in file.source.hunks) and (uses := list(_uses_of_lost_names(file))):
        names = listed([f"`{use.name}`" for use in uses])
        yield _hit(uses, f"removes {names} from {file.path}")


def _is_supplied(path: str, change: WholeChange) -> bool:
    """Whether something else may now answer to the file's name: another form of it, a link, a build or a package."""
    stem, folders = stem_of(path), folders_of(path)[:-1]
    if path.endswith(".java"):
        is_ported = any(stem_of(other) == stem for other in change.paths if other.endswith((".kt", ".groovy")))
        return is_ported or any(other.path.endswith(_JAVA_BUILDS) for other in change.source.files)
    # A package that moves whole is imported by the same name, from another root.
    if path.endswith(".py") and path.count("/") and any(other.endswith(f"/{path}") for other in change.paths):
        return True
    start = folder_of(path) if stem == "__init__" else f"{path.rpartition('.')[0]}."
    others = (other[len(start) :] for other in change.paths if other.startswith(start))
    if any(stem == "__init__" or rest in ("json", "coffee", "gjs", "gts", "mdx", "pyx", "pyi") for rest in others):
        return True
    names = {stem, *(folder.split("/")[-2] for folder in folders)}
    added = (other.added_text for other in change.files.values() if _SUPPLIES.search(other.path))
    return any(folder[:-1] in change.paths for folder in folders) or any(names & identifiers_in(text) for text in added)


def _uses_of_lost_names(file: FileChange) -> Iterator[_Use]:
    neighbours = list(neighbours_of(file.change, file.path)) if file.after.language == "go" else []
    lost = _lost_names(file, neighbours) if is_imported(file.change, file.path) or neighbours else set()
    if not lost:
        return
    spelt_out = () if "default" in lost else lost
    for document, statement, names in importers_of(file.change, file.path, mentioning=spelt_out):
        for bound, name in names.items():
            if name in lost and not is_optional(statement):
                yield _Use(document.path, statement, name)
            elif name == WHOLE_MODULE:
                for node in document.nodes(*document.grammar.members):
                    owner, used = member(node, document.grammar)
                    if used in lost and text_of(owner) == bound and not is_local(document, node, bound):
                        yield _Use(document.path, node, used)
    for document in _mentioning(neighbours, lost):
        for call in document.calls():
            if call.callee in lost and not is_local(document, call.node, call.callee):
                yield _Use(document.path, call.node, call.callee)


def _lost_names(file: FileChange, neighbours: list[Document]) -> set[str]:
    before, after = file.before.document, file.after.document
    if after.syntax_errors or is_open_ended(after.text):
        return set()
    if after.language in JAVASCRIPT and (exported := _exports(before)):
        is_common = any(mark in after.text for mark in ("module.exports", "\nexports.", "export ="))
        return set() if is_common else exported - _exports(after)
    lost = _top_level(before) - _top_level(after)
    if after.language in JAVASCRIPT:
        return lost - identifiers_in(after.text)
    if after.language != "go":
        modules = {name for name in lost if _is_module(name, file)}
        return lost and lost - modules - _bound_otherwise(after)
    package = package_of(file.path)
    unseen = (other.path for other in file.change.source.files if other.path not in file.change.files)
    if "//go:build" in before.text or any(package_of(path) == package for path in unseen):
        return set()  # another file of the package may define it now
    return lost.difference(_GO_BUILT_INS, *map(_top_level, _mentioning(neighbours, lost)))


def _is_module(name: str, file: FileChange) -> bool:
    start = file.path.removesuffix("__init__.py") + name
    return not file.change.paths.isdisjoint((f"{start}.py", f"{start}/__init__.py"))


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
    binders = document.nodes("tuple_pattern", "as_pattern_target", "global_statement", "type_alias_statement")
    return imported.union(*(identifiers_in(text_of(node.field("left") or node)) for node in binders))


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
            specifiers = document.nodes("export_specifier", within=statement)
            names |= {text_of(field(specifier, "alias", "name")) for specifier in specifiers}
    return names


def _hit(uses: list[_Use], deed: str) -> Hit:
    """One edit is one fault, however many files it breaks."""
    uses = sorted(uses, key=lambda use: is_test_path(use.path))
    return Hit(
        uses[0].node,
        title=f"`{uses[0].name}` is gone, and this file still uses it",
        explanation=f"The change {deed}, which breaks {listed([use.path for use in uses])}.",
        fix="Update each use, or keep the old name until nothing uses it.",
        path=uses[0].path,
    )


_DATES = "export function parseDay(text: string) {}\nexport function formatDay(day: Date) {}\n"
_REPORT = {"src/report.ts": "import { formatDay } from './dates';\nformatDay(new Date());\n"}

RULE = Rule(
    id="removed-export",
    kind="correctness/contract",
    severity="high",
    about="""A file or an exported name is removed, and another file still imports it.

    That file no longer builds or loads. A name that the module now takes from elsewhere is left alone, and so are
    an import inside a `try` and a file that a build or a package now supplies.""",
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
        Example("src/dates.ts", None, _DATES, {**_REPORT, "src/dates.json": "{}"}),
        Example("shop/ids.py", "type Id = int\n", "Id = int\n", {"shop/cart.py": "from shop.ids import Id\n"}),
        Example(
            "store/sums.go",
            "package store\n",
            "package store\n\nfunc min(a, b int) int { return a }\n",
            {"store/users.go": "package store\n\nfunc Page(n int) int { return min(n, 50) }\n"},
        ),
        Example(
            "store/ids.go",
            "package store\n\ntype ID = int\n",
            "package store\n\ntype ID int\n",
            {"store/users.go": "package store\n\nfunc Find(n int) { load(ID(n)) }\n"},
        ),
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
