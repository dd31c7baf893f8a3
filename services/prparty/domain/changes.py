"""Reading a change: its lines, where they moved, and its files as excerpts."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from prparty.domain.secrets import MaskedLines
from prparty.v1.change_pb2 import Change, ChangedFile, FileStatus
from prparty.v1.pack_pb2 import Excerpt, ExcerptRole, Passage, PassageKind
from prparty.v1.source_pb2 import Source

Span = tuple[int, int]  # first and last line, one-based and inclusive


def source_field(source: Source) -> dict[str, Any]:
    """A source as the keyword argument that a request takes."""
    return {field.name: value for field, value in source.ListFields()}


def split_lines(text: str) -> list[str]:
    """Lines as git counts them. `str.splitlines` also breaks at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def is_readable(file: ChangedFile) -> bool:
    return file.status not in (FileStatus.FILE_STATUS_SKIPPED, FileStatus.FILE_STATUS_FAILED)


def readable_files(change: Change) -> list[ChangedFile]:
    return [file for file in change.files if is_readable(file)]


def added_count(file: ChangedFile) -> int:
    return sum(hunk.new_count for hunk in file.hunks)


def removed_count(file: ChangedFile) -> int:
    return sum(hunk.old_count for hunk in file.hunks)


def workload(file: ChangedFile) -> int:
    """A changed line costs about as much as 400 characters that are only parsed."""
    return len(file.before) + len(file.after) + 400 * (added_count(file) + removed_count(file))


def is_large(change: Change, paths: Iterable[str] | None = None) -> bool:
    """Whether analysing it, or these files of it, takes much longer than starting a process."""
    chosen = None if paths is None else set(paths)
    return sum(workload(file) for file in change.files if chosen is None or file.path in chosen) > 3_000_000


def added_lines(file: ChangedFile) -> Iterator[tuple[int, str]]:
    lines = split_lines(file.after)
    for hunk in file.hunks:
        yield from enumerate(lines[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count], hunk.new_start)


def removed_lines(file: ChangedFile) -> Iterator[tuple[int, str]]:
    lines = split_lines(file.before)
    for hunk in file.hunks:
        yield from enumerate(lines[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count], hunk.old_start)


def added_text(file: ChangedFile) -> str:
    return "\n".join(line for _, line in added_lines(file))


def removed_text(file: ChangedFile) -> str:
    return "\n".join(line for _, line in removed_lines(file))


class LineMap:
    """Follows the lines of one side of a file to the other side."""

    def __init__(self, file: ChangedFile, *, from_new: bool) -> None:
        sides = [((hunk.old_start, hunk.old_count), (hunk.new_start, hunk.new_count)) for hunk in file.hunks]
        self._hunks = [(*new, *old) if from_new else (*old, *new) for old, new in sides]
        self._starts = [hunk[0] for hunk in self._hunks]
        self._changed = [(start, start + count - 1) for start, count, _, _ in self._hunks if count]

    def follow(self, line: int) -> int:
        """Where the line stands on the other side. A changed line leads to the start of its hunk."""
        index = bisect_right(self._starts, line) - 1
        if index < 0:
            return line
        start, count, other_start, other_count = self._hunks[index]
        return other_start if line < start + count else line - start - count + other_start + other_count

    def is_changed(self, first: int, last: int | None = None) -> bool:
        """Whether the change added (or, on the old side, removed) any of these lines."""
        return overlaps(self._changed, first, last or first)

    def touched(self) -> list[Span]:
        """The changed lines; where this side has none, the two lines around the gap."""
        return [(start, start + count - 1) if count else (start - 1, start) for start, count, _, _ in self._hunks]


def overlaps(spans: list[Span], first: int, last: int) -> bool:
    """The spans must be sorted and disjoint."""
    index = bisect_right(spans, last, key=lambda span: span[0]) - 1
    return index >= 0 and spans[index][1] >= first


def merge_spans(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged


def diff_excerpt(file: ChangedFile, show: list[Span] | None = None) -> Excerpt:
    """Every changed line, and the kept lines within `show` (by default all of them), with secrets masked."""
    old, new = MaskedLines(file.before), MaskedLines(file.after)
    shown = merge_spans([(1, len(new))] if show is None else show)
    excerpt = Excerpt(path=file.path, role=ExcerptRole.EXCERPT_ROLE_CHANGED)

    def add(kind: PassageKind.ValueType, line: int, text: str | None) -> None:
        if text is not None:
            excerpt.passages.append(Passage(kind=kind, first_line=line, text=text))

    def add_kept(first: int, last: int) -> None:
        begin, end = (bisect_right(shown, line, key=lambda span: span[0]) for line in (first, last))
        for low, high in shown[max(begin - 1, 0) : end]:
            add(PassageKind.PASSAGE_KIND_KEPT, max(low, first), new.passage(max(low, first), min(high, last)))

    line = 1
    for hunk in file.hunks:
        add_kept(line, hunk.new_start - 1)
        line = hunk.new_start + hunk.new_count
        removed = old.passage(hunk.old_start, hunk.old_start - 1 + hunk.old_count)
        add(PassageKind.PASSAGE_KIND_REMOVED, hunk.new_start, removed)
        add(PassageKind.PASSAGE_KIND_ADDED, hunk.new_start, new.passage(hunk.new_start, line - 1))
    add_kept(line, len(new))
    return excerpt


def near_hunks(file: ChangedFile, margin: int) -> list[Span]:
    return [(max(1, hunk.new_start - margin), hunk.new_start + hunk.new_count - 1 + margin) for hunk in file.hunks]
