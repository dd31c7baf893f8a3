"""Small questions about one node of a tree."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from ast_grep_py import Config, SgNode, SgRoot

from prparty.domain.changes import Span
from prparty.syntax.grammars import Grammar, Kinds

# Asking whether a grammar has a kind raises an error, for which RUST_BACKTRACE=1 would resolve a slow backtrace.
os.environ.setdefault("RUST_LIB_BACKTRACE", "0")


def first_line(node: SgNode) -> int:
    return node.range().start.line + 1


def span(node: SgNode) -> Span:
    place = node.range()
    start, end = place.start, place.end
    # A node that takes in its final line break ends in column 0 of the next line.
    return start.line + 1, end.line + (1 if end.column or end.line == start.line else 0)


def offset(node: SgNode) -> int:
    """Where the node starts, in characters. It orders the nodes of a file."""
    return node.range().start.index


def contains(outer: SgNode, inner: SgNode) -> bool:
    around, within = outer.range(), inner.range()
    return around.start.index <= within.start.index and within.end.index <= around.end.index


def text_of(node: SgNode | None) -> str:
    return node.text() if node else ""


def field(node: SgNode, *names: str) -> SgNode | None:
    """The first of these fields that the node has. Grammars name the same part differently."""
    for name in names:
        if child := node.field(name):
            return child
    return None


def parts(node: SgNode | None) -> list[SgNode]:
    """The named children, without comments."""
    return [child for child in node.named_children() if not child.kind().endswith("comment")] if node else []


def enclosing(node: SgNode, kinds: Kinds) -> SgNode | None:
    return next((ancestor for ancestor in node.ancestors() if ancestor.kind() in kinds), None)


def unwrap(node: SgNode, grammar: Grammar) -> SgNode:
    """The expression inside any parentheses, casts and awaits."""
    while node.kind() in grammar.wrappers and (inner := node.field("value") or next(iter(parts(node)), None)):
        node = inner
    return node


def descendants(node: SgNode, kinds: Iterable[str], grammar: Grammar) -> list[SgNode]:
    """The nodes of these kinds, the node itself included, in source order. Kinds that the grammar lacks find none."""
    query = _query(grammar.parser, frozenset(kinds))
    return node.find_all(query) if query else []


def identifiers_named(node: SgNode, *names: str) -> list[SgNode]:
    return node.find_all(kind="identifier", regex=f"^(?:{'|'.join(map(re.escape, names))})$")


def index_by_kind(roots: list[SgNode]) -> dict[str, list[SgNode]]:
    """Every named node under these, in source order. One such walk costs less than a search for thirty kinds."""
    index = defaultdict(list)
    pending = roots[::-1]
    while pending:
        node = pending.pop()
        index[node.kind()].append(node)
        if children := node.named_children():
            children.reverse()
            pending += children
    return index


def leaves(node: SgNode) -> Iterator[SgNode]:
    pending = [node]
    while pending:
        current = pending.pop()
        if children := current.children():
            pending += reversed(children)
        else:
            yield current


@cache
def _query(parser: str, kinds: frozenset[str]) -> Config | None:
    known = [kind for kind in kinds if _has_kind(parser, kind)]
    return {"rule": {"any": [{"kind": kind} for kind in known]}} if known else None


@cache
def _has_kind(parser: str, kind: str) -> bool:
    try:
        _empty_tree(parser).matches(kind=kind)
    except RuntimeError:
        return False
    return True


@cache
def _empty_tree(parser: str) -> SgNode:
    return SgRoot("", parser).root()
