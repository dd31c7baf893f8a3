from collections.abc import Iterator

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import CHOICES
from prparty.search.analysis.text.wording import excerpt, opposite_action, stems_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

_SENTENCE = regex(r"[\w…]{1,30} .{1,120}")
_SUCCESS = regex(r"(?i)\b(\w+ed) success|successfully (\w+ed)\b")
_FAILURE = regex(r"(?i)(?:failed to|unable to|could ?n[o']t|error(?: while| when)?) (\w+) (?:the |an? )?(\w+)")
_DONE = regex(r"(?:\w+ ){1,4}(\w+ed)[.!]?$")
_SETS_UP = regex(r"(?i)(?:create|add)\w*(?:store|slice|router|routes|handlers?|listeners?|actions|columns|menu|app)$")
_LONGEST = 50  # lines
_ANNOUNCES = regex(r"(?i)success|notice|toast(?!\.(?:err|warn))")


def check(code: Code) -> Iterator[Hit]:
    used: dict[Span, str] = {}
    for node in filter(code.is_changed, code.nodes(*code.grammar.strings)):
        message = string_value(node, code.grammar, "…") or ""
        if not _SENTENCE.fullmatch(message) or not any(each.search(message) for each in (_SUCCESS, _FAILURE, _DONE)):
            continue
        if (parent := node.parent()) and parent.kind() in ("expression_statement", *CHOICES):
            continue  # a docstring, or one side of a toggle
        function = code.document.function_around(node, named=True)
        if not function or _sets_up(function) or not opposite_action(function.name, message, ""):
            continue
        if function.span not in used:
            used[function.span] = _names_used(function, code)
        word = opposite_action(function.name, message, used[function.span])
        if word and word == _reported_action(message, function, code.document.lines[first_line(node) - 1]).lower():
            yield Hit(
                node,
                title=f'A message in `{function.name}` says "{word}"',
                explanation=f'"{excerpt(message, 80)}" reports something that `{function.name}` doesn\'t do, so its '
                "reader is misled about what happened.",
                fix="Name the action that really ran.",
            )


def _sets_up(function: Function) -> bool:
    """Its callbacks then do other things than it does."""
    return bool(_SETS_UP.match(function.name)) or function.span[1] - function.span[0] > _LONGEST


def _reported_action(message: str, function: Function, line: str) -> str:
    """The verb, if the message reports the function's own outcome, and not a step of it or a reason to refuse."""
    if success := _SUCCESS.search(message):
        return success[1] or success[2]
    if failure := _FAILURE.search(message):
        # A removal can fail while it updates the same thing.
        is_own = stems_in(failure[2]) & stems_in(function.name) and not failure[1].startswith(("updat", "sav"))
        return failure[1] if is_own else ""
    done = _DONE.match(message)
    return done[1] if done and _ANNOUNCES.search(line) else ""


def _names_used(function: Function, code: Code) -> str:
    kinds = (*code.grammar.identifiers, "property_identifier", "field_identifier")
    names = {node.text() for node in code.document.nodes(*kinds, within=function.node)}
    return " ".join([*names, *(["delete"] if "DELETE" in function.node.text() else [])])


RULE = Rule(
    id="wrong-action-message",
    kind="ux/copy",
    severity="low",
    about="""A success or failure message names the opposite of what its function does.

    It was copied from a sibling. The rule is silent when the function also does what the message says.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("tags.js", "function deleteTag(id) {\n  if (!api.del(id)) throw Error('Failed to create the tag');\n}"),
        Example("tags.js", "function deleteTag(id) {\n  api.del(id);\n  toast('Tag created successfully');\n}"),
    ),
    near_misses=(
        Example("tags.js", "function lockTag(on) {\n  toast(on ? 'Tag locked' : 'Tag unlocked');\n}"),
        Example("tags.py", "def add_options(parser):\n    parser.option('--dry', help='List what would be deleted.')"),
        Example("tags.js", "function deleteTag(id) {\n  if (!open(id)) throw Error('Failed to create a session');\n}"),
        Example("tags.js", "function deleteTag(id) {\n  updateList(id);\n  toast('The list was updated');\n}"),
    ),
)
