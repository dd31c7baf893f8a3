"""How hard a function is to follow."""

from typing import NamedTuple

from prparty.syntax.functions import Function
from prparty.syntax.nodes import descendants, text_of

_BOOLEAN_KINDS = ("boolean_operator", "binary_expression", "binary")
_BOOLEAN_OPERATORS = ("&&", "||", "and", "or")
_CONTINUATIONS = ("elif_clause", "elsif")


class Complexity(NamedTuple):
    paths: int  # cyclomatic: one, and one more for each branch, loop, catch and `and`/`or`
    nesting: int  # the deepest stack of branches and loops


def complexity(function: Function) -> Complexity:
    grammar = function.grammar
    branches = grammar.conditionals + grammar.loops + grammar.comprehensions + grammar.catches
    paths, nesting = 1, 0
    open_until: list[int] = []
    for node in descendants(function.node, branches + _BOOLEAN_KINDS, grammar):
        if node.kind() in _BOOLEAN_KINDS:
            paths += text_of(node.field("operator")) in _BOOLEAN_OPERATORS
            continue
        paths += 1
        place, previous = node.range(), node.prev()
        while open_until and open_until[-1] <= place.start.index:
            open_until.pop()
        if node.kind() not in _CONTINUATIONS and not (previous and previous.kind() == "else"):
            open_until.append(place.end.index)
            nesting = max(nesting, len(open_until))
    return Complexity(paths, nesting)
