from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import is_conditional, leaves_early, statements
from prparty.search.analysis.edits.counterparts import from_removal
from prparty.search.analysis.text.wording import has_identifier, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import assignment
from prparty.syntax.functions import Function
from prparty.syntax.nodes import first_line, identifiers_named, offset, parts, span, text_of

_FORKS = ("if_statement", "try_statement")
_MAY_RAISE = regex(r"fail|err|exc|abort|exit|retry|raise|throw|skip|handle|die|fatal|redirect|reject")
_LEAVES = regex(r"\b(?:raise|return)\b")
_LONGEST_FUNCTION = 400  # lines; each fork reads its function once


def check(code: Code) -> Iterator[Hit]:
    for function in code.functions:
        first, last = span(function.node)
        if last - first <= _LONGEST_FUNCTION and function.node.kind() != "lambda":
            hits = {hit.key: hit for hit in _in_block(function.body, [], function, code)}
            yield from {hit.span: hit for hit in hits.values()}.values()  # names lost together are one fault


def _in_block(block: SgNode | None, later: list[SgNode], function: Function, code: Code) -> Iterator[Hit]:
    """`later` is what runs once the block has ended."""
    inner = statements(block)
    for index, node in enumerate(inner):
        if node.kind() not in (*_FORKS, "with_statement"):
            continue
        following = inner[index + 1 :] + ([] if leaves_early(block) else later)
        ways = _ways(node)
        for name in sorted(_assigned(node, function, code)) if following else ():
            is_used = any(name in statement.text() for statement in following)
            skips = is_used and not all(any(_settles(part, name) for part in way) for way in ways)
            if skips and _is_first_mention(name, node, function) and (hit := _hit(name, node, following, code)):
                yield hit
        for part in dict.fromkeys(part for way in ways for part in way):
            yield from _in_block(part, following, function, code)


def _ways(node: SgNode) -> list[list[SgNode]]:
    """The blocks that run to their end, for each way through the statement."""
    blocks = [(part.kind(), part if part.kind() == "block" else _block_of(part)) for part in parts(node)]
    found = [(kind, block) for kind, block in blocks if block]
    if node.kind() == "if_statement":
        return [[block] for _, block in found] + ([] if found and found[-1][0] == "else_clause" else [[]])
    always = [block for kind, block in found if kind == "finally_clause"]
    success = [block for kind, block in found if kind != "except_clause"]
    return [success] + [[block, *always] for kind, block in found if kind == "except_clause"]


def _block_of(clause: SgNode) -> SgNode | None:
    last = parts(clause)[-1:] if clause.kind().endswith("_clause") else []
    return last[0] if last and last[0].kind() == "block" else None


def _assigned(fork: SgNode, function: Function, code: Code) -> set[str]:
    nodes = code.document.nodes("assignment", within=fork)
    own = (node for node in nodes if (around := code.document.function_around(node)) and around.node == function.node)
    targets = (target for node in own for target in assignment(node).targets)
    return {target.text() for target in targets if target.kind() == "identifier"}


def _settles(block: SgNode, name: str) -> bool:
    """A block that mentions the name may assign it, and one that ends in a fork, or a call named like a failure,
    may leave."""
    last = next(reversed(statements(block)), block)
    action = last.text().partition("(")[0].lower()
    is_call = last.kind() == "expression_statement" and parts(last)[0].kind() in ("call", "await")
    may_raise = is_call and _MAY_RAISE.search(action) and not ("log" in action or "messages" in action)
    may_leave = last.kind() in (*_FORKS, "with_statement") and _LEAVES.search(last.text())
    return bool(
        leaves_early(block)
        or has_identifier(block.text(), name)
        or may_raise
        or may_leave
        or action.startswith("assert")
    )


def _is_first_mention(name: str, node: SgNode, function: Function) -> bool:
    earlier = function.node.find(kind="identifier", regex=f"^{name}$")
    condition = node.field("condition")
    return earlier is not None and offset(earlier) > offset(node) and not has_identifier(text_of(condition), name)


def _hit(name: str, fork: SgNode, following: list[SgNode], code: Code) -> Hit | None:
    statement = next((node for node in following if name in node.text() and _mentions(name, node)), None)
    read = _mentions(name, statement)[0] if statement else None
    if statement is None or read is None or not _is_read(read):
        return None
    place = from_removal(code, name, first_line(read))
    # A later branch may repeat the test, and a chain of `elif` may cover every case.
    may_be_safe = is_conditional(read, statement.parent() or statement, code.grammar) or not _is_plain(statement, read)
    if place is None and (may_be_safe or fork.field("alternative") or not _follows_directly(statement, fork)):
        return None
    if may_be_safe and (condition := fork.field("condition")) and condition.text() in statement.text():
        return None
    path = "when the `try` block raises" if fork.kind() == "try_statement" else "when no branch assigns it"
    return Hit(
        place or read,
        title=f"`{name}` may be read before it is assigned",
        explanation=f"`{name}` has no value {path}, so line {first_line(read)} raises `UnboundLocalError`.",
        fix=f"Give `{name}` a value before line {first_line(fork)}, or leave the function on that path.",
        key=name,
    )


def _mentions(name: str, within: SgNode) -> list[SgNode]:
    return [node for node in identifiers_named(within, name) if not _is_label(node)]


def _is_label(node: SgNode) -> bool:
    parent = node.parent()
    return parent is not None and node in (parent.field("attribute"), parent.field("name"))


def _is_read(node: SgNode) -> bool:
    parent = node.parent() or node
    is_bound = parent.kind().endswith(("pattern", "pattern_list", "_target", "parameters"))
    is_target = parent.kind() in ("assignment", "for_statement") and parent.field("left") == node
    return not (is_bound or is_target or any(f"for {node.text()}" in outer.text() for outer in node.ancestors()[:5]))


def _is_plain(statement: SgNode, read: SgNode) -> bool:
    """Not behind an `and` or an `or`, which may repeat the test."""
    before = statement.text()[: offset(read) - offset(statement)]
    return {"and", "or"}.isdisjoint(identifiers_in(before))


def _follows_directly(statement: SgNode, fork: SgNode) -> bool:
    """No test between the two can leave the function first."""
    between = (node for node in fork.next_all() if offset(node) < offset(statement))
    return statement.parent() == fork.parent() and not any(node.kind() in _FORKS for node in between)


_TRY = "def title(page):\n{}    try:\n        text = load(page)\n    except KeyError:\n        {}\n    return text\n"
_IF = "def title(page):\n{}    if page.draft:\n        text = 'Draft'\n    if page.shown:\n        show(text)\n"

RULE = Rule(
    id="unbound-variable",
    kind="correctness/undefined",
    severity="medium",
    about="""A Python variable is assigned on only some paths, and then read.

    It is reported when the read is certain to follow, or when the change removes the variable's first value.""",
    check=EachSide(check),
    languages={"python"},
    whole_files=True,
    fires=(
        Example("pages.py", _TRY.format("", "log.warning('missing')")),
        Example("pages.py", _IF.format(""), before=_IF.format("    text = ''\n")),
    ),
    near_misses=(
        Example("pages.py", _TRY.format("", "raise_not_found(page)")),
        Example("pages.py", _TRY.format("", "return None")),
        Example("pages.py", _TRY.format("    text = ''\n", "pass")),
        Example("pages.py", _IF.format("")),
    ),
)
