"""One version of one file, parsed when first asked."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from prparty.domain.changes import Span, overlaps, split_lines
from prparty.syntax.calls import Call, assignment, by_name
from prparty.syntax.functions import Function, declaration_of
from prparty.syntax.grammars import GRAMMARS, NO_GRAMMAR, TYPE_DECLARATIONS, Kinds
from prparty.syntax.imports import ImportStatement, imports_in
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.syntax.nodes import descendants, field, parts, span, text_of

_TYPE_DEFINITIONS = (*TYPE_DECLARATIONS, "type_alias")
_CLASS_WRAPPERS = ("export_statement", "decorated_definition")
# A tree takes about 30 times its text, so this keeps some 60 MB, which a server holds for good.
_CACHED_CHARACTERS = 2_000_000
_CACHED_FOR_ONE_REVIEW = 8_000_000  # all that context parses, and that the rules read in one batch


class _Scope(NamedTuple):
    function: Function
    start: int
    end: int
    outer: "_Scope | None"


class Document:
    def __init__(self, path: str, text: str, language: str = "") -> None:
        self.path, self.text = path, text
        self.language = language or language_of(path, text)
        self.grammar = GRAMMARS.get(self.language, NO_GRAMMAR)
        self.is_test = is_test_path(path)
        self._found: dict[Kinds, list[SgNode]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def root(self) -> SgNode:
        """A language with no grammar has an empty tree."""
        return SgRoot(self.text if self.grammar.parser else "", self.grammar.parser or "json").root()

    def nodes(self, *kinds: str, within: SgNode | None = None) -> list[SgNode]:
        """In source order. Don't change the list."""
        if not self.grammar.parser:
            return []
        if within:
            return descendants(within, kinds, self.grammar)
        if kinds not in self._found:
            self._found[kinds] = descendants(self.root, kinds, self.grammar)
        return self._found[kinds]

    def calls(self, within: SgNode | None = None) -> list[Call]:
        return [Call(node, self.grammar) for node in self.nodes(*self.grammar.calls, within=within)]

    @cached_property
    def calls_by_name(self) -> dict[str, list[Call]]:
        return by_name(self.calls())

    @cached_property
    def functions(self) -> list[Function]:
        """Those with a name, in source order."""
        return [scope.function for scope in self._scopes if scope.function.name]

    @cached_property
    def imports(self) -> list[ImportStatement]:
        return imports_in(self.root, self.grammar)

    @cached_property
    def definitions(self) -> dict[str, list[SgNode]]:
        """The statements that define its functions, methods, classes, types and top-level values, by name."""
        found: dict[str, list[SgNode]] = {}
        for function in self.functions:
            found.setdefault(function.name, []).append(function.declaration)
        for node in self.nodes(*self.grammar.classes, *_TYPE_DEFINITIONS):
            found.setdefault(text_of(node.field("name")), []).append(declaration_of(node))
        for node in self.nodes(*self.grammar.assignments):
            names = [target.text() for target in assignment(node).targets if target.is_leaf()]
            if names and not self.function_around(node):
                for name in names:
                    found.setdefault(name, [declaration_of(node)])
        found.pop("", None)
        return found

    @cached_property
    def syntax_errors(self) -> int:
        return len(self.nodes("ERROR"))

    def function_around(self, node: SgNode, *, named: bool = False) -> Function | None:
        """The innermost function that holds the node; with `named`, callbacks are passed over."""
        return next((function for function in self.functions_around(node) if function.name or not named), None)

    def functions_around(self, node: SgNode) -> Iterator[Function]:
        """The innermost first. It asks no ancestors, whose cost is the depth of the tree."""
        place = node.range()
        start, end = place.start.index, place.end.index
        index = bisect_right(self._scopes, start, key=lambda scope: scope.start) - 1
        scope = self._scopes[index] if index >= 0 else None
        while scope:
            if end <= scope.end and (start, end) != (scope.start, scope.end):
                yield scope.function
            scope = scope.outer

    @cached_property
    def _scopes(self) -> list[_Scope]:
        scopes: list[_Scope] = []
        for node in self.nodes(*self.grammar.functions, *self.grammar.closures):
            place, outer = node.range(), scopes[-1] if scopes else None
            while outer and outer.end < place.end.index:
                outer = outer.outer
            scopes.append(_Scope(Function(node, self.grammar), place.start.index, place.end.index, outer))
        return scopes

    def regions(self, spans: list[Span]) -> list[SgNode]:
        """The whole functions and statements that hold these sorted, disjoint lines.

        A class counts whole only when its heading is among them. Outside program code, the whole file counts.
        """
        if self.language not in CODE:
            return [self.root] if spans else []
        found, pending = [], self.root.named_children()[::-1]
        while pending:
            node = pending.pop()
            first, last = span(node)
            if not overlaps(spans, first, last):
                continue
            body = self._class_body(node)
            if body and parts(body) and not overlaps(spans, first, span(body.prev() or node)[1]):
                pending += reversed(body.named_children())
            else:
                found.append(node)
        return found

    def _class_body(self, node: SgNode) -> SgNode | None:
        inner = field(node, "declaration", "definition") if node.kind() in _CLASS_WRAPPERS else node
        return inner.field("body") if inner and inner.kind() in self.grammar.classes else None


class _Cache:
    def __init__(self) -> None:
        self._documents: OrderedDict[tuple[str, str], Document] = OrderedDict()
        self._characters = 0
        self.room = _CACHED_CHARACTERS
        self._lock = threading.Lock()

    def get(self, path: str, text: str) -> Document:
        with self._lock:
            if (path, text) not in self._documents:
                self._documents[path, text] = Document(path, text)
                self._characters += len(path) + len(text)
            self._documents.move_to_end((path, text))
            document = self._documents[path, text]
            while self._characters > self.room:
                (old_path, old_text), _ = self._documents.popitem(last=False)
                self._characters -= len(old_path) + len(old_text)
            return document


_cache = _Cache()


def keep_more_trees() -> None:
    """For a process that ends with its review. It saves a large one a tenth of its time."""
    _cache.room = _CACHED_FOR_ONE_REVIEW


def parse(path: str, text: str) -> Document:
    """Recent documents are shared, so that the stages of one process parse a file once."""
    return _cache.get(path, text)
