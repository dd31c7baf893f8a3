"""Tells the faults that a change brings in from those that the base already had."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from prparty.domain.changes import overlaps
from prparty.domain.patterns import regex
from prparty.search.engine.rule import Hit
from prparty.search.engine.subjects import Code, FileChange

_TOKEN = regex(r"\w+|[^\w\s]")


class Sighting(NamedTuple):
    code: Code
    hit: Hit


def new_sightings(
    after: list[Sighting], files: list[FileChange], look: Callable[[Code], list[Sighting]]
) -> list[Sighting]:
    """Each fault of the base excuses one fault of the new code, the closest match first."""
    suspects = {sighting.code.file for sighting in after}
    before = [old for file in files if file in suspects and not file.is_new for old in look(file.before)]
    after, before = _cancel(after, before, _same_line)
    # A fault that still stands outside the lines in view has not moved, so it excuses no copy.
    before = [old for old in before if _may_have_moved(old)]
    for likeness in (_same_code_in_file, _same_shape_in_file, _same_hunk):
        after, before = _cancel(after, before, likeness)

    if after:
        donors = [file for file in files if file not in suspects and any(h.old_count for h in file.source.hunks)]
        for file in donors:
            _, gone = _cancel(look(file.after), look(file.before), _same_line)
            before += [old for old in gone if _may_have_moved(old)]
        for likeness in (_same_code, _same_shape):
            after, before = _cancel(after, before, likeness)
    return after


def _cancel(
    after: list[Sighting], before: list[Sighting], likeness: Callable[[Sighting], Hashable]
) -> tuple[list[Sighting], list[Sighting]]:
    """What is left of each side once alike pairs are taken out. A likeness of None matches nothing."""
    if not after or not before:
        return after, before
    waiting: defaultdict[Hashable, list[Sighting]] = defaultdict(list)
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
    return code.file, line if _is_new_side(code) else code.line_map.follow(line), hit.key, hit.severity


def _same_hunk(sighting: Sighting) -> Hashable:
    """A faulty line that was edited and is still faulty."""
    code, hit = sighting
    line = hit.span[0]
    if hit.key is not None or not code.line_map.is_changed(line):
        return None
    other_side = code.line_map.follow(line)
    hunk_start = other_side if _is_new_side(code) else code.file.after.line_map.follow(other_side)
    return code.file, hunk_start, hit.severity


def _tokens(sighting: Sighting) -> list[str]:
    code, hit = sighting
    first, last = hit.span
    text = "\n".join(code.document.lines[first - 1 : last]) if isinstance(hit.at, int | tuple) else hit.at.text()
    return _TOKEN.findall(text.replace("'", '"'))


def _same_code(sighting: Sighting) -> Hashable:
    hit = sighting.hit
    return hit.severity, tuple(_tokens(sighting)) if hit.key is None else hit.key


def _same_shape(sighting: Sighting) -> Hashable:
    """The same code but for its names: each becomes the number of its first appearance. Method names stay."""
    if sighting.hit.key is not None:
        return None
    tokens = _tokens(sighting)
    numbers: dict[str, int] = {}
    shape: list[str | int] = []
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_name = token.isidentifier() and not (previous == "." and following == "(")
        shape.append(numbers.setdefault(token, len(numbers)) if is_name else token)
    return sighting.hit.severity, tuple(shape)


def _same_code_in_file(sighting: Sighting) -> Hashable:
    return sighting.code.file, _same_code(sighting)


def _same_shape_in_file(sighting: Sighting) -> Hashable:
    shape = _same_shape(sighting)
    return shape and (sighting.code.file, shape)
