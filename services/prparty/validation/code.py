"""The code that a searcher saw, by file and line."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from prparty.v1.pack_pb2 import Excerpt, Passage, PassageKind

# A shorter quote, such as a lone bracket, stands almost anywhere and proves nothing.
_SHORTEST_QUOTE = 3


class Line(NamedTuple):
    number: int
    kind: PassageKind.ValueType
    text: str

    @property
    def is_removed(self) -> bool:
        return self.kind == PassageKind.PASSAGE_KIND_REMOVED


class SeenFile:
    def __init__(self) -> None:
        self.passages: list[Passage] = []

    @cached_property
    def _all_lines(self) -> list[Line]:
        return [
            Line(passage.first_line + index * (passage.kind != PassageKind.PASSAGE_KIND_REMOVED), passage.kind, text)
            for passage in self.passages
            for index, text in enumerate(passage.text.split("\n"))
        ]

    @cached_property
    def lines(self) -> dict[int, Line]:
        """Those of the new file."""
        return {line.number: line for line in self._all_lines if not line.is_removed}

    def is_added(self, number: int) -> bool:
        return number in self.lines and self.lines[number].kind == PassageKind.PASSAGE_KIND_ADDED

    def locate(self, quote: str, near: int) -> list[Line]:
        """The lines where the quote stands, whatever its spacing: the nearest copy, and none if it is absent."""
        wanted = _squeezed(quote)
        if len(wanted) < _SHORTEST_QUOTE:
            return []
        old_side = [line for line in self._all_lines if line.kind != PassageKind.PASSAGE_KIND_ADDED]
        copies = _copies(list(self.lines.values()), wanted)
        copies += [copy for copy in _copies(old_side, wanted) if any(line.is_removed for line in copy)]
        return min(copies or _copies(self._all_lines, wanted), key=lambda copy: abs(copy[0].number - near), default=[])


def seen_files(excerpts: Iterable[Excerpt]) -> dict[str, SeenFile]:
    files: defaultdict[str, SeenFile] = defaultdict(SeenFile)
    for excerpt in excerpts:
        files[excerpt.path].passages += excerpt.passages
    return dict(files)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _copies(lines: list[Line], wanted: str) -> list[list[Line]]:
    texts = [_squeezed(line.text) for line in lines]
    ends = list(accumulate(map(len, texts)))
    whole = "".join(texts)
    copies = []
    position = whole.find(wanted)
    while position >= 0:
        copy = lines[bisect_right(ends, position) : bisect_right(ends, position + len(wanted) - 1) + 1]
        if all(second.number - first.number <= 1 for first, second in pairwise(copy)):
            copies.append(copy)
        position = whole.find(wanted, position + len(wanted))
    return copies
