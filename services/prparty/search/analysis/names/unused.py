"""Declarations that nothing in their own file uses."""

from ast_grep_py import SgNode

from prparty.domain.changes import LineMap, split_lines
from prparty.domain.names import whole_words
from prparty.domain.patterns import regex
from prparty.search.analysis.testing.reach import is_module
from prparty.search.analysis.text.wording import words_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.functions import Function, comments_above, decorators_of
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, field, first_line, parts, span
from prparty.v1.change_pb2 import Relation

_CALLED_BY_JAVA = ("readObject", "writeObject", "readResolve", "writeReplace", "readObjectNoData")
_INERT = regex(r"@(?:classmethod|staticmethod|(?:dataclasses\.)?dataclass)\b")
_ACCESSOR = regex(r"(?:get|set|is|with)[A-Z]")
_SETTINGS = regex(r"settings|conf")  # libraries read these
_KEPT = regex(r"(?i)deprecated|compatib|unused|nolint|noqa|\btodo\b|future")
_OPENING = 300  # characters, enough for a docstring's summary
_EXPORTS = regex(r"export (?:default \w+;?$|(?:type )?\{)|module\.exports = (?:\w+|\{[\w\s,]*\});?$")


def idle_declaration(document: Document, name: str) -> SgNode | None:
    """The one statement that declares the name, if only a use by name would give it a purpose and its file has none."""
    declarations = document.definitions.get(name, [])
    if len(declarations) != 1:
        return None
    (declaration,) = declarations
    own = [declaration, *comments_above(_statement(declaration))]
    if _is_used_unnamed(document, declaration, name) or any(_KEPT.search(node.text()[:_OPENING]) for node in own):
        return None
    if _is_in_series(document, declaration, name) or "globals()" in document.text or document.path.endswith(".d.ts"):
        return None
    spans = [span(node) for node in own + export_lists(document)]
    lines = (number for number, line in enumerate(document.lines, 1) if name in line and name in whole_words(line))
    return declaration if all(any(first <= line <= last for first, last in spans) for line in lines) else None


def export_lists(document: Document) -> list[SgNode]:
    return [node for node in parts(document.root) if _EXPORTS.match(node.text())]


def _is_used_unnamed(document: Document, declaration: SgNode, name: str) -> bool:
    """Whether a framework, an interface or stored data may depend on it."""
    node = field(declaration, "definition", "declaration") or declaration
    kind, holder = node.kind(), enclosing(node, document.grammar.classes)
    if not all(_INERT.match(decorator.text()) for decorator in decorators_of(node)) or document.function_around(node):
        return True
    if document.language == "go":
        is_enumerated = kind == "const_spec" and (node.field("type") or "=" not in node.text() or "iota" in node.text())
        return bool(is_enumerated) or (kind == "method_declaration" and name[0].isupper())
    if document.language == "java":
        return not name.isupper() if kind == "variable_declarator" else _ACCESSOR.match(name) is not None
    if document.language == "python" and kind == "expression_statement":
        return bool(holder or name.startswith("__") or _SETTINGS.search(document.path))
    return kind in ("pair", "expression_statement") or bool(enclosing(node, ("object", "ambient_declaration")))


def _is_in_series(document: Document, declaration: SgNode, name: str) -> bool:
    """As `STATUS_GONE` below `STATUS_MOVED`. Such a list is meant to be complete."""
    first, last = span(declaration)
    before, _, _ = document.lines[first - 1].partition(name)
    start = (before + "".join(words_in(name)[:1])).lower()
    return (
        first == last
        and sum(line.lower().startswith(start) for line in document.lines[max(first - 2, 0) : last + 1]) > 1
    )


def _statement(declaration: SgNode) -> SgNode:
    """Go's comment stands above the keyword, unless the declaration is one of a group."""
    parent = declaration.parent()
    is_spec = declaration.kind().endswith("_spec")
    return parent if parent and is_spec and first_line(parent) == first_line(declaration) else declaration


def is_private(code: Code, function: Function) -> bool:
    """Whether the language itself keeps every other file from calling it."""
    if function.decorators:
        return False
    if code.language == "java":
        return "private" in parts(function.node)[0].text().split() and function.name not in _CALLED_BY_JAVA
    if code.language not in JAVASCRIPT:
        return False
    if function.node.kind() == "method_definition":
        return function.name != "constructor" and function.node.text().startswith(("private ", "#"))
    is_declared = function.declaration.kind() in ("function_declaration", "lexical_declaration")
    return is_declared and not function.name.startswith("_") and code.shared(is_module)


def unnamed_in(change: WholeChange) -> dict[str, str]:
    """The names that a search of the repository found in one file alone, each with that file."""
    related = (file for file in change.related.values() if Relation.RELATION_ORPHAN in file.relations)
    homes = {name: file.path for file in related for name in file.symbols}
    return homes | {name: path for path, file in change.files.items() for name in file.source.unused_names}


def place_of_removal(file: FileChange, old_line: int) -> tuple[str, int] | None:
    """Where a removed line was, unless its file went too."""
    line = min(LineMap(file.source, from_new=False).follow(old_line), len(split_lines(file.source.after)))
    return (file.path, line) if line else None
