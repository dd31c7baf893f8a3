"""How other files reach what a changed file defines."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.folders import folder_of, folders_of
from prparty.domain.patterns import regex
from prparty.search.engine.subjects import WholeChange
from prparty.syntax.document import Document
from prparty.syntax.nodes import enclosing, first_line
from prparty.v1.change_pb2 import Import

_OPEN_ENDED = regex(
    r"export (?:type )?\*|import \*(?! as)|def __getattr__\(\w+[:)]|(?:globals|locals|vars)\(\)|sys\.modules\["
    r"|exports = \{[^}]{0,2000}\.\.\."
)


class Importer(NamedTuple):
    document: Document
    statement: SgNode
    names: dict[str, str]  # the name bound there, to the name in the imported file or WHOLE_MODULE


def is_imported(change: WholeChange, path: str) -> bool:
    return bool(_imports_of(change, path))


def importers_of(change: WholeChange, path: str, mentioning: Collection[str] = ()) -> Iterator[Importer]:
    """Among the changed and related files. With `mentioning`, a file that holds none of the words is not parsed."""
    for importer, imported in _imports_of(change, path):
        document = change.document(importer)
        if document is not None and (not mentioning or any(word in document.text for word in mentioning)):
            yield from statements_of(imported, document)


def statements_of(imported: Import, document: Document) -> Iterator[Importer]:
    """The statement behind a resolved import, with the names that it takes from that file."""
    module = imported.path.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2]
    for statement in document.imports:
        if statement.specifier == imported.specifier and first_line(statement.node) == imported.line:
            names = {bound: statement.names[bound] for bound in imported.names if bound in statement.names}
            if document.language == "python" and not _names_module(statement.specifier, module, imported, document):
                # `from package import module` binds the module, and no name within it.
                names = {bound: "*" if name == module else name for bound, name in names.items()}
            yield Importer(document, statement.node, names)


def _names_module(specifier: str, module: str, imported: Import, document: Document) -> bool:
    """Whether the specifier is the imported file itself, and not the package that holds it."""
    if specifier.strip("."):
        return specifier.endswith(module)
    return [folder_of(imported.path)] == folders_of(document.path)[len(specifier) - 1 : len(specifier)] and (
        imported.path.endswith("__init__.py")
    )


def is_open_ended(text: str) -> bool:
    """Whether a module can offer names that its text doesn't show."""
    return _OPEN_ENDED.search(text) is not None


def is_optional(statement: SgNode) -> bool:
    return enclosing(statement, ("try_statement", "begin")) is not None


def neighbours_of(change: WholeChange, path: str) -> Iterator[Document]:
    """The other known files of its package, in Go and Java, which share names with no import."""
    if path.endswith((".go", ".java")):
        for other in change.shared(_paths_by_package).get(package_of(path), ()):
            if other != path and other.endswith(path[path.rfind(".") :]) and (document := change.document(other)):
                yield document


def package_of(path: str) -> str:
    folder = folder_of(path)
    return folder.replace("src/test/", "src/main/") if path.endswith(".java") else folder


def _imports_of(change: WholeChange, path: str) -> list[tuple[str, Import]]:
    """A Go file is imported as its folder."""
    return change.shared(_imports_by_target).get(package_of(path) if path.endswith(".go") else path, [])


def _imports_by_target(change: WholeChange) -> dict[str, list[tuple[str, Import]]]:
    imports: dict[str, Sequence[Import]] = {path: file.imports for path, file in change.related.items()}
    imports |= {path: file.source.imports for path, file in change.files.items()}
    by_target = defaultdict(list)
    for path, statements in imports.items():
        for imported in statements:
            by_target[imported.path].append((path, imported))
    return by_target


def _paths_by_package(change: WholeChange) -> dict[str, list[str]]:
    by_package = defaultdict(list)
    for path in dict.fromkeys([*change.files, *change.related]):
        by_package[package_of(path)].append(path)
    return by_package
