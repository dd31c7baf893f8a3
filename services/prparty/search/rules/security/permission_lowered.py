from collections.abc import Iterator

from prparty.domain.secret_names import name_words
from prparty.search.analysis.edits.changed_names import NAME
from prparty.search.analysis.security.protections import controls_access
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_NOT_CHECKS = ("#", "//", "*", "import ", "from ", "def ", "func ", "function ", "class ")
_RANKS = {
    **dict.fromkeys(("admin", "superuser", "owner", "manage", "staff"), 3),
    **dict.fromkeys(("write", "writer", "change", "edit", "editor", "update", "delete", "create", "add"), 2),
    **dict.fromkeys(("read", "reader", "view", "viewer", "authenticated", "login"), 1),
    **dict.fromkeys(("none", "any", "anonymous", "guest", "public"), 0),
}


def check(file: FileChange) -> Iterator[Hit]:
    for hunk in file.source.hunks:
        for index in range(hunk.new_count) if hunk.old_count == hunk.new_count <= 3 else ():
            number = hunk.new_start + index
            old, new = file.before.document.lines[hunk.old_start + index - 1], file.after.document.lines[number - 1]
            if (lowered := _lowered(old[:300], new[:300])) and not new.lstrip().startswith(_NOT_CHECKS):
                yield Hit(
                    number,
                    title=f"The check asks for `{lowered[1]}` where it asked for `{lowered[0]}`",
                    explanation=f"People who lack `{lowered[0]}` now pass it.",
                    fix=f"Ask for `{lowered[0]}` again, unless this is meant to be open to them.",
                )


def _lowered(old: str, new: str) -> tuple[str, str] | None:
    """The two names, when a line about access changes in one name only, to a lesser right."""
    old_names, new_names = NAME.findall(old), NAME.findall(new)
    changed = [pair for pair in zip(old_names, new_names, strict=False) if pair[0] != pair[1]]
    if len(old_names) != len(new_names) or len(changed) != 1 or not any(map(controls_access, old_names)):
        return None
    was, now = ([_RANKS[word] for word in name_words(name) if word in _RANKS] for name in changed[0])
    return changed[0] if was and now and max(now) < max(was) else None


RULE = Rule(
    id="permission-lowered",
    kind="security/auth",
    severity="low",
    about="""A permission check asks for a lesser right than it did, such as reading in place of writing.

    That is often meant, and easy to miss in a review. Only a line that changes in that one name counts.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-863",),
    fires=(Example("docs.ts", "authorize(user, 'read', doc);", before="authorize(user, 'update', doc);"),),
    near_misses=(Example("docs.ts", "authorize(user, 'update', doc);", before="authorize(user, 'read', doc);"),),
)
