"""Conditions taken apart into the tests that they join."""

from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.syntax.grammars import Grammar
from prparty.syntax.nodes import parts, text_of, unwrap

OPERATIONS = ("binary_expression", "binary", "comparison_operator", "boolean_operator")
CHOICES = ("ternary_expression", "conditional_expression", "conditional")
_JOINERS = {"&&": "and", "and": "and", "||": "or", "or": "or"}
_OPPOSITES = (("!==", "==="), ("!=", "=="), (" not in ", " in "), (" is not ", " is "))


class Clause(NamedTuple):
    node: SgNode
    text: str  # in its positive form, with no spaces
    holds: bool  # false under a `not`


def alternatives(node: SgNode, grammar: Grammar, *, holds: bool = True) -> list[list[Clause]]:
    """The ways for a condition to be true (or, without `holds`, false), each with the tests that it needs.

    An `or` within an `and` stays one test.
    """
    return [
        [_clause(*test) for test in _operands(way, grammar, "and", truth)]
        for way, truth in _operands(node, grammar, "or", holds)
    ]


def _operands(node: SgNode, grammar: Grammar, joiner: str, holds: bool) -> list[tuple[SgNode, bool]]:
    found, pending = [], [(node, holds)]
    while pending:
        current, truth = pending.pop()
        current = unwrap(current, grammar)
        operator = text_of(current.field("operator"))
        if (operator in ("!", "not") or current.kind() == "not_operator") and parts(current):
            pending.append((parts(current)[-1], not truth))
        elif operator in _JOINERS and (_JOINERS[operator] == joiner) == truth:  # a `not` swaps `and` with `or`
            pending += [(side, truth) for side in reversed(parts(current))]
        else:
            found.append((current, truth))
    return found


def _clause(node: SgNode, holds: bool) -> Clause:
    text = " ".join(node.text().replace("'", '"').replace("?.", ".").replace("&.", ".").split())
    if node.kind().startswith(("binary", "comparison")) and text_of(node.field("operator")) not in _JOINERS:
        for negative, positive in _OPPOSITES:
            if negative in text:
                text, holds = text.replace(negative, positive, 1), not holds
                break
    return Clause(node, text.replace("===", "==").replace(" ", ""), holds)
