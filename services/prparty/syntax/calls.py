"""Calls, member access, assignments and strings, in one shape for every language."""

from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.syntax.grammars import Grammar
from prparty.syntax.nodes import field, parts, text_of, unwrap

_CONSTRUCTIONS = ("new_expression", "object_creation_expression")
_KEYWORD_ARGUMENTS = ("keyword_argument", "pair")
_STRING_PIECES = ("content", "fragment", "escape_sequence")


def member(node: SgNode, grammar: Grammar) -> tuple[SgNode | None, str]:
    """`a.b` as the node of `a` and "b". Anything else is its own text, with no object."""
    if node.kind() not in grammar.members:
        return None, node.text()
    owner = field(node, "object", "operand", "scope")
    return owner and unwrap(owner, grammar), text_of(field(node, "property", "attribute", "field", "name"))


class Call:
    """`receiver.name(arguments)`, or a construction such as `new Name(arguments)`."""

    def __init__(self, node: SgNode, grammar: Grammar) -> None:
        self.node, self.grammar = node, grammar
        self.receiver: SgNode | None
        names_its_method = grammar.parser == "ruby" or node.kind() == "method_invocation"
        if not names_its_method and (target := field(node, "function", "constructor", "type")):
            self.receiver, self.name = member(unwrap(target, grammar), grammar)
        else:
            receiver = field(node, "object", "receiver")
            self.receiver, self.name = receiver and unwrap(receiver, grammar), text_of(field(node, "name", "method"))

    @property
    def is_construction(self) -> bool:
        return self.node.kind() in _CONSTRUCTIONS

    @cached_property
    def chain(self) -> tuple[str, ...]:
        """The names from the root to this call: `a.b(1).c()` is ("a", "b", "c")."""
        names, node = [self.name], self.receiver
        while node:
            if node.kind() in self.grammar.calls:
                inner = Call(node, self.grammar)
                node, name = inner.receiver, inner.name
            else:
                node, name = member(node, self.grammar)
            names.append(name)
        return tuple(reversed(names))

    @cached_property
    def callee(self) -> str:
        """The chain with dots: "a.b.c"."""
        return ".".join(self.chain)

    @cached_property
    def arguments(self) -> list[SgNode]:
        """The positional ones."""
        return [argument for argument in self._given if argument.kind() not in _KEYWORD_ARGUMENTS]

    @cached_property
    def keywords(self) -> dict[str, SgNode]:
        named = [argument for argument in self._given if argument.kind() in _KEYWORD_ARGUMENTS]
        return {text_of(field(pair, "name", "key")).strip(":\"'"): pair.field("value") or pair for pair in named}

    @cached_property
    def _given(self) -> list[SgNode]:
        given = self.node.field("arguments")
        # A tagged template and a lone generator stand in place of the argument list.
        return [given] if given and given.kind() not in ("arguments", "argument_list") else parts(given)


def as_call(node: SgNode | None, grammar: Grammar) -> Call | None:
    """The call that an expression is, inside any parentheses, casts and awaits."""
    inner = node and unwrap(node, grammar)
    return Call(inner, grammar) if inner and inner.kind() in grammar.calls else None


def is_awaited_within(call: Call) -> bool:
    """TypeScript's grammar reads `await load<T>()` as a call of `await load`."""
    target = call.node.field("function")
    return target is not None and target.kind() == "await_expression"


def by_name(calls: list[Call]) -> dict[str, list[Call]]:
    found: dict[str, list[Call]] = {}
    for call in calls:
        found.setdefault(call.name, []).append(call)
    return found


class Assignment(NamedTuple):
    node: SgNode
    targets: list[SgNode]  # several in `a, b = …`; a destructuring pattern is one
    values: list[SgNode]  # none in a bare declaration


def assignment(node: SgNode) -> Assignment:
    def listed(side: SgNode | None) -> list[SgNode]:
        if side is None:
            return []
        return parts(side) if side.kind().endswith(("expression_list", "pattern_list", "assignment_list")) else [side]

    targets = listed(node.field("left")) or [name for name in node.field_children("name") if name.is_named()]
    return Assignment(node, targets, listed(field(node, "right", "value")))


def string_value(node: SgNode, grammar: Grammar, hole: str | None = None) -> str | None:
    """A string literal's text, escapes as written. Each interpolation becomes `hole`; with no hole it gives None."""
    if node.kind() not in grammar.strings:
        return None
    pieces = []
    for child in node.named_children():
        if child.kind() in grammar.interpolations:
            if hole is None:
                return None
            pieces.append(hole)
        elif child.kind().endswith(_STRING_PIECES):
            pieces.append(child.text())
    return "".join(pieces)
