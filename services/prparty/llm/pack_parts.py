"""Divides excerpts and packs that are too large. Every changed line lands in exactly one part."""

from itertools import accumulate, groupby
from typing import NamedTuple

from prparty.llm.pack_text import CHANGED, excerpt_tokens, make_pack
from prparty.llm.tokens import estimate_tokens
from prparty.v1.pack_pb2 import Excerpt, Pack, Passage, PassageKind

_PART_NOTE = "one part of this file's diff; the rest is reviewed separately"
_SMALLEST_WORTH_HALVING = 400  # tokens; below this, size is not what troubles the model


class _Line(NamedTuple):
    passage: int
    kind: PassageKind.ValueType
    number: int
    text: str


def cut_to_fit(excerpt: Excerpt, tokens: int) -> list[Excerpt]:
    """Only a single line can stay larger than `tokens`. Parts with no changed line are left out."""
    if excerpt_tokens(excerpt) <= tokens:
        return [excerpt]
    lines = [
        _Line(
            index, passage.kind, passage.first_line + offset * (passage.kind != PassageKind.PASSAGE_KIND_REMOVED), text
        )
        for index, passage in enumerate(excerpt.passages)
        for offset, text in enumerate(passage.text.split("\n"))
    ]
    note = excerpt.note if _PART_NOTE in excerpt.note else "; ".join(filter(None, (excerpt.note, _PART_NOTE)))
    heading = Excerpt(path=excerpt.path, role=excerpt.role, note=note)
    room = tokens - excerpt_tokens(heading)
    parts, start, size = [], 0, 0
    costs = [estimate_tokens(f"{line.number} {line.text}\n") + 1 for line in lines]
    for end, cost in enumerate(costs):
        while size + cost > room and end > start:
            cut = _seam(lines, start, end)
            parts.append(lines[start:cut])
            start, size = cut, sum(costs[cut:end])
        size += cost
    parts.append(lines[start:])
    changed = [part for part in parts if any(line.kind != PassageKind.PASSAGE_KIND_KEPT for line in part)]
    return [_excerpt(heading, part) for part in changed] or [excerpt]


def _seam(lines: list[_Line], start: int, end: int) -> int:
    """Where to cut, late in the range: at a gap, or at the least indented line that follows a blank one."""

    def harm(index: int) -> tuple[bool, int, int]:
        above, line = lines[index - 1], lines[index]
        if line.number > above.number + 1:
            return False, -1, -index
        opens_block = not above.text.strip() and bool(line.text.strip())
        return not opens_block, len(line.text) - len(line.text.lstrip()), -index

    return min(range(end - (end - start) // 4, end + 1), key=harm)


def _excerpt(heading: Excerpt, lines: list[_Line]) -> Excerpt:
    excerpt = Excerpt(path=heading.path, role=heading.role, note=heading.note)
    for _, group in groupby(lines, key=lambda line: line.passage):
        run = list(group)
        text = "\n".join(line.text for line in run)
        excerpt.passages.append(Passage(kind=run[0].kind, first_line=run[0].number, text=text))
    return excerpt


def smaller_packs(pack: Pack) -> list[Pack]:
    """Packs of about half the size that hold the same changed lines; none if it can't be made smaller."""
    changed = [excerpt for excerpt in pack.excerpts if excerpt.role == CHANGED]
    background = [excerpt for excerpt in pack.excerpts if excerpt.role != CHANGED]
    sizes = list(accumulate(map(excerpt_tokens, changed)))
    if len(changed) > 1:
        middle = min(range(1, len(changed)), key=lambda index: abs(sizes[index - 1] - sizes[-1] / 2))
        groups = [changed[:middle], changed[middle:]]
    elif sizes[0] > max(_SMALLEST_WORTH_HALVING, pack.tokens / 3):
        groups = [[part] for part in cut_to_fit(changed[0], sizes[0] * 3 // 4)]
    else:
        groups = [changed]
    kept = within(background, sum(map(excerpt_tokens, background)) // 2)
    packs = [make_pack(group + kept) for group in groups]
    return packs if all(smaller.tokens < pack.tokens for smaller in packs) else []


def within(excerpts: list[Excerpt], tokens: int) -> list[Excerpt]:
    """As many as fit, earlier ones first."""
    kept = []
    for excerpt in excerpts:
        if (size := excerpt_tokens(excerpt)) <= tokens:
            kept.append(excerpt)
            tokens -= size
    return kept
