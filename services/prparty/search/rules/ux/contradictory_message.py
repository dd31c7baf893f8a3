import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt, stems_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, first_line, offset, text_of

_COMPARISON = regex(r"^\(?(not |!)?\(?([\w.()\[\]'\"]{1,80}) ([<>])=? ([\w.()\[\]'\"]{1,80}?)\)*$")
_DEMAND = regex(
    r"(?i)^(.{0,80}?)\b(?:(must|should|has to|needs to)( not)?|cannot|can't|may not) (?:be |have |contain )?(no )?"
    r"(?:(greater|larger|higher|longer|later|more|after|above|at least|exceed)"
    r"|less|lower|smaller|shorter|earlier|fewer|before|below|at most)\b"
    r"(?: than)?(?: or equal to)?(?: (\d+)\b(?![.,]\d))?"
)
_LIMIT = regex(r"(?:^|[._])(?i:min|max)|[a-z](?:Min|Max)|(?i:limit|threshold)")
_UNIT = regex(r"(?i) ?(?:%|sec|min|hour|day|week|month|year|[kmg]i?b|dollar|euro)")


def check(code: Code) -> Iterator[Hit]:
    for phrase_node in code.nodes(*code.grammar.strings):
        message = string_value(phrase_node, code.grammar, "…") or ""
        demand = _DEMAND.match(message)
        guard = enclosing(phrase_node, ("if_statement", "elif_clause", "if", "if_modifier")) if demand else None
        if not demand or not guard:
            continue
        otherwise = guard.field("alternative")
        condition = text_of(guard.field("condition"))
        comparison = _COMPARISON.match(condition.rpartition(" and ")[2].rpartition(" && ")[2])
        if not comparison or (otherwise and offset(otherwise) <= offset(phrase_node)):
            continue
        if first_line(phrase_node) - first_line(guard) <= 4 and _contradicts(demand, comparison):
            yield Hit(
                phrase_node,
                title="The message asks for something other than the check does",
                explanation=f'It appears when `{excerpt(condition, 80)}`, yet says "{excerpt(message, 90)}". '
                "Someone who follows it is refused again.",
                fix="Make the message and the condition agree.",
            )


def _contradicts(demand: re.Match[str], comparison: re.Match[str]) -> bool:
    subject, must, negated, no, more, number = demand.groups()
    inverted, left, operator, right = comparison.groups()
    is_same_unit = number and not _UNIT.match(demand.string, demand.end())
    if is_same_unit and right.isdecimal() and 1 < int(right) < 100 and abs(int(number) - int(right)) > 1:
        return True
    about_left, about_right = (len(stems_in(subject) & stems_in(side)) for side in (left, right))
    if _LIMIT.search(right) and not _LIMIT.search(left):
        about_left, about_right = 1, 0  # a limit is often named after what it limits
    if about_left == about_right and not right.isdecimal():
        return False
    wants_more = bool(more) ^ (not must or bool(negated or no))
    refuses_less = (operator == "<") ^ bool(inverted) ^ (about_right > about_left)
    return wants_more != refuses_less


RULE = Rule(
    id="contradictory-message",
    kind="ux/copy",
    severity="low",
    about="""An error message gives the opposite direction, or another limit, than the check that shows it.

    The user does as told and is refused again. The rule reads simple comparisons only.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("must", "should", "cannot", "can't", "may not", "has to", "needs to"),
    fires=(
        Example("trip.py", 'if trip.end < trip.start:\n    raise Invalid("The end must be before the start")'),
        Example("join.js", 'if (password.length < 12) fail("Passwords must be at least 8 characters");'),
    ),
    near_misses=(
        Example("join.js", 'if (n < minAge) fail("The age must be at least " + minAge);'),
        Example("join.js", 'if (seconds < 60) fail("The pause must be at least 1 minute");'),
        Example("trip.py", 'if trip.start > trip.end:\n    raise Invalid("The end must be after the start")'),
        Example("join.js", 'if (name.length > 30) fail("Names cannot be longer than 30 characters");'),
    ),
)
