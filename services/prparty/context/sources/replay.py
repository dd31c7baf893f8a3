"""Plays a file's patches over its text, or over the little of it that the patches show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prparty.context.sources.unified_diff import FilePatch, PatchHunk
from prparty.v1.change_pb2 import Hunk

_FURTHEST_SHIFT = 1_000  # lines that a hunk may have moved since its patch was made


class Conflict(Exception):
    """The patches don't fit the text, or each other."""


def apply(lines: list[str], patches: Sequence[FilePatch], *, undo: bool = False) -> list[str]:
    for patch in reversed(patches) if undo else patches:
        result: list[str] = []
        done = shift = 0
        for hunk in patch.hunks:
            expected, replacement = hunk.without("-" if undo else "+"), hunk.without("+" if undo else "-")
            stated = (hunk.new_start if undo else hunk.old_start) - 1
            start = _locate(lines, expected, stated + shift, done)
            result += lines[done:start] + replacement
            done, shift = start + len(expected), start - stated
        is_whole = not (patch.old_path and patch.new_path)
        if is_whole and done < len(lines):
            raise Conflict
        lines = result + lines[done:]
    return lines


def _locate(lines: list[str], expected: list[str], near: int, earliest: int) -> int:
    for distance in range(_FURTHEST_SHIFT if expected else 1):
        for start in (near + distance, near - distance):
            fits = earliest <= start <= len(lines) - len(expected)
            if fits and all(lines[start + offset] == line for offset, line in enumerate(expected)):
                return start
    raise Conflict


@dataclass(eq=False, slots=True)
class _Line:
    """One line through a whole series. Its text is unknown until some patch shows it."""

    text: str | None = None


def piece_together(patches: Sequence[FilePatch]) -> tuple[list[str], list[str], list[Hunk]]:
    """The lines before and after, empty where no patch shows them, and the hunks between the two."""
    original: list[_Line] = []
    current: list[_Line] = []
    for patch in patches:
        result: list[_Line] = []
        done = 0
        for hunk in patch.hunks:
            start, end = hunk.old_start - 1, hunk.old_start - 1 + len(hunk.without("+"))
            if start < done or (end > len(current) and not patches[0].old_path):
                raise Conflict
            unknown = [_Line() for _ in range(end - len(current))]
            original += unknown
            current += unknown
            result += current[done:start]
            result += _through(hunk, iter(current[start:end]))
            done = end
        current = result + current[done:]
    before, after = ([line.text or "" for line in lines] for lines in (original, current))
    return before, after, list(_hunks(original, current))


def _through(hunk: PatchHunk, old: Iterator[_Line]) -> Iterator[_Line]:
    for line in hunk.lines:
        known = _Line() if line[0] == "+" else next(old)
        if known.text not in (None, line[1:]):
            raise Conflict
        known.text = line[1:]
        if line[0] != "-":
            yield known


def _hunks(original: list[_Line], current: list[_Line]) -> Iterator[Hunk]:
    end = _Line()
    new_numbers = {line: number for number, line in enumerate([*current, end], 1)}
    old_start = new_start = 1
    for old, line in enumerate([*original, end], 1):
        if new := new_numbers.get(line):
            if (old, new) != (old_start, new_start):
                yield Hunk(
                    old_start=old_start, old_count=old - old_start, new_start=new_start, new_count=new - new_start
                )
            old_start, new_start = old + 1, new + 1
