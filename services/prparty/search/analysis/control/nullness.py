"""Where code tests a value for being absent, and where it counts on its being there."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import OPERATIONS
from prparty.search.analysis.control.paths import statement_of
from prparty.syntax.calls import Call
from prparty.syntax.document import Document
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, field, offset, parts, text_of, unwrap

NOTHING = {"python": "None", "go": "nil", "ruby": "nil"}
_NULLS = ("null", "undefined", "None", "nil")
_PATH = regex(r"""@?[\w$]++(?:\.[\w$]++|\([\w$.:"']*+\)|\[[\w$.:"'-]++\])*+$""")
_NEGATIONS = ("unary_expression", "not_operator", "unary")
_ACCESSES = ("subscript", "subscript_expression", "element_reference", "method_invocation")
_TESTS_RECEIVER = ("nil?", "present?", "blank?", "try", "presence", "is_a?", "respond_to?", "to_s", "to_i", "to_a")
_SAFE_ON_NIL = (*_TESTS_RECEIVER, "to_h", "inspect", "class", "in?")
_NEEDS_ARGUMENT = frozenset(
    {"len", "int", "float", "list", "set", "sorted", "json.loads", "Object.keys", "Object.values", "Object.entries"}
    | {"Integer.parseInt", "Long.parseLong", "UUID.fromString", "addAll", "putAll"}
)
_UNPACKS = {
    "go": ("type_assertion_expression",),
    "python": ("comparison_operator",),
    "java": ("if_statement", "ternary_expression", "enhanced_for_statement", "switch_expression"),
    **dict.fromkeys(JAVASCRIPT, ("variable_declarator",)),
}
_TESTS_ARGUMENT = regex(
    r"(?:Objects|Optional|Strings|\w+Utils?|Array)\.(?:is(?:Not|NullOr)?(?:Empty|Blank|Null|True|False|Array)"
    r"|has(?:Text|Length)|equals\w*|nonNull|ofNullable)$|(?:isinstance|bool|Boolean)$"
)


class Test(NamedTuple):
    node: SgNode
    value: str  # such as "user.profile"
    # "null" compares with nothing, "truth" may be about emptiness instead, "chain" is `?.` or `&.`.
    form: Literal["null", "truth", "chain"]


class Use(NamedTuple):
    node: SgNode
    value: str


def null_tests(within: SgNode, document: Document) -> list[Test]:
    grammar = document.grammar
    kinds = (*OPERATIONS, *_NEGATIONS, *grammar.conditionals, *grammar.loops, *grammar.members, *grammar.calls)
    kinds += ("if_clause", "subscript_expression")
    found = [test for node in document.nodes(*kinds, within=within) for test in _tests_at(node, document)]
    # Java's assertions are off in production.
    return [
        test
        for test in found
        if (test.form == "chain" or _PATH.match(test.value))
        and not (document.language == "java" and enclosing(test.node, ("assert_statement",)))
    ]


def uses(within: SgNode, document: Document) -> list[Use]:
    """Reads through a value that fail when it is absent."""
    calls = document.grammar.calls if document.language == "ruby" else ()
    found = []
    for node in document.nodes(*document.grammar.members, *_ACCESSES, *calls, "unary_expression", within=within):
        owner = field(node, "object", "operand", "value", "receiver")
        is_unary = node.kind() == "unary_expression"
        is_safe = text_of(node.field("method")) in _SAFE_ON_NIL or (is_unary and not node.text().startswith("*"))
        if owner and not is_safe and not _is_optional(owner):
            found.append(Use(node, _plain(owner).removesuffix("!")))
    walks = document.nodes("for_in_statement", "for_statement", "for_in_clause", "spread_element", within=within)
    for node in walks if document.language != "go" else ():
        is_spread = node.kind() == "spread_element" and (parent := node.parent()) and parent.kind() != "object"
        if walked := parts(node)[0] if is_spread else node.field("right"):
            found.append(Use(walked, _plain(walked)))
    found += [Use(node, _plain(value)) for node, value in _other_uses(within, document)]
    return sorted(found, key=lambda use: offset(use.node))


def handed_on(within: SgNode, document: Document) -> list[Use]:
    """The values given to calls, which may or may not bear an absent one."""
    return [Use(call.node, _plain(given)) for call in document.calls(within=within) for given in call.arguments]


def _other_uses(within: SgNode, document: Document) -> Iterator[tuple[SgNode, SgNode]]:
    """What fails on an absent value without reading a member of it, with that value."""
    for call in document.calls(within=within):
        name = call.name if call.name.endswith("All") else call.callee
        if call.arguments and name in _NEEDS_ARGUMENT and document.language != "go":
            yield call.node, call.arguments[0]
    for node in document.nodes(*_UNPACKS.get(document.language, ()), within=within):
        if node.kind() == "type_assertion_expression":
            value = parts(node)[0]
            is_checked = ", ok " in statement_of(node).text().partition("\n")[0]
            yield from [] if is_checked else [(node, value), (node, value.field("operand") or value)]
        elif node.kind() == "variable_declarator":
            if text_of(node.field("name")).startswith(("{", "[")) and (whole := node.field("value")):
                yield node, whole
        elif node.kind() == "comparison_operator":
            if text_of(node.child(1)) in ("in", "not in", "<", ">", "<=", ">="):
                yield from ((node, side) for side in parts(node)[text_of(node.child(1)).endswith("in") :])
        elif operand := field(node, "condition", "value"):  # Java unboxes, or walks, it
            yield unwrap(operand, document.grammar), unwrap(operand, document.grammar)


def compared_with_null(node: SgNode) -> SgNode | None:
    sides = parts(node) if node.kind() in OPERATIONS else []
    is_equality = node.kind() == "comparison_operator" or "=" in text_of(node.field("operator"))
    return sides[0] if len(sides) == 2 and is_equality and sides[1].text() in _NULLS else None


def _plain(node: SgNode) -> str:
    return node.text()[:200].replace("?.", ".").replace("&.", ".")


def _is_optional(owner: SgNode) -> bool:
    return text_of(owner.next()) in ("?.", "&.")


def _is_stored(node: SgNode, document: Document) -> bool:
    parent = node.parent()
    return parent is not None and parent.kind() in (*document.grammar.assignments, "pair", "keyword_argument")


def _tests_at(node: SgNode, document: Document) -> Iterator[Test]:
    grammar, operator = document.grammar, text_of(node.field("operator"))
    if compared := compared_with_null(node):
        yield Test(node, _plain(compared), "null")
    elif operator == "instanceof":
        yield Test(node, _plain(parts(node)[0]), "truth")
    elif (owner := field(node, "object", "receiver")) and _is_optional(owner):
        yield Test(node, _plain(owner), "chain")
    elif node.kind() in grammar.calls:
        call = Call(node, grammar)
        if call.receiver and call.name in _TESTS_RECEIVER:
            yield Test(node, _plain(call.receiver), "null" if call.name == "nil?" else "truth")
        elif _TESTS_ARGUMENT.match(call.callee) or (
            call.name.startswith("equals") and call.chain[0].startswith(('"', "Boolean"))
        ):
            yield from (Test(node, _plain(argument), "truth") for argument in call.arguments[:2])
    elif document.language not in ("go", "java"):
        if operator == "??" or (operator in ("||", "or") and _is_stored(node, document)):
            operands = parts(node)[:1]  # the other is the fallback, which nothing tests
        elif operator in ("&&", "||", "and", "or", "!", "not") or node.kind() in ("not_operator", "if_clause"):
            operands = parts(node)
        else:
            operands = parts(node)[1:2] if node.kind() == "conditional_expression" else node.field_children("condition")
        yield from (Test(node, _plain(unwrap(operand, grammar)), "truth") for operand in operands)
