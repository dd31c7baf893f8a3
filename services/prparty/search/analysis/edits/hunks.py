"""A file's hunks as text, for rules that compare what an edit took out with what it put in."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prparty.domain.changes import split_lines
from prparty.domain.patterns import regex
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import is_test_path
from prparty.v1.change_pb2 import Hunk

_COMMENT = regex(r"\s*(?:#|//|--|/?\*|import\b|from\s+\S+\s+import\b)")
_LONGEST_LINE = 400
_LARGEST = 4  # lines
_LONGEST = 2_000  # characters


class Replacement(NamedTuple):
    hunk: Hunk
    old: str
    new: str


def replacements(file: FileChange) -> list[Replacement]:
    """A digest: the hunks that remove something."""
    hunks = [hunk for hunk in file.source.hunks if hunk.old_count]
    if not hunks:
        return []
    before, after = split_lines(file.source.before), split_lines(file.source.after)
    return [
        Replacement(hunk, _text(before, hunk.old_start, hunk.old_count), _text(after, hunk.new_start, hunk.new_count))
        for hunk in hunks
    ]


def sides_of(file: FileChange, hunk: Hunk) -> tuple[str, str]:
    before, after = file.before.document.lines, file.after.document.lines
    return _text(before, hunk.old_start, hunk.old_count), _text(after, hunk.new_start, hunk.new_count)


def small_edits(file: FileChange) -> Iterator[tuple[int, str, str]]:
    """The new line number, the old text and the new text of each hunk that replaces a few lines with a few."""
    for hunk, old, new in file.digest(replacements):
        if hunk.old_count <= _LARGEST and 0 < hunk.new_count <= _LARGEST and len(old) + len(new) <= _LONGEST:
            yield hunk.new_start, old, new


def code_lines(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Without comments, imports and minified lines."""
    return [(number, line) for number, line in lines if _is_code(line)]


def code_only(text: str) -> str:
    """With those lines left empty."""
    return "\n".join(line if _is_code(line) else "" for line in text.split("\n"))


def added_code(change: WholeChange) -> list[str]:
    """For `change.shared`: the lines of code that the change adds outside tests."""
    files = (file for path, file in change.files.items() if not is_test_path(path))
    return [line for file in files for _, line in code_lines(file.added)]


def _is_code(line: str) -> bool:
    return len(line) <= _LONGEST_LINE and not _COMMENT.match(line)


def _text(lines: list[str], start: int, count: int) -> str:
    return "\n".join(lines[start - 1 : start - 1 + count])
