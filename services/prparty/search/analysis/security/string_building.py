"""Strings put together from parts, by any language's means: `+`, interpolation, `%` or a format call."""

from itertools import chain, repeat

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.syntax.calls import Call
from prparty.syntax.grammars import Grammar
from prparty.syntax.nodes import parts, text_of, unwrap

Piece = str | SgNode  # literal text, or the expression whose value goes there

BINARY = ("binary_expression", "binary_operator", "binary")
_FORMATTERS = ("Sprintf", "format", "formatted", "sprintf")
_PERCENT = regex(r"%(?:\((\w+)\)|\[(\d+)\])?[-+#0-9.]{0,8}([a-zA-Z%])")
_BRACES = regex(r"\{(?:([A-Za-z_]\w*)|(\d*))[^{}]{0,40}\}()")
_NUMERIC_VERBS = frozenset("dfxXtb")


def pieces(node: SgNode, grammar: Grammar) -> list[Piece]:
    """In order. An expression that builds no string is its own only piece; a formatted number reads as "0"."""
    found: list[Piece] = []
    pending: list[Piece] = [node]
    while pending:
        piece = pending.pop()
        if not isinstance(piece, str):
            piece = unwrap(piece, grammar)
            if (inner := _split(piece, grammar)) is not None:
                pending += reversed(inner)
                continue
        found.append(piece)
    return found


def literal_text(built: list[Piece], hole: str = "\0") -> str:
    return "".join(piece if isinstance(piece, str) else hole for piece in built)


def holes(built: list[Piece]) -> list[tuple[str, SgNode]]:
    """Each expression, with all the literal text before it (the last 200 characters)."""
    found, before = [], ""
    for piece in built:
        if not isinstance(piece, str):
            found.append((before, piece))
        before = (before + (piece if isinstance(piece, str) else "\0"))[-200:]
    return found


def outermost(node: SgNode, grammar: Grammar) -> SgNode:
    """The whole expression that builds a string with this literal."""
    ancestors = iter(node.ancestors())
    for parent in ancestors:
        kind = parent.kind()
        whole = next(ancestors, parent) if kind in (*grammar.members, "argument_list", "arguments") else parent
        if kind not in grammar.wrappers and _split(whole, grammar) is None:
            break
        node = whole
    return node


def _split(node: SgNode, grammar: Grammar) -> list[Piece] | None:
    kind = node.kind()
    if kind in grammar.strings:
        return [piece for child in node.named_children() for piece in _string_part(child, grammar)]
    if kind == "concatenated_string":
        return list(parts(node))
    if kind in BINARY and (left := node.field("left")) and (right := node.field("right")):
        operator = text_of(node.field("operator"))
        if operator == "+":
            return [left, right]
        if operator == "%" and (template := _template(left, grammar)):
            values = parts(right) if right.kind() in ("tuple", "array", "dictionary") else [right]
            named = {text_of(pair.field("key")).strip("\"'"): pair.field("value") or pair for pair in values}
            return _filled(template, values, named, braces=False)
    if kind in grammar.calls and (call := Call(node, grammar)).name in _FORMATTERS:
        if template := _template(call.receiver, grammar):
            return _filled(template, call.arguments, call.keywords, braces=grammar.parser == "python")
        if call.arguments and (template := _template(call.arguments[0], grammar)):
            return _filled(template, call.arguments[1:], call.keywords, braces=False)
    return None


def _string_part(child: SgNode, grammar: Grammar) -> list[Piece]:
    if child.kind() in grammar.interpolations:
        return list(parts(child)[:1])
    return [] if child.kind().endswith(("_start", "_end")) else [child.text()]


def _template(node: SgNode | None, grammar: Grammar) -> str:
    inner = node and unwrap(node, grammar)
    is_literal = inner and inner.kind() in (*grammar.strings, "concatenated_string")
    return literal_text(pieces(inner, grammar), "") if inner and is_literal else ""


def _filled(template: str, values: list[SgNode], named: dict[str, SgNode], *, braces: bool) -> list[Piece]:
    built: list[Piece] = []
    upcoming, position = chain(values, repeat(None)), 0
    for slot in (_BRACES if braces else _PERCENT).finditer(template):
        name, number, verb = slot.groups()
        if verb == "%":
            continue
        index = int(number[:4]) - (not braces) if number else -1
        value = named.get(name) if name else values[index] if 0 <= index < len(values) else next(upcoming)
        built += [template[position : slot.start()], "0" if value is None or verb in _NUMERIC_VERBS else value]
        position = slot.end()
    return [*built, template[position:]]
