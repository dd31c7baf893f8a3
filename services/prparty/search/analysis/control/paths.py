"""How control moves through a function: which statements leave it, and which run one after the other."""

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.syntax.grammars import Grammar
from prparty.syntax.nodes import contains, parts

BLOCKS = ("block", "statement_block", "statement_list", "body_statement", "then", "block_body", "constructor_body")
_BRANCHES = (
    *("if_statement", "ternary_expression", "conditional_expression", "if", "unless", "conditional", "case"),
    *("switch_body", "switch_block", "expression_switch_statement", "type_switch_statement", "select_statement"),
)
_HANDLERS = ("catch_clause", "except_clause", "rescue")
_LEAVES = regex(
    r"(?:return|throw|raise|continue|break|goto)\b|next(?:$| if| unless)"
    r"|(?:panic|abort|redirect|notFound|exit|[\w.]*\.(?:[Ee]xit|Fatal\w*|Panic\w*|throw))\("
)


def statements(block: SgNode | None) -> list[SgNode]:
    """Those of a block; anything else is its own single statement."""
    if block is None:
        return []
    if block.kind() not in BLOCKS:
        return [block]
    inner = parts(block)
    return parts(inner[0]) if len(inner) == 1 and inner[0].kind() == "statement_list" else inner


def statement_of(node: SgNode) -> SgNode:
    while (
        (parent := node.parent()) and parent.kind() not in (*BLOCKS, "class_body", "interface_body") and parent.parent()
    ):
        node = parent
    return node


def leaves_early(block: SgNode | None) -> bool:
    """Whether the block ends by returning, throwing or jumping."""
    inner = statements(block)
    return bool(inner) and _LEAVES.match(inner[-1].text()) is not None


def runs_after(first: SgNode, second: SgNode) -> bool:
    """Whether one run of a function can reach `second` once it has done `first`."""
    for ancestor in first.ancestors():
        if contains(ancestor, second):
            return ancestor.kind() not in _BRANCHES and not any(
                around.kind() in _HANDLERS and not contains(around, first) for around in second.ancestors()
            )
        if ancestor.kind() in BLOCKS and leaves_early(ancestor):
            return False
    return False


def is_conditional(node: SgNode, within: SgNode, grammar: Grammar) -> bool:
    """Whether a branch or an error handler stands between `within` and the node."""
    for ancestor in node.ancestors():
        is_branch = ancestor.kind() in grammar.conditionals + grammar.catches
        # A Python block has the same extent as its only statement.
        fills_it = is_branch and ancestor.parent() == within
        if contains(ancestor, within) and not fills_it:
            break
        if is_branch:
            heading = [part for name in ("condition", "initializer") if (part := ancestor.field(name))]
            if not any(contains(part, node) for part in heading):
                return True
    return False
