"""Small edits that do nothing to a line but put one name for another."""

from typing import NamedTuple

from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.text.wording import IDENTIFIER
from prparty.search.engine.subjects import FileChange


class Swap(NamedTuple):
    line: int  # on the new side
    old: str
    new: str


def swaps(file: FileChange) -> list[Swap]:
    """A digest."""
    found = []
    for start, old_text, new_text in small_edits(file):
        old_lines, new_lines = old_text.split("\n"), new_text.split("\n")
        for line, (was, now) in enumerate(zip(old_lines, new_lines, strict=False), start):
            pairs = zip(IDENTIFIER.findall(was), IDENTIFIER.findall(now), strict=False)
            changed = {pair for pair in pairs if pair[0] != pair[1]}
            if len(changed) == 1 and IDENTIFIER.sub("_", was).strip() == IDENTIFIER.sub("_", now).strip():
                found.append(Swap(line, *changed.pop()))
    return found
