import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import Clause, alternatives
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, NAME, added_names, is_newly_used
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.security.guards import (
    brief,
    guards,
    is_entrance,
    is_policy,
    kind_of_approver,
    kind_of_guard,
    refusal,
)
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.lost_guards import is_reworked, lost_guards
from prparty.search.analysis.security.places import place_of, runs_in_browser
from prparty.search.analysis.security.protections import controls_access
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.security.takeover import is_taken_over
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import field, first_line, parts, text_of

_FILTER = regex(r"(?m)^ *before_(?:action|filter) :(\w+)!?(?:, :?(only|except)(?::| =>)([^\n]*))?$")
_LONE_CALL = regex(r"\s*(?:\w+\.)*(\w+)\((.*)\);?")
_QUESTION = regex(r"(?:can|has|is|may)[_A-Z]")
_ACTION = regex(r"\bdef (\w+)\n")
_PRESENCE = regex(r"""^[\w@]+$|==(?:nil|null|undefined|""|0)$|isNone$|^typeof|\.(?:nil|blank|empty|present)\?$""")
_STANDING = regex(
    r"(?i)user|owner|author|member|account|team|org|tenant|role|visib|private|active|disabled|suspend|ban|block|lock"
    r"|expir|revok|verif|token|secret|password|session|scope|id\b"
)
_ROLE = regex(r"(?i)admin|staff|superuser|owner|moderator|manager")
_NEAR = 10  # lines
_MESSAGE = regex(r"""'[^'\n]*'|"[^"\n]*\"""")


class _Decision(NamedTuple):
    node: SgNode
    kind: str
    outcome: str  # what an `if` does; empty for a function's answer
    refusals: list[list[Clause]]  # any one of them refuses


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not any(hunk.old_count for hunk in file.source.hunks):
        return
    if file.language == "ruby":
        yield from _filters_narrowed(file)
    yield from _answers_ignored(file)
    old_ones = [
        old for old in _decisions(file.before) if old.kind != "security/auth" or not file.shared(runs_in_browser)
    ]
    new_ones = {first_line(new.node): new for new in _decisions(file.after, any_refusal=True)} if old_ones else {}
    for old in old_ones[:MAX_REMOVALS]:
        line = file.before.line_map.follow(first_line(old.node))
        for new in (new_ones[near] for near in range(line, line + 6) if near in new_ones):
            if new.outcome == old.outcome and (hit := _compare(file, old, new)):
                if not _is_made_up_for(file, old, new) and not is_intended(file, first_line(new.node)):
                    yield hit
                break


def _is_made_up_for(file: FileChange, old: _Decision, new: _Decision) -> bool:
    """The code around it changed so that the new condition may mean what the old one did. Or it is reported as lost."""
    was, now = place_of(old.node, file.before), place_of(new.node, file.after)
    if was.name != now.name or any(loss.place == now for loss in file.shared(lost_guards)):
        return True
    had, has = (
        sum(guard.place == at for guard in code.shared(guards)) for code, at in ((file.before, was), (file.after, now))
    )
    return has > had or is_reworked(file, was, now) or is_taken_over(file, now)


def _answers_ignored(file: FileChange) -> Iterator[Hit]:
    """A call that refused gives way to one that only answers. In Ruby, that may be the method's result."""
    for line, old, new in small_edits(file) if file.language != "ruby" else ():
        was, now = _LONE_CALL.fullmatch(old), _LONE_CALL.fullmatch(new)
        if not (was and now) or was[2] != now[2] or _QUESTION.match(was[1]):
            continue
        if _QUESTION.match(now[1]) and controls_access(now[1]):
            calls = (call.node for call in file.after.calls_to(now[1]) if first_line(call.node) == line)
            if any((node.parent() or node).kind() == "expression_statement" for node in calls):
                yield Hit(
                    line,
                    title=f"The answer of `{now[1]}` is ignored",
                    explanation=f"It takes the place of `{was[1]}`, but only says yes or no. Nobody is refused now.",
                    fix=f"Call `{was[1]}` again, or refuse when the answer is no.",
                )


def _filters_narrowed(file: FileChange) -> Iterator[Hit]:
    """A Rails filter that no longer runs for an action which stays."""
    for line, old, new in small_edits(file):
        had = {match[1]: match for match in _FILTER.finditer(old)}
        for match in _FILTER.finditer(new):
            was = had.get(match[1])
            if was is None or not controls_access(match[1]):
                continue
            actions = (name for name in _ACTION.findall(file.source.before) if f"def {name}\n" in file.source.after)
            freed = [name for name in actions if _covers(was, name) and not _covers(match, name)]
            freed = [name for name in freed if not is_entrance(name)]
            if freed and file.added_text.count(freed[0]) <= match[0].count(freed[0]) and not is_intended(file, line):
                yield Hit(
                    line + new.count("\n", 0, match.start()),
                    title=f"`{match[1]}` no longer runs for `{freed[0]}`",
                    explanation=f"Callers whom it turned away now reach `{freed[0]}`.",
                    fix=f"Run it for `{freed[0]}` again, unless that action is meant to be open.",
                )


def _covers(declaration: re.Match[str], action: str) -> bool:
    return declaration[2] is None or (action in NAME.findall(declaration[3])) == (declaration[2] == "only")


def _decisions(code: Code, *, any_refusal: bool = False) -> list[_Decision]:
    """The changed conditions that refuse a caller, and the changed answers of functions that approve one."""
    kinds = {guard.node: guard.kind for guard in code.shared(guards)}
    found = []
    for node in code.nodes(*code.grammar.conditionals) if any_refusal else kinds:
        if (refused := refusal(node)) and code.is_changed(refused[0]):
            outcome = "".join(_MESSAGE.sub("", text_of(field(node, "consequence", "body"))).split())
            ways = alternatives(refused[0], code.grammar, holds=refused[1])
            found.append(_Decision(refused[0], kinds.get(node, ""), outcome, ways))
    for function in code.functions:
        last = parts(function.body)[-1:]
        last = parts(last[0])[-1:] if last and last[0].kind() == "statement_list" else last
        if last and code.is_changed(last[0]) and (kind := kind_of_approver(function.name)):
            answer = last[0]
            while answer.kind() in (*code.grammar.returns, "expression_list") and parts(answer):
                answer = parts(answer)[0]
            found.append(_Decision(answer, kind, "", alternatives(answer, code.grammar, holds=False)))
    return found


def _compare(file: FileChange, old: _Decision, new: _Decision) -> Hit | None:
    was, now = ([{(clause.text, clause.holds) for clause in way} for way in side.refusals] for side in (old, new))
    was_tests, now_tests = set().union(*was), set().union(*now)
    if {text for text, _ in was_tests} == {text for text, _ in now_tests} and was_tests != now_tests:
        # Taking the `not` off a permission test lets the wrong people in; putting it on is the repair.
        flipped = [c for way in new.refusals for c in way if (c.text, c.holds) not in was_tests and c.holds]
        if flipped and old.outcome and len(was) == len(now) and _grants(flipped[0]):
            return Hit(
                new.node,
                title=f"The check on {brief(flipped[0].node)} is inverted",
                explanation="It now refuses those whom it admitted, and admits those whom it refused.",
                fix=f"Restore the condition {quoted(old.node)}.",
                kind=old.kind,
            )
    elif was_tests == now_tests and len(now) < len(was) and not _are_alternatives(now_tests):
        return Hit(
            new.node,
            title=f"The check {brief(new.node)} now refuses only when every test fails",
            explanation="Each test was enough to refuse. Passing any one of them now lets a caller through.",
            fix=f"Restore the condition {quoted(old.node)}.",
            kind=old.kind,
        )
    elif all(way in was for way in now):
        dropped = (way[0] for way, tests in zip(old.refusals, was, strict=True) if tests not in now)
        if clause := next((clause for clause in dropped if _is_gone(file, clause) and _protects(old, clause)), None):
            return Hit(
                new.node,
                title=f"The check no longer tests {brief(clause.node)}",
                explanation=f"What failed only {quoted(clause.node)} was refused, and now passes.",
                fix=f"Restore the test of {quoted(clause.node)}.",
                kind=old.kind,
            )
    return None


def _are_alternatives(tests: set[tuple[str, bool]]) -> bool:
    """`role != a or role != b` demands every role at once, so joining them with `and` is the repair."""
    subjects = [text.partition("==")[0] for text, holds in tests if "==" in text and not holds]
    return len(set(subjects)) < len(subjects) or all(_ROLE.search(text) for text, _ in tests)


def _protects(decision: _Decision, clause: Clause) -> bool:
    """A test of a thing's state, such as `archived`, is the product's policy even inside a permission check."""
    text = clause.node.text()
    return decision.kind != "security/auth" or bool(kind_of_guard(text) or _STANDING.search(text))


def _grants(clause: Clause) -> bool:
    """Being true is a reason to let someone in. The repair of an inverted test looks the same but for that."""
    return "==" in clause.text or any(map(controls_access, NAME.findall(clause.node.text())))


def _has_new_source(file: FileChange, clause: Clause) -> bool:
    """What it tested now comes from another call, which may make the test itself."""
    subjects, line = set(NAME.findall(clause.node.text())), file.before.line_map.follow(first_line(clause.node))
    return any(
        "(" in value.text() and value.text() not in file.removed_text
        for node, targets, values in file.after.assignments
        if abs(first_line(node) - line) <= _NEAR and file.after.is_changed(node)
        if not subjects.isdisjoint(NAME.findall(" ".join(map(text_of, targets))))
        for value in values
    )


def _is_gone(file: FileChange, clause: Clause) -> bool:
    text = clause.node.text()
    if _PRESENCE.search(clause.text) or is_policy(text) or _has_new_source(file, clause):
        return False
    telling = [name for name in NAME.findall(text) if kind_of_guard(name)]
    has_moved = telling and (all(file.shared(added_names)[name] for name in telling) or is_newly_used(file, *telling))
    return not has_moved and file.source.after.count(text) < file.source.before.count(text)


_NOTES = "class Notes\n  before_action :require_login, only: [{}]\n  def edit\n  end\nend"

RULE = Rule(
    id="guard-weakened",
    kind="security/auth",
    severity="medium",
    about="""A security check is inverted, loses one of its tests, has its answer ignored, or skips an action.

    It compares the old and new form of a condition that refuses a caller, and of the answer of a function such as
    `is_safe_redirect` or `canEdit`. A condition that was rewritten with other tests is left alone.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-863",),
    fires=(
        Example("notes.rb", _NOTES.format(":new"), before=_NOTES.format(":new, :edit")),
        Example(
            "edit.ts",
            "function save(user) {\n  if (user.canEdit()) throw new Forbidden();\n}",
            before="function save(user) {\n  if (!user.canEdit()) throw new Forbidden();\n}",
        ),
        Example(
            "links.py",
            "def is_local_url(url):\n    return url.startswith('/')",
            before="def is_local_url(url):\n    return url.startswith('/') and not url.startswith('//')",
        ),
    ),
    near_misses=(
        Example("notes.rb", _NOTES.format(":edit"), before=_NOTES.format(":new, :edit")),
        Example(
            "edit.ts",
            "function save(user) {\n  if (!(user.active && user.canEdit())) throw new Forbidden();\n}",
            before="function save(user) {\n  if (!user.active || !user.canEdit()) throw new Forbidden();\n}",
        ),
    ),
)
