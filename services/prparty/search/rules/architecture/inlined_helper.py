from collections.abc import Iterator

from prparty.search.analysis.edits.inlining import inlinings, spread_helper
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    copies = spread_helper(files)
    for file, (name, lines, remains_in) in copies:
        others = f"`{name}` in {remains_in}" if remains_in else f"{len(copies) - 1} more in this change"
        yield Hit(
            lines,
            title=f"A use of `{name}` is replaced by a copy of it",
            explanation=f"There is now this copy and {others}, so a later fix to one will miss the rest.",
            fix=f"Keep using `{name}`, and give it a parameter for whatever differs.",
            path=file.path,
        )


_LABEL = "{0}.title.strip().lower().replace(' ', SEPARATOR)[:LIMIT]"
_HELPER = f"def slug_of(page):\n    return {_LABEL.format('page')}\n"
_USES = "def link(post):\n    return ROOT + {}\n\ndef anchor(part):\n    return MARK + {}\n"
_BEFORE = _HELPER + _USES.format("slug_of(post)", "slug_of(part)")
_STEPS = "guest.badge = printer.issue(guest.name)\n    ledger.record(guest.badge, clock.now())\n    door.unlock()"
_ADMIT = f"\ndef admit(guest):\n    lobby.lights.switch_on()\n    {_STEPS}\n"
_VISITS = "def by_day(guest):\n    {}\n    greet(guest)\n    offer_tea(guest)\n\ndef by_night(guest):\n    {}\n"
_VISITS += "    whisper(guest)\n    show_room(guest)\n    bolt()\n"
_CALLING = _VISITS.format("admit(guest)", "admit(guest)") + _ADMIT

RULE = Rule(
    id="inlined-helper",
    kind="architecture/duplication",
    severity="low",
    about="""A use of a function or a constant is replaced by a copy of its body.

    What stood in one place now stands in several, which drift apart. The rule speaks of one name in a change, and
    leaves alone a function that is folded into its only caller, and a short one that is written out to take a
    further step.""",
    check=AllFiles(check, digest=inlinings),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("links.py", _HELPER + _USES.format("slug_of(post)", _LABEL.format("part")), _BEFORE),
        Example("links.py", _USES.format(_LABEL.format("post"), _LABEL.format("part")), _BEFORE),
        Example("visits.py", _VISITS.format(_STEPS, _STEPS), _CALLING),
    ),
    near_misses=(
        Example("visits.py", _VISITS.format("pass", _STEPS), _CALLING),
        Example("links.py", _USES.format("post.path", _LABEL.format("part")), _BEFORE),
        Example("links.py", _HELPER + _USES.format("slug_of(post)", _LABEL.format("translate(part)")), _BEFORE),
    ),
)
