from collections import defaultdict
from collections.abc import Iterator

from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.edits.changed_names import (
    MAX_REMOVALS,
    NAME,
    added_names,
    called_names,
    is_newly_used,
    removed_names,
)
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes, has_many_new_names
from prparty.search.analysis.security.guards import Guard, guards, kind_of_guard, place_of, refusal, route_of
from prparty.search.analysis.security.protections import controls_access, is_validator
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, field, first_line, parts, span, text_of

_HARM = {
    "security/auth": "Callers whom it turned away now get through",
    "security/csrf": "Another site can now send this request in a signed-in user's name",
    "security/redirect": "The redirect can now lead to any site",
    "security/ssrf": "The address can now name any host or scheme, internal ones included",
    "security/path_traversal": "The path can now lead outside its folder",
    "security/other": "Input that it refused now gets through",
}
_HOOKS = ("dispatch", "test_func", "get_queryset", "initial", "canActivate", "preHandle")
_ASKING = vocabulary("can has is user may check verify ensure assert require authorize authorise validate")
_GUARDED = vocabulary("safe owned scoped restricted")
_TRIVIAL_LINE = 8  # characters
_LARGE_MOVE = 20  # lines
_RIGHTS = ("Operation.", "Permission.", "Role.", "Authority.")
_FILLER = vocabulary("if not and or in is self this await err nil null None req request ctx c r user")


def check(file: FileChange) -> Iterator[Hit]:
    has_removals = any(hunk.old_count for hunk in file.source.hunks)
    is_component = file.path.endswith(("sx", ".vue", ".svelte"))  # it only hides things
    if file.is_deleted or not has_removals or is_component or file.path.endswith(".d.ts"):
        return
    hits = list(_guards_removed(file)) or list(_questions_dropped(file))
    if hits and not _has_moved_out(file):
        yield from hits


def _has_moved_out(file: FileChange) -> bool:
    """Most of a large removal reappears in another file, where its checks can't be followed by their names."""
    gone = {line.strip() for _, line in file.removed if len(line.strip()) > _TRIVIAL_LINE}
    others = (other for other in file.change.files.values() if other is not file)
    shared = (len(gone.intersection(line.strip() for _, line in other.added)) for other in others)
    return len(gone) >= _LARGE_MOVE and max(shared, default=0) * 2 > len(gone)


def _guards_removed(file: FileChange) -> Iterator[Hit]:
    before = file.before.shared(guards)
    removed = [guard for guard in before if file.before.is_changed(guard.test)]
    if not removed:
        return
    after = file.after.shared(guards)
    balance: defaultdict[str, int] = defaultdict(int)
    for guard in after:
        balance[guard.place] += 1
    for guard in before:
        balance[guard.place] -= 1
    # A guard that appears on the router, the class or another of its methods may be this one in a new place.
    gainers = {place.partition(".")[0] for place, gain in balance.items() if gain > 0}
    if "" in gainers:
        return
    removed = [guard for guard in removed if guard.place.partition(".")[0] not in gainers]
    kept = {(guard.place, guard.test.text()) for guard in after}
    places, new_checks = _places(file.after), _new_checks(file)
    lost = [guard for guard in removed if balance[guard.place] < 0 and (guard.place, guard.test.text()) not in kept]
    lost = [guard for guard in lost if guard.place in places or _was_hook(guard.place, places, file)]
    for guard in [guard for guard in lost if guard.place not in new_checks][:MAX_REMOVALS]:
        if _leaves_a_hole(file, guard):
            where = f" from `{guard.place}`" if guard.place else ""
            yield Hit(
                _anchor(file, guard),
                title=f"The check {quoted(guard.test)} was removed{where}",
                explanation=f"{_HARM[guard.kind]}, and nothing in this change takes the check's place.",
                fix="Restore the check, unless another layer already makes it.",
                kind=guard.kind,
                severity="high" if _is_whole_edit(guard, file) else None,
            )


def _is_whole_edit(guard: Guard, file: FileChange) -> bool:
    """A decorator or a middleware is all that the file loses, and it gains nothing that could take over."""
    rest = file.removed_text.replace(guard.node.text(), "", 1)
    return guard.node == guard.test and NAME.findall(rest) == NAME.findall(file.added_text)


def _was_hook(place: str, places: set[str], file: FileChange) -> bool:
    """A method that a framework calls, which is gone from a class that stays."""
    owner, _, name = place.rpartition(".")
    is_hook = name in _HOOKS or controls_access(name)
    is_called = any(f".{name}(" in line and "super" not in line and "(self" not in line for _, line in file.removed)
    return bool(owner) and owner in places and is_hook and not is_called and f"class {owner}" not in file.added_text


def _questions_dropped(file: FileChange) -> Iterator[Hit]:
    """A function stops asking about permissions in any other way: in a filter, an assignment or a checked lookup."""
    if not any(map(controls_access, file.shared(removed_names))) and "Operation." not in file.removed_text:
        return
    for old, new in file.shared(edited_scopes):
        asked = [call for call in file.before.document.calls(within=old.node) if _asks_permission(call)]
        gone = [call for call in asked if file.before.is_changed(call.node)]
        names = identifiers_in(new.declaration.text()) if gone else set()
        if (
            not gone
            or has_many_new_names(old, new)
            or any(map(controls_access, names - identifiers_in(old.node.text())))
        ):
            continue
        if sum(map(_asks_permission, file.after.document.calls(within=new.node))) >= len(asked):
            continue
        call = next((call for call in gone if call.name not in file.shared(added_names)), None)
        is_replaced = any(_sounds_guarded(name) for name in names - identifiers_in(old.node.text()))
        if call and not (is_replaced or is_newly_used(file, call.name)) and _restricts(call):
            yield Hit(
                counterpart(file, first_line(call.node)),
                title=f"The check {quoted(call.node)} was removed from `{new.qualified_name or 'the handler'}`",
                explanation=f"{_HARM['security/auth']}, and nothing in this change takes the check's place.",
                fix="Restore the check, unless another layer already makes it.",
            )


def _asks_permission(call: Call) -> bool:
    words = name_words(call.name)
    if not words or words[0] not in _ASKING:
        return False
    given = text_of(call.node.field("arguments"))
    return controls_access(call.name) or (words[0] == "check" and any(kind in given for kind in _RIGHTS))


def _restricts(call: Call) -> bool:
    """It throws, or it picks what the caller gets. An answer that is only passed on may be for display."""
    if name_words(call.name)[0] not in ("can", "has", "is", "user", "may"):
        return True
    holder = enclosing(call.node, ("if_clause", "arrow_function", "lambda", "lambda_expression", "block"))
    outer = enclosing(holder, call.grammar.calls) if holder else None
    is_filter = outer is not None and Call(outer, call.grammar).name in ("filter", "select")
    return holder is not None and (holder.kind() == "if_clause" or is_filter)


def _places(code: Code) -> set[str]:
    classes = {place_of(node, code) for node in code.document.nodes(*code.grammar.classes)}
    return {"", *classes, *(function.qualified_name for function in code.functions), *map(route_of, code.calls)}


def _new_checks(file: FileChange) -> set[str]:
    """The places that gained a call which may do the checking now."""
    old = file.before.shared(called_names)
    new = [call for call in file.after.calls if call.name not in old and file.after.is_changed(call.node)]
    helpers = file.after.document.definitions if new else {}
    return {
        place_of(call.node, file.after)
        for call in new
        if controls_access(call.name)
        or is_validator(call.name)
        or _sounds_guarded(call.name)
        or any(kind_of_guard(definition.text()) for definition in helpers.get(call.name, ()))
    }


def _sounds_guarded(name: str) -> bool:
    return not _GUARDED.isdisjoint(name_words(name))


def _leaves_a_hole(file: FileChange, guard: Guard) -> bool:
    if _has_moved(file, guard):
        return False
    body = field(guard.node, "consequence", "body")
    if body is None:
        return not _is_renamed(file, guard)
    if guard.test in (guard.node.field("condition"), guard.node.field("initializer")) and refusal(guard.node):
        # A refusal that stays, with an edited condition, is for guard-weakened to judge.
        outcome = body.text().strip("{} \t\n").partition("\n")[0].partition('"')[0]
        return file.source.after.count(outcome) < file.source.before.count(outcome)
    if guard.kind != "security/auth":
        return True
    # What ran only for those who were approved must still be there.
    work = text_of(next(iter(parts(body)), None)).partition("\n")[0]
    return file.source.after.count(work) >= file.source.before.count(work)


def _is_renamed(file: FileChange, guard: Guard) -> bool:
    """Whether a new name that resembles the guard's stands on its line."""
    line = _anchor(file, guard)
    if not file.after.line_map.is_changed(line):
        return False
    words = set(name_words(guard.test.text().partition("(")[0].rpartition(".")[2]))
    names = NAME.findall(file.after.document.lines[line - 1][:300])
    return any(len(words.intersection(name_words(name))) > 1 and name not in file.source.before for name in names)


def _has_moved(file: FileChange, guard: Guard) -> bool:
    names = [name for name in NAME.findall(guard.test.text()[:600]) if name not in _FILLER]
    telling = [name for name in names if kind_of_guard(name)] or names
    added = file.shared(added_names)
    return not telling or all(added[name] for name in telling) or is_newly_used(file, *telling)


def _anchor(file: FileChange, guard: Guard) -> int:
    """The line that now stands where the guard did."""
    first, last = span(guard.node)
    line_map = file.before.line_map
    return line_map.follow(first_line(guard.test) if line_map.is_changed(first) else last)


RULE = Rule(
    id="guard-removed",
    kind="security/auth",
    severity="medium",
    about="""A security check is removed from code that stays.

    It covers tests that refuse a caller, a host, a path or a redirect; calls such as `authorize`; and decorators,
    mixins, filters and middleware for authentication, permissions and CSRF. It stays quiet when the check was replaced,
    or moved elsewhere in the change.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-862",),
    fires=(
        Example(
            "notes.py",
            "def notes(rows, user):\n    return list(rows)",
            before="def notes(rows, user):\n    return [row for row in rows if row.can_view(user)]",
        ),
        Example(
            "views.py",
            "class Edit(View):\n    model = Note\n",
            before="class Edit(View):\n    model = Note\n    def check_access(self):\n        if self.locked:\n"
            "            raise Forbidden\n",
        ),
        Example(
            "views.py",
            "def export(request):\n    return report()",
            before="@login_required\ndef export(request):\n    return report()",
        ),
        Example(
            "routes.js",
            "router.delete('/orders/:id', removeOrder);",
            before="router.delete('/orders/:id', requireAdmin, removeOrder);",
        ),
        Example(
            "notes_controller.rb",
            "def destroy\n  note.destroy\nend",
            before="def destroy\n  return head :forbidden unless note.author == viewer\n  note.destroy\nend",
        ),
    ),
    near_misses=(
        Example(
            "notes.js",
            "function drop(id) {\n  return deleteOwned(id);\n}",
            before="function drop(id) {\n  checkOwnership(id);\n  return remove(id);\n}",
        ),
        Example(
            "get.js",
            "async function get(url) {\n  return safeFetch(url);\n}",
            before="async function get(url) {\n  await assertUrlIsSafe(url);\n  return fetch(url);\n}",
        ),
        Example(
            "routes.js",
            "router.use(requireAdmin);\nrouter.delete('/orders/:id', removeOrder);",
            before="router.delete('/orders/:id', requireAdmin, removeOrder);",
        ),
        Example("views.py", "import os", before="import os\n@login_required\ndef export(request):\n    return 1"),
    ),
)
