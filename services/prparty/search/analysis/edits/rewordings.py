"""Small edits, whose two sides can be compared word for word."""

from collections.abc import Iterator

from prparty.domain.changes import split_lines
from prparty.search.engine.subjects import FileChange

_LARGEST = 4  # lines
_LONGEST = 2_000  # characters


def small_edits(file: FileChange) -> Iterator[tuple[int, str, str]]:
    """The new line number, the old text and the new text of each hunk that replaces a few lines with a few."""
    hunks = [hunk for hunk in file.source.hunks if 0 < hunk.old_count <= _LARGEST and 0 < hunk.new_count <= _LARGEST]
    if not hunks:
        return
    before, after = split_lines(file.source.before), split_lines(file.source.after)
    for hunk in hunks:
        old = "\n".join(before[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count])
        new = "\n".join(after[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count])
        if len(old) + len(new) <= _LONGEST:
            yield hunk.new_start, old, new
