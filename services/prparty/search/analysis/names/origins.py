"""What was last assigned to a name."""

from bisect import bisect_left
from functools import lru_cache

from ast_grep_py import SgNode

from prparty.syntax.calls import assignment
from prparty.syntax.document import Document
from prparty.syntax.nodes import contains, offset, unwrap

_MOST = 8


def earlier_values(name: str, place: SgNode, document: Document) -> list[SgNode]:
    """The last few values that the name was given before the place, in a scope that reaches it. The latest is first."""
    values = _values_by_name(document).get(name, [])
    end = bisect_left(values, offset(place), key=offset)
    return [
        unwrap(value, document.grammar)
        for value in reversed(values[max(end - _MOST, 0) : end])
        if (scope := document.function_around(value.parent() or value)) is None or contains(scope.node, place)
    ]


def names_in(node: SgNode, document: Document) -> set[str]:
    return {name.text() for name in document.nodes(*document.grammar.identifiers, within=node)}


@lru_cache(maxsize=4)
def _values_by_name(document: Document) -> dict[str, list[SgNode]]:
    found: dict[str, list[SgNode]] = {}
    for _, targets, values in map(assignment, document.nodes(*document.grammar.assignments)):
        for target in targets if values else ():
            is_pattern = target.kind().endswith("pattern")
            for name in names_in(target, document) if is_pattern else [target.text()]:
                found.setdefault(name, []).append(values[0])
    return found
