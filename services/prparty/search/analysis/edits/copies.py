"""Finds stretches of code that are the same but for layout, comments and the names of variables."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain, compress, count
from sys import intern
from typing import NamedTuple

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.runtime.deadlines import checkpoint

_STRING = r""""(?:[^"\\\n]|\\.){0,300}+"|'(?:[^'\\\n]|\\.){0,300}+'"""
_KEYWORD = r"(?:if|else|elif|elsif|unless|for|while|return|try|catch|except|rescue|raise|throw|new|await|not|in)\b"
_CALLED_OR_KEY = r"\w++(?=\(|: \S|=[\w\[\"'])|(?<=[ (]):[a-z]\w*+"
# The group holds what must be equal: strings, members, called names, keys, types, keywords and signs. A variable
# gives "".
_TOKEN = regex(rf"({_STRING}|\.\w+|[A-Z0-9]\w*+|{_KEYWORD}|{_CALLED_OR_KEY}|[^\w\s,;])|\w+")
# Only a comment has a group. Each branch starts with a plain sign, which lets the search skip to the next of them.
_SLASH_COMMENT = regex(rf"{_STRING}|/(/.*|\*(?s:.*?)(?:\*/|\Z))")
_HASH_COMMENT = regex(rf'"""(?s:(.*?))(?:"""|\Z)|{_STRING}|#(.*)')

_SEED = 8  # equal tokens that start a comparison
_WIDEST_GAP = 4
_RESUMING = 4  # equal tokens that carry it on after a gap
_COMMONPLACE = 12  # a seed that stands in more places is an idiom

Seed = tuple[str, ...]


class Tokens:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        comment = _HASH_COMMENT if path.endswith((".py", ".rb", ".rake")) else _SLASH_COMMENT
        code = comment.sub(lambda match: "\n" * match[0].count("\n") if match.lastindex else match[0], text)
        texts = list(map(str.strip, code.split("\n")))
        distinct = {line: [token.replace("'", '"') for token in _TOKEN.findall(line)] for line in set(texts)}
        lines = list(map(distinct.__getitem__, texts))
        self.all: list[str] = list(map(intern, chain.from_iterable(lines)))
        self._line_ends = array("I", accumulate(map(len, lines)))

    def within(self, lines: Span) -> range:
        ends = [0, *self._line_ends[lines[0] - 2 : lines[0] - 1]] if lines[0] > 1 else [0]
        return range(ends[-1], self._line_ends[min(lines[1], len(self._line_ends)) - 1])

    def lines(self, tokens: range) -> Span:
        return bisect_right(self._line_ends, tokens.start) + 1, bisect_left(self._line_ends, tokens.stop) + 1

    def seeds(self, tokens: range | None = None) -> Iterator[Seed]:
        some = self.all[tokens.start : tokens.stop] if tokens else self.all
        return zip(*(some[start:] for start in range(_SEED)), strict=False)

    @cached_property
    def _joined(self) -> str:
        return "\0".join(["", *self.all, ""])

    def count(self, tokens: list[str]) -> int:
        return self._joined.count("\0".join(["", *tokens, ""]))


class Copy(NamedTuple):
    own: range
    source: Tokens
    theirs: range
    equal: list[str]  # the tokens that the two have in common
    longest: list[str]  # their longest stretch with no gap


class CopyFinder:
    def __init__(self, wanted: Iterable[tuple[Tokens, range]], sources: Iterable[Tokens]) -> None:
        """Only the seeds of the wanted stretches are indexed, so memory follows the change and not the sources."""
        seeds = {seed for tokens, stretch in wanted for seed in tokens.seeds(stretch)}
        self._places: defaultdict[Seed, list[tuple[Tokens, int]]] = defaultdict(list)
        for source in sources:
            checkpoint()
            for position in compress(count(), map(seeds.__contains__, source.seeds())):
                if len(places := self._places[tuple(source.all[position : position + _SEED])]) <= _COMMONPLACE:
                    places.append((source, position))

    def copies(self, tokens: Tokens, stretch: range) -> Iterator[Copy]:
        """From the start of the stretch on, the longest copy at each place."""
        position = stretch.start
        while position + _SEED <= stretch.stop:
            places = self._places.get(tuple(tokens.all[position : position + _SEED]), [])
            found = [
                _extended(tokens, range(position, stretch.stop), source, start)
                for source, start in (places if len(places) <= _COMMONPLACE else ())
                if source is not tokens or abs(start - position) >= _SEED
            ]
            if found:
                yield (best := max(found, key=lambda copy: len(copy.equal)))
            position = max(position + 1, best.own.stop - _SEED + 1) if found else position + 1


def _extended(tokens: Tokens, stretch: range, source: Tokens, start: int) -> Copy:
    ours, theirs = tokens.all, source.all
    our_end, their_end = stretch.stop, len(theirs)
    if source is tokens:  # a stretch is no copy of itself
        our_end, their_end = (min(our_end, start), their_end) if start > stretch.start else (our_end, stretch.start)
    here, there = stretch.start, start
    runs: list[list[str]] = []
    while True:
        begin = here
        while here < our_end and there < their_end and ours[here] == theirs[there]:
            here, there = here + 1, there + 1
        runs.append(ours[begin:here])
        for skip, other_skip in _GAPS:
            if here + skip + _RESUMING <= our_end and there + other_skip + _RESUMING <= their_end:
                ahead = ours[here + skip : here + skip + _RESUMING]
                if ahead == theirs[there + other_skip : there + other_skip + _RESUMING]:
                    here, there = here + skip, there + other_skip
                    break
        else:
            equal = [token for run in runs for token in run]
            return Copy(range(stretch.start, here), source, range(start, there), equal, max(runs, key=len))


_GAPS = sorted(
    ((one, other) for one in range(_WIDEST_GAP + 1) for other in range(_WIDEST_GAP + 1) if one + other), key=sum
)
