"""Tells the faults that a change brings in from those that the base already had."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from prparty.domain.changes import overlaps
from prparty.domain.patterns import regex
from prparty.search.engine.rule import Hit
from prparty.search.engine.subjects import Code

Item = TypeVar("Item")

_TOKEN = regex(r"\w+|[^\w\s]")


class Sighting(NamedTuple):
    code: Code
    hit: Hit

    @property
    def trace(self) -> "Trace":
        code, hit = self
        first, last = hit.span
        text = "\n".join(code.document.lines[first - 1 : last]) if isinstance(hit.at, int | tuple) else hit.at.text()
        return Trace(text, hit.key, hit.severity)


class Trace(NamedTuple):
    """What tells a fault again in another place. It holds on to no tree."""

    text: str
    key: str | None
    severity: str | None


def compare_sides(after: list[Sighting], before: list[Sighting]) -> tuple[list[Sighting], list[Trace]]:
    """The faults that one file gained, and those that it lost. Each old one excuses one new one, the closest first."""
    after, before = _cancel(after, before, _same_line)
    # A fault that still stands outside the lines in view has not moved, so it excuses no copy.
    before = [old for old in before if _may_have_moved(old)]
    after, before = _cancel(after, before, lambda sighting: _same_code(sighting.trace))
    after, before = _cancel(after, before, lambda sighting: _same_shape(sighting.trace))
    after, before = _cancel(after, before, _same_hunk)
    return after, [old.trace for old in before]


def not_moved(gained: list[tuple[Trace, Item]], lost: list[Trace]) -> list[Item]:
    """What was gained, less the faults that other files lost."""
    after: list[tuple[Trace, Item | None]] = list(gained)
    before: list[tuple[Trace, Item | None]] = [(trace, None) for trace in lost]
    after, before = _cancel(after, before, lambda pair: _same_code(pair[0]))
    after, before = _cancel(after, before, lambda pair: _same_shape(pair[0]))
    return [item for _, item in after if item is not None]


def _cancel(
    after: list[Item], before: list[Item], likeness: Callable[[Item], Hashable]
) -> tuple[list[Item], list[Item]]:
    """What is left of each side once alike pairs are taken out. A likeness of None matches nothing."""
    if not after or not before:
        return after, before
    waiting: defaultdict[Hashable, list[Item]] = defaultdict(list)
    for old in before:
        waiting[likeness(old)].append(old)
    unmatched = []
    for new in after:
        mark = likeness(new)
        if mark is not None and waiting[mark]:
            waiting[mark].pop()
        else:
            unmatched.append(new)
    return unmatched, [old for alike in waiting.values() for old in alike]


def _is_new_side(code: Code) -> bool:
    return code is code.file.after


def _may_have_moved(old: Sighting) -> bool:
    line = old.code.line_map.follow(old.hit.span[0])
    return old.code.line_map.is_changed(*old.hit.span) or overlaps(old.code.file.after.spans, line, line)


def _same_line(sighting: Sighting) -> Hashable:
    code, hit = sighting
    line = hit.span[0]
    if code.line_map.is_changed(line):
        return None
    return line if _is_new_side(code) else code.line_map.follow(line), hit.key, hit.severity


def _same_hunk(sighting: Sighting) -> Hashable:
    """A faulty line that was edited and is still faulty."""
    code, hit = sighting
    line = hit.span[0]
    if hit.key is not None or not code.line_map.is_changed(line):
        return None
    other_side = code.line_map.follow(line)
    hunk_start = other_side if _is_new_side(code) else code.file.after.line_map.follow(other_side)
    return hunk_start, hit.severity


def _tokens(trace: Trace) -> list[str]:
    return _TOKEN.findall(trace.text.replace("'", '"'))


def _same_code(trace: Trace) -> Hashable:
    return trace.severity, tuple(_tokens(trace)) if trace.key is None else trace.key


def _same_shape(trace: Trace) -> Hashable:
    """The same code but for its names: each becomes the number of its first appearance. Method names stay."""
    if trace.key is not None:
        return None
    tokens = _tokens(trace)
    numbers: dict[str, int] = {}
    shape: list[str | int] = []
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_name = token.isidentifier() and not (previous == "." and following == "(")
        shape.append(numbers.setdefault(token, len(numbers)) if is_name else token)
    return trace.severity, tuple(shape)
