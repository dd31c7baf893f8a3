import re
from collections.abc import Iterator

from prparty.domain.changes import removed_count
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import replacements
from prparty.search.analysis.edits.removals import is_bare_removal
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE
from prparty.v1.change_pb2 import Hunk

_SUPPORTS = (
    (
        regex(r"""["']aria-(?!hidden)[a-z]+["']|\baria_[a-z]+|:aria\b|\baria:|\.aria[A-Z]\w+"""),
        "Screen readers lose what it told them.",
    ),
    (regex(r"prefers-reduced-motion"), "People who asked for less motion get the animation anyway."),
    (regex(r":focus-visible|\bonKey(?:Down|Up|Press)(?==)"), "People who use a keyboard lose what mouse users keep."),
)
_ARIA = regex(r"\baria|Aria")
_READS = regex(r"(?:get|has|remove)Attr|querySelector|^\s*(?://|#|\*)")
_LARGEST = 5  # lines; a larger deletion takes the feature with it


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    added = "\n".join(line for file in change.files.values() for _, line in file.added)
    if _ARIA.search(added) or sum(removed_count(file.source) for file in change.files.values()) > 10 * _LARGEST:
        return
    for file in files:
        for hunk, old, _ in file.digest(replacements) if not file.is_deleted else ():
            for support, consequence in _SUPPORTS if hunk.old_count <= _LARGEST and "</" not in old else ():
                if (match := support.search(old)) and not support.search(added) and _goes_alone(match, hunk, file):
                    what = match[0].strip("\"'")
                    yield Hit(
                        (hunk.new_start, hunk.new_start + min(max(hunk.new_count - 1, 0), _LARGEST)),
                        title=f"`{what}` is removed, and nothing takes its place",
                        explanation=consequence,
                        fix=f"Put `{what}` back.",
                        path=file.path,
                    )


def _goes_alone(match: re.Match[str], hunk: Hunk, file: FileChange) -> bool:
    """It was being set, not read or taken off, and the code around it stays."""
    line = hunk.old_start + match.string.count("\n", 0, match.start())
    return not _READS.search(file.before.document.lines[line - 1]) and is_bare_removal(file, line, match.string)


_OPEN = "function open(menu) {{\n  menu.show();\n{}}}"
_ANNOUNCE = "  menu.setAttribute('aria-expanded', 'true');\n"

RULE = Rule(
    id="scripted-accessibility-removed",
    kind="ux/a11y",
    severity="low",
    about="""A small edit to a script or a style sheet drops an ARIA attribute, a key handler or a motion check.

    The rule leaves alone larger changes, which may remove the whole feature, and those that add it elsewhere.""",
    check=AllFiles(check),
    languages=CODE | {"css"},
    fires=(
        Example("tab.rb", "link(url, class: variant)", "link(url, class: variant, aria: {label: name})"),
        Example("menu.js", _OPEN.format(""), before=_OPEN.format(_ANNOUNCE)),
    ),
    near_misses=(Example("menu.js", _OPEN.format("  menu.ariaExpanded = true;\n"), before=_OPEN.format(_ANNOUNCE)),),
)
