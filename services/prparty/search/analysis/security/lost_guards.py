"""The guards that a change takes away from code which stays, with nothing in their place."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import alternatives
from prparty.search.analysis.control.paths import is_conditional
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, NAME, added_names, is_newly_used, removed_names
from prparty.search.analysis.edits.counterparts import hunk_at
from prparty.search.analysis.edits.removals import SYNTAX
from prparty.search.analysis.security.guards import (
    Guard,
    answers_forbidden,
    guards,
    guards_of_file,
    is_denial,
    is_entrance,
    kind_of_guard,
    refusal,
)
from prparty.search.analysis.security.places import ROUTE_MARK, ROUTE_VERBS, Place, places, runs_in_browser, successor
from prparty.search.analysis.security.protections import controls_access, may_admit, sounds_protective
from prparty.search.analysis.security.takeover import gained_names, is_taken_over, text_at
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import as_call
from prparty.syntax.functions import DECORATORS, decorators_of
from prparty.syntax.languages import JAVASCRIPT, is_test_path
from prparty.syntax.nodes import contains, enclosing, field, first_line, parts, span, text_of

_HOOKS = ("dispatch", "test_func", "get_queryset", "initial", "canActivate", "preHandle")
_ONLY_SIGN_IN = regex(
    r"(?i)login|logged|signed|authenticat|current_?(?:active_?)?user|^(?:\w*(?:require|ensure)\w*)?auth\b"
)
_DEMANDS = regex(r"@\w*(?:sudo|superuser|admin|moderator|premium|verified)")
_HIGH_RANK = regex(r"(?i)admin|super|staff|owner|moderat|manage|write|edit|delete")
_WRAPS = regex(
    r"(?:\.(?:[uU]se|With)\(|Depends\(|Security\(|_action :|_filter :|include "
    r"|(?:permission_classes|decorators) = .)([\w.]+)"
)
# What a handler's heading can gain without being any safer for it.
NO_PROTECTION = regex(
    r"(?i)cache|log(?!_?in|ged)|trac|tim(?:e|ing)|limit|thrott|compress|gzip|pars|valid|schema|exempt|AllowAny|^Public$"
    r"|not_required|^require_(?:GET|POST|http)|atomic|transaction|deprecat|^(?:set|load)_"
    r"|^Api|Operation|Respons|HttpCode|upload|multer|^(?:single|array|any|Header|UseInterceptors|UsePipes)$"
)
_CALLER = regex(r"\b(?:req|request|ctx|c|g|locals)\.(?:user|session|auth|principal)\b|\bcurrent_?[uU]ser\b")
_UNPACKS = regex(r"\.extract(?:all|AllTo)?\((?![^\n]{0,200}filter=)")
_CALLERS = regex(r"login|staff|admin|superuser|owner|perm\w*")
_REGISTERS = regex(rf"(?i)(?:^|[\s.])(?:{'|'.join(ROUTE_VERBS)}|handle|handlefunc)\(")
_CALLED = regex(r"\b(\w+)\(")
_DEFINED = regex(r"\b(?:def|function|func(?: \([^()]*\))?) (\w+)")
_ACCESSOR = regex(r"(?:get|set|is|has)(?![a-z]|_?[sS]tatus)|(?:keys|values|items)$")
_REFUSES = regex(r"\b(?:raise|throws?|assert|return|40[13])\b")
_BRANCH = regex(r"(?m)^\W*(?:if|unless|elif|else if|switch|case)\b")
_CHOICES = ("if_statement", "if", "case", "switch_block", "switch_body", "expression_switch_statement")
_SHORT_ANSWER = 20  # characters; `return false` says nothing about which test it answers
_MOST_OTHER_LINES = 5
_MANY_USES = 5
_MOST_NEW_NAMES = 3  # with more, a function has been rewritten
_SHARE_KEPT = 0.5  # of a statement's names, for it to count as the same statement


class Loss(NamedTuple):
    guard: Guard
    place: Place  # on the new side
    is_plain: bool  # nothing at all came in, so nothing unseen can have taken over


def lost_guards(file: FileChange) -> list[Loss]:
    """For `file.shared`."""
    if file.is_deleted or not any(hunk.old_count for hunk in file.source.hunks):
        return []
    removed = [guard for guard in file.before.shared(guards) if file.before.is_changed(guard.test)]
    removed = [guard for guard in removed if not _had_no_use(file, guard) and not _is_retired(file, guard)]
    return [loss for guard in removed[:MAX_REMOVALS] if not _only_tidied(file, guard) for loss in _loss(file, guard)]


def _is_retired(file: FileChange, guard: Guard) -> bool:
    """The function that made the check is deleted with its many calls, so the product has dropped that rule."""
    call = None if guard.is_mark else as_call(guard.test, file.before.grammar)
    return call is not None and call.name in file.change.shared(_retired_functions)


def _only_tidied(file: FileChange, guard: Guard) -> bool:
    """It is named as a check, but the change shows a body that only reads and sets values."""
    call = as_call(guard.test, file.before.grammar) if guard.node == guard.test and not guard.is_mark else None
    if call is None:
        return False
    holders = [
        other.before.document for other in file.change.files.values() if call.name in other.shared(removed_names)
    ]
    found = [(document, node) for document in holders for node in document.definitions.get(call.name, ())]
    names = [inner.name for document, node in found for inner in document.calls(within=node)]
    can_refuse = any(_REFUSES.search(node.text()) or answers_forbidden(node.text()) for _, node in found)
    return any(name.startswith("set") for name in names) and all(map(_ACCESSOR.match, names)) and not can_refuse


def _retired_functions(change: WholeChange) -> set[str]:
    files = [file for path, file in change.files.items() if not is_test_path(path)]
    uses = Counter(name for file in files for name in _CALLED.findall(file.removed_text))
    gone = {name for file in files for name in _DEFINED.findall(file.removed_text) if uses[name] > _MANY_USES}
    return gone.difference(*(file.shared(added_names) for file in files))


def _had_no_use(file: FileChange, guard: Guard) -> bool:
    """It kept nobody from anything that stays."""
    if guard.kind != "security/auth":
        return guard.kind in ("security/ssrf", "security/path_traversal") and file.shared(runs_in_browser)
    if _was_undefined(file, guard) or file.shared(runs_in_browser) or "\nimport android" in file.source.before:
        return True
    if not guard.is_gate:  # a rate limit, which matters where something can be guessed or made
        return guard.place.name.startswith("GET ")
    actions = NAME.findall(text_of(guard.node.parent()).partition("only")[2]) if guard.is_selective else []
    if actions and all(f"def {action}" not in file.source.after for action in actions if len(action) > 1):
        return any(f"def {action}" in file.removed_text for action in actions)
    return guard.is_mark and is_entrance(guard.place.name)


def _was_undefined(file: FileChange, guard: Guard) -> bool:
    """Middleware that a module neither imports nor defines could only crash it."""
    name, text = guard.test.text(), file.source.before
    is_module = file.language in JAVASCRIPT and ("require(" in text or "import " in text)
    return (
        is_module and guard.is_mark and name.isidentifier() and text.count(name) == file.removed_text.count(name) == 1
    )


def _loss(file: FileChange, guard: Guard) -> Iterator[Loss]:
    place = successor(guard.place, file.before)
    if place is None:
        owner = _class_that_lost_hook(file, guard.place)
        if owner and not is_taken_over(file, owner):
            yield Loss(guard, owner, is_plain=False)
        return
    had, has = (
        [other for other in code.shared(guards_of_file) if other.place == at and (other.is_gate or not guard.is_gate)]
        for code, at in ((file.before, guard.place), (file.after, place))
    )
    if not guard.is_mark and _kinds_of_caller(had) == _kinds_of_caller(has) != set():
        had, has = ([other for other in side if not other.is_mark] for side in (had, has))
    if len(has) >= len(had) or _plain(guard.test) in (_plain(other.test) for other in has):
        return
    if not {_plain(other.test) for other in has} <= {_plain(other.test) for other in had}:
        return  # merged into another
    if any(_takes_over_branch(file, guard, other, has) for other in had):
        return
    if (
        guard.is_mark
        and has
        and _CALLER.search(text_at(file.after, place))
        and not _CALLER.search(text_at(file.before, guard.place))
    ):
        return  # the caller is still known, and the handler now decides for itself
    is_lost = _mark_is_lost if guard.is_mark else _check_is_lost
    if not is_lost(file, guard, place) or _is_redundant(file, guard, place):
        return
    if not is_taken_over(file, place, by_gate=guard.is_mark and guard.is_gate):
        is_sure = guard.node == guard.test or is_denial(guard.node)
        yield Loss(guard, place, is_plain=guard.is_mark or (is_sure and not gained_names(file, guard.place, place)))


def _takes_over_branch(file: FileChange, lost: Guard, other: Guard, kept: list[Guard]) -> bool:
    """Each branch had its own gate. The choice between them is gone, so the one that stays now stops every caller."""
    choice = next((node for node in lost.node.ancestors() if contains(node, other.node)), None)
    if choice is None or not other.is_gate or choice in (lost.node, other.node) or choice.kind() not in _CHOICES:
        return False
    if _HIGH_RANK.search(lost.test.text()) or _ONLY_SIGN_IN.search(_plain(other.test)):
        return False  # the one that stays asks for less
    survivors = [each for each in kept if _plain(each.test) == _plain(other.test)]
    return any(not is_conditional(each.node, each.place.node, file.after.grammar) for each in survivors)


def _kinds_of_caller(found: list[Guard]) -> set[str]:
    """Whom the decorators admit. One that is swapped for another of the same kind takes over no test in the body."""
    return {kind for guard in found if guard.is_mark for kind in _CALLERS.findall(guard.test.text().lower())}


def _plain(node: SgNode) -> str:
    return " ".join(NAME.findall(node.text()[:600]))


def _class_that_lost_hook(file: FileChange, old: Place) -> Place | None:
    """The class that stays, when a method which its framework calls is gone."""
    owner, _, name = old.name.rpartition(".")
    is_hook = file.language != "go" and (name in _HOOKS or (controls_access(name) and _overrides(old, name)))
    was, now = (code.shared(places).get(owner, []) for code in (file.before, file.after))
    if not (owner and is_hook and len(was) == len(now) == 1) or old.name in file.after.shared(places):
        return None
    is_called = any(f".{name}(" in line and "super" not in line and "(self" not in line for _, line in file.removed)
    is_rebased = text_of(was[0].node.field("superclasses")) != text_of(now[0].node.field("superclasses"))
    is_replaced = any(map(sounds_protective, gained_names(file, was[0], now[0])))
    return None if is_called or is_rebased or is_replaced else now[0]


def _overrides(method: Place, name: str) -> bool:
    """A method that nothing overrides and nothing calls was dead code."""
    text = method.node.text()
    return "super" in text or "@Override" in text or f".{name}(self" in text or name.startswith(("has_", "check_", "_"))


def _mark_is_lost(file: FileChange, guard: Guard, place: Place) -> bool:
    """Only another wrapper or a check of the caller can be the new form of a decorator or middleware."""
    if (_is_handler(guard.place) and not _is_handler(place)) or _is_still_supplied(guard, place):
        return False
    old_text, new_text = text_at(file.before, guard.place), text_at(file.after, place)
    if not place.name:
        old_text, new_text = _hunk_texts(file, guard.test)
    gained = identifiers_in(new_text) - identifiers_in(old_text)
    if any(map(may_admit, gained)) or _gains_denial(file, guard.place, place):
        return False
    wrappers = _wrappers(file, guard, place) & gained
    is_on_router = not place.name or (
        guard.place.node.kind() in file.before.grammar.functions
        and guard.node.kind() not in DECORATORS
        and file.language != "python"
    )
    return all(map(NO_PROTECTION.search, wrappers)) and (not is_on_router or _still_serves(file, guard))


def _is_still_supplied(guard: Guard, place: Place) -> bool:
    """The parameter that a dependency filled stays, so its new type must bring it."""
    parameter = enclosing(guard.node, ("default_parameter", "typed_default_parameter", "typed_parameter"))
    names = (NAME.findall(other.text())[:1] for other in parts(place.node.field("parameters")))
    return parameter is not None and NAME.findall(parameter.text())[:1] in names


def _is_handler(place: Place) -> bool:
    return any(ROUTE_MARK.match(mark.text()) for mark in decorators_of(place.node))


def _wrappers(file: FileChange, guard: Guard, place: Place) -> set[str]:
    """The names of all that now stands where a guard can."""
    grammar = file.after.grammar
    nodes = [*decorators_of(place.node), *parts(field(place.node, "superclasses", "superclass"))]
    if call := as_call(place.node, grammar):
        nodes = call.arguments[1:-1]
    texts = [node.text().partition("(")[0] for node in nodes]
    if guard.node.kind() not in DECORATORS and not call:
        texts += _WRAPS.findall(_hunk_texts(file, guard.test)[1])
    return identifiers_in(" ".join(texts))


def _gains_denial(file: FileChange, old: Place, new: Place) -> bool:
    had, has = (text_at(code, place).splitlines() for code, place in ((file.before, old), (file.after, new)))
    return sum(map(answers_forbidden, has)) > sum(map(answers_forbidden, had))


def _still_serves(file: FileChange, guard: Guard) -> bool:
    """For a guard of a router or the whole file: it went alone, and not with its route or its router."""
    if went_with_a_route(file, guard.test):
        return False
    old, new = _hunk_texts(file, guard.test)
    lost = identifiers_in(old) - identifiers_in(new) - identifiers_in(guard.test.text())
    return len(lost - identifiers_in(file.source.after)) <= 1 and "/" not in "".join(set(old) - set(new))


def went_with_a_route(file: FileChange, removed: SgNode) -> bool:
    old, new = _hunk_texts(file, removed)
    return len(_REGISTERS.findall(new)) < len(_REGISTERS.findall(old))


def _hunk_texts(file: FileChange, node: SgNode) -> tuple[str, str]:
    first, last = span(node)
    hunk = hunk_at(file, next(line for line in range(first, last + 1) if file.before.line_map.is_changed(line)))
    old = file.before.document.lines[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count]
    new = file.after.document.lines[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count]
    return "\n".join(old), "\n".join(line for line in new if not line.lstrip().startswith(("#", "//")))


def _check_is_lost(file: FileChange, guard: Guard, place: Place) -> bool:
    old_text, new_text = text_at(file.before, guard.place), text_at(file.after, place)
    is_named_gate = guard.node == guard.test and guard.is_gate  # a call such as `authorize` is hard to replace unseen
    asks_for_a_right = is_denial(guard.node) and any(map(controls_access, NAME.findall(guard.test.text())))
    most_new = _MOST_NEW_NAMES * (3 if is_named_gate or asks_for_a_right else 1)
    if is_reworked(file, guard.place, place, most_new) or _has_moved(file, guard):
        return False
    if guard.kind == "security/path_traversal" and _UNPACKS.search(new_text):
        return True
    if not (is_named_gate or asks_for_a_right) and not is_plain_edit(file, guard.place, place, guard.node.text()):
        return False
    if refused := refusal(guard.node):
        answer = text_of(field(guard.node, "consequence", "body")).strip("{} \t\n").partition("\n")[0].strip()
        if len(answer) > _SHORT_ANSWER and new_text.count(answer) >= old_text.count(answer) > 0:
            return False  # some other test now gives the same answer
        if len(_BRANCH.findall(new_text)) >= len(_BRANCH.findall(old_text)) and _BRANCH.search(
            _hunk_texts(file, guard.test)[1]
        ):
            return False  # another test stands there, which is for guard-weakened to judge
        ways = alternatives(refused[0], file.before.grammar, holds=refused[1])
        if len(ways) > 1 and any(way[0].node.text() in _hunk_texts(file, guard.test)[1] for way in ways):
            return False
    protected = _protected_by(guard)
    if protected is None or _stays(file, protected, new_text):
        return True
    # A guard of the whole function, whose other statements were only joined up.
    is_outermost = not guard.approves and guard.node in parts(guard.place.node.field("body"))
    return is_outermost and not gained_names(file, guard.place, place) and _returns_work(protected, new_text)


def _returns_work(statement: SgNode, new_text: str) -> bool:
    return statement.text().startswith("return") and "(" in new_text.rpartition("return")[2]


def is_reworked(file: FileChange, old: Place, new: Place, most_new: int = _MOST_NEW_NAMES) -> bool:
    """Whether the code may well protect itself in a new way."""
    gained = gained_names(file, old, new)
    had = identifiers_in(" ".join(map(text_of, decorators_of(old.node))))
    # A decorator that gives way to its plainer namesake protects in no new way.
    gained = {name for name in gained if not any(mark.endswith(f"_{name}") for mark in had)}
    if len(gained - SYNTAX) > most_new or any(map(sounds_protective, gained)):
        return True
    # It now takes the caller from the request, where something before it must have put one.
    if _CALLER.search(text_at(file.after, new)) and not _CALLER.search(text_at(file.before, old)):
        return True
    document = file.after.document
    calls = (call for name in gained for call in document.calls_by_name.get(name, ()))
    called = {call.name for call in calls if "." not in text_of(call.receiver)}
    return any(kind_of_guard(found.text()) for name in called for found in document.definitions.get(name, ()))


def is_plain_edit(file: FileChange, old: Place, new: Place, own: str = "") -> bool:
    """The function is as it was but for the safeguard, whose code is `own`, and a few lines that served it."""
    had, has, its = (
        {line.strip() for line in text.splitlines() if NAME.search(line)}
        for text in (text_at(file.before, old), text_at(file.after, new), own)
    )
    return len(had - has - its) <= _MOST_OTHER_LINES


def _protected_by(guard: Guard) -> SgNode | None:
    """The first statement that ran only once the guard had passed."""
    if guard.approves:
        body = field(guard.node, "consequence", "body")
        return body if body is None or "block" not in body.kind() else next(iter(parts(body)), None)
    for holder in (guard.node, *guard.node.ancestors()):
        parent = holder.parent()
        if parent is None or holder == guard.place.node:
            break
        if parent.kind() in ("block", "statement_block", "statement_list", "body_statement", "then"):
            later = [node for node in holder.next_all() if node.is_named() and "comment" not in node.kind()]
            if later:
                return later[-1]
    return None


def _stays(file: FileChange, statement: SgNode, new_text: str) -> bool:
    if not file.before.line_map.is_changed(first_line(statement)):
        return True
    names = identifiers_in(statement.text()) - SYNTAX
    return bool(names) and len(names & identifiers_in(new_text)) >= _SHARE_KEPT * len(names)


def _has_moved(file: FileChange, guard: Guard) -> bool:
    names = [name for name in NAME.findall(guard.test.text()[:600]) if name not in SYNTAX]
    telling = [name for name in names if kind_of_guard(name)] or names
    added = file.shared(added_names)
    return not telling or all(added[name] for name in telling) or is_newly_used(file, *telling)


def _is_redundant(file: FileChange, guard: Guard, place: Place) -> bool:
    """The same guard still stands around the place, or it only asked for a sign-in and another guard implies one."""
    wording = _plain(guard.test)
    is_sign_in = guard.kind == "security/auth" and _ONLY_SIGN_IN.search(wording) is not None
    if is_sign_in and any(_DEMANDS.match(mark.text()) for mark in decorators_of(place.node)):
        return True
    for other in file.after.shared(guards_of_file):
        is_same = _plain(other.test) == wording
        is_around = other.is_mark and contains(other.place.node, place.node) and not other.is_selective
        runs_first = bool(other.place.name) or first_line(other.node) < place.span[0]
        if is_around and runs_first and (is_same or (is_sign_in and other.is_gate)):
            return True
    return False
