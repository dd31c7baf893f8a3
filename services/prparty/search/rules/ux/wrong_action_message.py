from collections.abc import Iterator

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt, opposite_action
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE

_SENTENCE = regex(r"[\w…]{1,30} .{1,120}")
_REPORTS_OUTCOME = regex(
    r"(?i)success|fail|unable to|could ?n[o']t|error (?:while|when|\w+ing)|has been|\bwas \w+ed\b|\w+ed[.!]?$"
)


def check(code: Code) -> Iterator[Hit]:
    used: dict[Span, str] = {}
    for node in filter(code.is_changed, code.nodes(*code.grammar.strings)):
        message = string_value(node, code.grammar, "…") or ""
        if not _SENTENCE.fullmatch(message) or not _REPORTS_OUTCOME.search(message):
            continue
        if (parent := node.parent()) and parent.kind() == "expression_statement":
            continue  # a docstring
        function = code.document.function_around(node, named=True)
        if not function or not opposite_action(function.name, message, ""):
            continue
        if function.span not in used:
            used[function.span] = _names_used(function, code)
        word = opposite_action(function.name, message, used[function.span])
        # A removal can fail while updating something else.
        if word and ("success" in message.lower() or not word.startswith(("updat", "sav"))):
            yield Hit(
                node,
                title=f'A message in `{function.name}` says "{word}"',
                explanation=f'"{excerpt(message, 80)}" reports something that `{function.name}` doesn\'t do, so its '
                "reader is misled about what happened.",
                fix="Name the action that really ran.",
            )


def _names_used(function: Function, code: Code) -> str:
    kinds = (*code.grammar.identifiers, "property_identifier", "field_identifier")
    return " ".join({node.text() for node in code.document.nodes(*kinds, within=function.node)})


RULE = Rule(
    id="wrong-action-message",
    kind="ux/copy",
    severity="low",
    about="""A success or failure message names the opposite of what its function does.

    It was copied from a sibling. The rule is silent when the function also does what the message says.""",
    check=EachSide(check),
    languages=CODE,
    fires=(Example("tags.js", "function deleteTag(id) {\n  api.del(id);\n  toast('Tag created successfully');\n}"),),
    near_misses=(
        Example("tags.js", "function deleteTag(id) {\n  updateList(id);\n  toast('The list was updated');\n}"),
    ),
)
