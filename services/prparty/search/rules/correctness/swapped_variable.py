from collections.abc import Iterator

from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.names.swaps import swaps
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, text_of

_CONSTANTS = ("true", "false", "True", "False", "null", "None", "nil")


def check(file: FileChange) -> Iterator[Hit]:
    for start, old, new in file.digest(swaps):
        pairs = [pair for pair in file.shared(edited_scopes) if _holds(pair[1], start)]
        if not pairs:
            continue
        previous, function = pairs[-1]
        is_known = new in identifiers_in(previous.node.text())
        reason = _doubt(old, new, start, function, file.after) if is_known else ""
        if reason := reason or _unread_parameter(old, new, function, file):
            yield Hit(
                start,
                title=f"`{new}` stands where `{old}` seems meant",
                explanation=f"The change puts `{new}` for `{old}`, but {reason}.",
                fix=f"Use `{old}`, or update the code that still expects it.",
            )


def _holds(function: Function, line: int) -> bool:
    return function.span[0] < line <= function.span[1]


def _unread_parameter(old: str, new: str, function: Function, file: FileChange) -> str:
    """The function still takes `old`, and has put a constant in the place of its one use."""
    if new not in _CONSTANTS or all(parameter.name != old for parameter in function.parameters):
        return ""
    names = file.after.document.nodes(*file.after.grammar.identifiers, within=function.body or function.node)
    reads = (node for node in names if node.text() == old and text_of(node.prev()) not in (".", "&."))
    is_read = any(text_of(node.next()) != "=" for node in reads)
    return "" if is_read else f"the function still takes `{old}` and now ignores it"


def _doubt(old: str, new: str, line: int, function: Function, code: Code) -> str:
    names = code.document.nodes(*code.grammar.identifiers, within=function.node)
    left = [node for node in names if node.text() == old]
    put = next((node for node in names if node.text() == new and first_line(node) >= line), None)
    if not left or put is None or not code.is_changed(put) or any(map(code.is_changed, left)):
        return ""
    branch = next((node for node in put.ancestors() if node.kind() in code.grammar.conditionals), None)
    condition = branch.field("condition") if branch and first_line(branch) < line else None
    tested, body = identifiers_in(text_of(condition)), text_of(branch and branch.field("consequence"))
    is_used = f"{new}." in body and old not in identifiers_in(body)
    return f"the branch still tests `{old}`" if old in tested and new not in tested and is_used else ""


_OWNER = "function name(user, owner) {{\n  if (owner) {{\n    return {}.name;\n  }}\n}}\n"

RULE = Rule(
    id="swapped-variable",
    kind="correctness/logic",
    severity="low",
    about="""An edit puts one variable for another, and the code around it still takes or tests the first.

    A rename, and a swap after which the first variable still has a use, are left alone.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "Sort.java",
            "class Sort {\n  Sort(boolean down) {\n    this.down = false;\n  }\n}",
            before="class Sort {\n  Sort(boolean down) {\n    this.down = down;\n  }\n}",
        ),
        Example("name.js", _OWNER.format("user"), before=_OWNER.format("owner")),
    ),
    near_misses=(Example("name.js", _OWNER.format("owner"), before=_OWNER.format("user")),),
)
