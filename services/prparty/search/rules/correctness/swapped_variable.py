from collections.abc import Iterator

from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, span, text_of


def check(file: FileChange) -> Iterator[Hit]:
    for start, old_text, new_text in small_edits(file):
        swap = _swap(old_text, new_text)
        pairs = [pair for pair in file.shared(edited_scopes) if _holds(pair[1], start)] if swap else []
        if swap is None or not pairs:
            continue
        (old, new), (previous, function) = swap, pairs[-1]
        if new in identifiers_in(previous.node.text()) and (reason := _doubt(old, new, start, function, file.after)):
            yield Hit(
                (start, start + new_text.count("\n")),
                title=f"`{new}` stands where `{old}` seems meant",
                explanation=f"The change puts `{new}` for `{old}`, but {reason}.",
                fix=f"Use `{old}`, or update the code that still prepares it.",
            )


def _holds(function: Function, line: int) -> bool:
    return function.span[0] < line <= function.span[1]


def _swap(old_text: str, new_text: str) -> tuple[str, str] | None:
    """The two names, when the edit does nothing but put one for the other."""
    pairs = zip(IDENTIFIER.findall(old_text), IDENTIFIER.findall(new_text), strict=False)
    changed = {pair for pair in pairs if pair[0] != pair[1]}
    is_alike = len(changed) == 1 and IDENTIFIER.sub("_", old_text) == IDENTIFIER.sub("_", new_text)
    return changed.pop() if is_alike else None


def _doubt(old: str, new: str, line: int, function: Function, code: Code) -> str:
    names = code.document.nodes(*code.grammar.identifiers, within=function.node)
    left = [node for node in names if node.text() == old]
    put = next((node for node in names if node.text() == new and first_line(node) >= line), None)
    if not left or put is None or not code.is_changed(put) or any(map(code.is_changed, left)):
        return ""
    holder = left[0].parent()
    if len(left) == 1 and holder and holder.kind() in code.grammar.assignments and span(holder)[1] < line:
        return f"`{old}` is still worked out and now nothing reads it" if holder.text().startswith(old) else ""
    branch = next((node for node in put.ancestors() if node.kind() in code.grammar.conditionals), None)
    condition = branch.field("condition") if branch and first_line(branch) < line else None
    tested, body = identifiers_in(text_of(condition)), text_of(branch and branch.field("consequence"))
    is_used = f"{new}." in body and old not in identifiers_in(body)
    return f"the branch still tests `{old}`" if old in tested and new not in tested and is_used else ""


_TOTAL = "def total(price):\n    rounded = round(price)\n{}    return charge({})\n"
_OWNER = "function name(user, owner) {{\n  if (owner) {{\n    return {}.name;\n  }}\n}}\n"

RULE = Rule(
    id="swapped-variable",
    kind="correctness/logic",
    severity="low",
    about="""An edit puts one variable for another, and the code around it still prepares or tests the first.

    A rename, and a swap after which the first variable still has a use, are left alone.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example("bill.py", _TOTAL.format("", "price"), before=_TOTAL.format("", "rounded")),
        Example("name.js", _OWNER.format("user"), before=_OWNER.format("owner")),
    ),
    near_misses=(
        Example("name.js", _OWNER.format("owner"), before=_OWNER.format("user")),
        Example(
            "bill.py",
            _TOTAL.format("    show(rounded)\n", "price"),
            before=_TOTAL.format("    show(rounded)\n", "rounded"),
        ),
    ),
)
