from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.changed_names import added_names, is_newly_used, removed_names
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes
from prparty.search.analysis.security.guards import Guard, brief, kind_of_approver
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.lost_guards import (
    Loss,
    is_plain_edit,
    is_reworked,
    lost_guards,
    went_with_a_route,
)
from prparty.search.analysis.security.places import ROUTE_METHODS, Place, place_of, runs_in_browser, successor
from prparty.search.analysis.security.protections import controls_access
from prparty.search.analysis.security.takeover import is_taken_over
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, first_line, span, text_of

_HARM = {
    "security/auth": "Callers whom it turned away now get through",
    "security/csrf": "Another site can now send this request in a signed-in user's name",
    "security/redirect": "The redirect can now lead to any site",
    "security/ssrf": "The address can now name any host or scheme, internal ones included",
    "security/path_traversal": "The path can now lead outside its folder",
    "security/other": "Input that it refused now gets through",
}
_FIX = "Restore the check, unless another layer already makes it."
_ASKING = vocabulary("can has is user may check verify ensure assert require authorize authorise validate")
_TRIVIAL_LINE = 8  # characters
_LARGE_MOVE = 20  # lines
_RIGHTS = ("Operation.", "Permission.", "Role.", "Authority.")


def check(file: FileChange) -> Iterator[Hit]:
    has_removals = any(hunk.old_count for hunk in file.source.hunks)
    if file.is_deleted or not has_removals or file.path.endswith(".d.ts"):
        return
    hits = list(_guards_lost(file)) or list(_questions_dropped(file))
    if hits and not _has_moved_out(file):
        yield from (hit for hit in hits if hit.severity or not is_intended(file, hit.span[0]))


def _has_moved_out(file: FileChange) -> bool:
    """Most of a large removal reappears in another file, where its checks can't be followed by their names."""
    gone = {line.strip() for _, line in file.removed if len(line.strip()) > _TRIVIAL_LINE}
    others = (other for other in file.change.files.values() if other is not file)
    shared = (len(gone.intersection(line.strip() for _, line in other.added)) for other in others)
    return len(gone) >= _LARGE_MOVE and max(shared, default=0) * 2 > len(gone)


def _guards_lost(file: FileChange) -> Iterator[Hit]:
    """One for each gap. A check that leaves several places gets one title, and so becomes one finding."""
    losses = file.shared(lost_guards)
    spread = Counter(brief(loss.guard.test) for loss in losses)
    gaps: dict[int, Hit] = {}
    for loss in losses:
        hit = _hit(file, loss, spread[brief(loss.guard.test)])
        if hit.span[0] not in gaps or hit.severity:
            gaps[hit.span[0]] = hit
    yield from gaps.values()


def _hit(file: FileChange, loss: Loss, places: int) -> Hit:
    guard, name = loss.guard, loss.guard.place.name
    is_open_door = loss.is_plain and (guard.is_gate or guard.kind == "security/csrf")
    return Hit(
        _anchor(file, guard),
        title=_title(guard.test, name) if places == 1 else f"{_title(guard.test, '')} in {places} places",
        explanation=f"{_HARM[guard.kind]}, and nothing in this change takes the check's place.",
        fix=_FIX,
        kind=guard.kind,
        severity="high" if is_open_door else None,
    )


def _title(test: SgNode, place: str) -> str:
    return f"The check {brief(test)} was removed{f' from `{place}`' if place else ''}"


def _questions_dropped(file: FileChange) -> Iterator[Hit]:
    """A function stops asking about permissions in any other way: in a filter, an assignment or a checked lookup."""
    if (
        not any(controls_access(name) or _vets_input(name) for name in file.shared(removed_names))
        and "Operation." not in file.removed_text
    ):
        return
    if file.shared(runs_in_browser):
        return
    for old, new in file.shared(edited_scopes):
        asked = [call for call in file.before.document.calls(within=old.node) if _asks_permission(call)]
        if sum(map(_asks_permission, file.after.document.calls(within=new.node))) >= len(asked):
            continue
        gone = (call for call in asked if file.before.is_changed(call.node) and _restricts(call))
        call = next((call for call in gone if call.name not in file.shared(added_names)), None)
        was, now = (Place(function.qualified_name, function.node) for function in (old, new))
        if call is None or (place := successor(place_of(call.node, file.before), file.before)) is None:
            continue  # a wrapper goes with its route
        if _is_middleware(call) and went_with_a_route(file, call.node):
            continue
        if not is_plain_edit(file, was, now) or (_only_fetches(call) and not _was_only_wrapper(call, place, file)):
            continue
        if not (is_newly_used(file, call.name) or is_reworked(file, was, now) or is_taken_over(file, now)):
            kind = _vets_input(call.name) or "security/auth"
            yield Hit(
                counterpart(file, first_line(call.node)),
                title=_title(call.node, place.name),
                explanation=f"{_HARM[kind]}, and nothing in this change takes the check's place.",
                fix=_FIX,
                kind=kind,
                severity="high" if _was_only_wrapper(call, place, file) else None,
            )


def _is_middleware(call: Call) -> bool:
    outer = enclosing(call.node, call.grammar.calls)
    return outer is not None and Call(outer, call.grammar).name.lower() in ROUTE_METHODS


def _was_only_wrapper(call: Call, route: Place, file: FileChange) -> bool:
    """The route now gets the very handler that the check wrapped."""
    now = as_call(route.node, file.after.grammar)
    return now is not None and any(given.text() == now.arguments[-1].text() for given in call.arguments)


def _only_fetches(call: Call) -> bool:
    """Such as `requireSession()` or `ensureAuthContext(ctx)`, among arguments or in an assignment."""
    return name_words(call.name)[0] in ("require", "ensure")


def _vets_input(name: str) -> str | None:
    """The kind of fault that a test such as `is_safe_url` prevents."""
    kind = kind_of_approver(name) if "safe" in name.lower() or "allowed" in name.lower() else None
    return None if kind == "security/auth" else kind


def _asks_permission(call: Call) -> bool:
    words = name_words(call.name)
    if _vets_input(call.name):
        return True
    if not words or words[0] not in _ASKING:
        return False
    given = text_of(call.node.field("arguments"))
    return controls_access(call.name) or (words[0] == "check" and any(kind in given for kind in _RIGHTS))


def _restricts(call: Call) -> bool:
    """It throws, or it picks what the caller gets. An answer that is only passed on may be for display."""
    if _vets_input(call.name):
        return statement_of(call.node).kind() not in call.grammar.conditionals
    if name_words(call.name)[0] not in ("can", "has", "is", "user", "may"):
        return statement_of(call.node).kind() not in call.grammar.conditionals and not _is_statement(call)
    holder = enclosing(call.node, ("if_clause", "arrow_function", "lambda", "lambda_expression", "block"))
    outer = enclosing(holder, call.grammar.calls) if holder else None
    is_filter = outer is not None and Call(outer, call.grammar).name in ("filter", "select")
    return holder is not None and (holder.kind() == "if_clause" or is_filter)


def _is_statement(call: Call) -> bool:
    """Then it is a guard, and has been judged as one."""
    return statement_of(call.node).text().removeprefix("await ").rstrip(";") == call.node.text()


def _anchor(file: FileChange, guard: Guard) -> int:
    """The line that now stands where the guard did."""
    first, last = span(guard.node)
    line_map = file.before.line_map
    return line_map.follow(first_line(guard.test) if line_map.is_changed(first) else last)


_ROUTES = "package web\nfunc routes(r chi.Router) {\n\tr.With(requireAuth).\n\t\tGet(keys, showKeys)\n%s}"

_TWO_GATES = """\
def members(user):
    if team is None:
        require_admin(user)
    else:
        if not user.has_perm("team"):
            raise PermissionDenied
    return load()
"""

RULE = Rule(
    id="guard-removed",
    kind="security/auth",
    severity="medium",
    about="""A security check is removed from code that stays.

    It covers tests that refuse a caller, a host, a path or a redirect; calls such as `authorize`; and decorators,
    mixins, filters and middleware for authentication, permissions and CSRF. It is high when a handler loses its
    decorator or middleware, whatever else changes, and when a refusal goes and nothing comes in. It stays quiet when
    the check was replaced, when the same one still stands around the code, or when a caller, a callee or the router
    gains one. Other tests count only in a function that is otherwise nearly as it was.
    A new comment or test that shows intent excuses only the cases that are not high.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-862",),
    fires=(
        Example(
            "views.py",
            'def members(user):\n    if not user.has_perm("team"):\n        raise PermissionDenied\n    return load()',
            _TWO_GATES,
        ),
        Example("views.py", _TWO_GATES.partition("    else")[0] + "    return load()\n", _TWO_GATES),
        Example("routes.go", (_ROUTES % "").replace("With(requireAuth).", ""), before=_ROUTES % ""),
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
            "roles.js",
            "function keep(role) {\n  store(role);\n}",
            "function keep(role) {\n  role.validatePermissions();\n  store(role);\n}\n"
            "class Role { validatePermissions() { if (this.isEditor()) this.setReader(true); } }",
        ),
        Example("routes.js", "app.post('/sync', requireApiKey, sync);", "app.post('/sync', requireLogin, sync);"),
        Example(
            "hosts.rb",
            'def find(host)\n  outer(host) or raise Refused, "no way to #{host}"\nend',
            'def find(host)\n  raise Refused, "no way to #{host}" if private_ip?(host)\nend',
        ),
        Example("views.py", "def members(user):\n    require_admin(user)\n    return load()\n", _TWO_GATES),
        Example("routes.go", _ROUTES % "", before=_ROUTES % "\tr.With(s.checkUserPerm(mfa)).\n\t\tGet(qr, showCode)\n"),
        Example("routes.go", _ROUTES % "", before=_ROUTES % '\tr.With(requireAuth).\n\t\tGet(keys+"/qr", showCode)\n'),
        Example("views.py", "def show(request): ...", before="@auth_allow_anonymous_access\ndef show(request): ..."),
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
