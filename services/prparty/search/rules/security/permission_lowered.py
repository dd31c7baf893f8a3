from collections.abc import Iterator
from itertools import islice

from prparty.domain.secret_names import name_words
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, NAME
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.places import places, runs_in_browser
from prparty.search.analysis.security.protections import changes_state, controls_access
from prparty.search.analysis.security.takeover import text_at
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE

_NOT_CHECKS = ("#", "//", "*", "import ", "from ", "def ", "func ", "function ", "class ")
_WRITING = 2
_RANKS = {
    **dict.fromkeys(("admin", "superuser", "owner", "manage", "staff"), 3),
    **dict.fromkeys(("write", "writer", "change", "edit", "editor", "update", "delete", "create", "add"), _WRITING),
    **dict.fromkeys(("read", "reader", "view", "viewer", "authenticated", "login"), 1),
    **dict.fromkeys(("none", "any", "anonymous", "guest", "public"), 0),
}


def check(file: FileChange) -> Iterator[Hit]:
    for line, was, now in islice(_lowered_lines(file), MAX_REMOVALS):
        was_for_few = any(_RANKS.get(word, 0) > _WRITING for word in name_words(was))
        if not runs_in_browser(file) and (was_for_few or _may_write(file.after, line)) and not is_intended(file, line):
            yield Hit(
                line,
                title=f"The check asks for `{now}` where it asked for `{was}`",
                explanation=f"People who lack `{was}` now pass it.",
                fix=f"Ask for `{was}` again, unless this is meant to be open to them.",
            )


def _lowered_lines(file: FileChange) -> Iterator[tuple[int, str, str]]:
    for hunk in file.source.hunks:
        for index in range(hunk.new_count) if hunk.old_count == hunk.new_count <= 3 else ():
            number = hunk.new_start + index
            old, new = file.before.document.lines[hunk.old_start + index - 1], file.after.document.lines[number - 1]
            if not new.lstrip().startswith(_NOT_CHECKS) and (lowered := _lowered(old[:300], new[:300])):
                yield number, *lowered


def _may_write(code: Code, line: int) -> bool:
    """Whether the innermost function or route around the line changes something, or there is none to tell by."""
    around = (place for namesakes in code.shared(places).values() for place in namesakes if place.name)
    place = max(
        (place for place in around if place.span[0] <= line <= place.span[1]),
        key=lambda place: place.span[0],
        default=None,
    )
    return place is None or changes_state(text_at(code, place))


def _lowered(old: str, new: str) -> tuple[str, str] | None:
    """The two names, when a line about access changes in one name only, to a lesser right that allows no writing."""
    old_names, new_names = NAME.findall(old), NAME.findall(new)
    changed = [pair for pair in zip(old_names, new_names, strict=False) if pair[0] != pair[1]]
    if len(old_names) != len(new_names) or len(changed) != 1:
        return None
    if changed[0][0].endswith("Procedure") and changed[0][1] == "publicProcedure":  # tRPC's name for no check
        return changed[0]
    if not any(map(controls_access, old_names)):
        return None
    was, now = ([_RANKS[word] for word in name_words(name) if word in _RANKS] for name in changed[0])
    return changed[0] if was and now and max(now) < min(max(was), _WRITING) else None


_HANDLER = "function handle(user, doc) {{\n  authorize(user, '{}', doc);\n  return doc.{}();\n}}"

RULE = Rule(
    id="permission-lowered",
    kind="security/auth",
    severity="low",
    about="""Code that writes, or was for administrators, now asks only for a sign-in, the right to read, or none.

    Only a line that changes in that one name counts. A lesser right that still fits the code is left alone.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-863",),
    fires=(
        Example("docs.ts", "authorize(user, 'read', doc);", before="authorize(user, 'update', doc);"),
        Example("views.py", "@login_required\ndef users(): ...", before="@admin_required\ndef users(): ..."),
        Example("docs.ts", _HANDLER.format("read", "destroy"), before=_HANDLER.format("update", "destroy")),
    ),
    near_misses=(
        Example("docs.ts", _HANDLER.format("update", "destroy"), before=_HANDLER.format("read", "destroy")),
        Example("docs.ts", _HANDLER.format("read", "toJSON"), before=_HANDLER.format("update", "toJSON")),
        Example("docs.ts", _HANDLER.format("update", "destroy"), before=_HANDLER.format("manage", "destroy")),
    ),
)
