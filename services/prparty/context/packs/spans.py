"""Which lines of a document explain a name."""

from collections.abc import Iterable, Iterator
from itertools import islice

from prparty.domain.changes import Span
from prparty.domain.names import distinct_runs
from prparty.domain.patterns import regex
from prparty.syntax.document import Document
from prparty.syntax.functions import comments_above
from prparty.syntax.nodes import first_line, span

_NAME = regex(r"[A-Za-z_$][\w$]*")
_DEFINITION_LINES = 40  # of a longer one, the opening says most
_CLASS_LINES = 15
_COMMENT_LINES = 8
_NAMESAKES = 2  # a name with more definitions in one file points at none of them
_MOST_NAMES = 50
_USES_PER_NAME = 6
_SITE_MARGIN = 4
_IMPORTING = regex(r"\s*(import|from|require|use|using)\b")
_LONGEST_LINE = 500


def names_in(texts: Iterable[str]) -> list[str]:
    """Each once, in order of appearance."""
    return list(dict.fromkeys(_NAME.findall(distinct_runs("\n".join(texts)))))


def definition_spans(document: Document, names: Iterable[str]) -> list[Span]:
    """In the order of the names, each with the comment above it."""
    found = []
    for name in names:
        nodes = document.definitions.get(name, [])
        for node in nodes if len(nodes) <= _NAMESAKES else []:
            first, last = span(node)
            top = max(min([first, *map(first_line, comments_above(node))]), first - _COMMENT_LINES)
            shown = _CLASS_LINES if last - first > 2 * _DEFINITION_LINES and name[0].isupper() else _DEFINITION_LINES
            found.append((top, min(last, first + shown)))
    return found


def use_spans(document: Document, names: Iterable[str]) -> list[Span]:
    """The lines around each use of the names. The first use of each name comes before any second use."""
    uses = [
        (bool(_IMPORTING.match(line)), rank, number)
        for name in islice(names, _MOST_NAMES)
        for rank, number in enumerate(islice(_lines_naming(document.text, name), _USES_PER_NAME))
        if len(line := document.lines[number - 1]) <= _LONGEST_LINE
    ]
    return [
        (number, number) if is_import else (max(1, number - _SITE_MARGIN), number + _SITE_MARGIN)
        for is_import, _, number in sorted(uses)
    ]


def _lines_naming(text: str, name: str) -> Iterator[int]:
    """A plain search, because compiling a pattern for each name costs more than the whole scan."""
    line, counted_to, start = 1, 0, text.find(name) if name else -1
    while start >= 0:
        end = start + len(name)
        if not any(edge.isalnum() or edge == "_" for edge in text[start - 1 : start] + text[end : end + 1]):
            line, counted_to = line + text.count("\n", counted_to, start), start
            yield line
        start = text.find(name, end)


def spans_within(document: Document, spans: Iterable[Span], characters: int) -> list[Span]:
    """As many as fit, earlier ones first."""
    kept = []
    for first, last in spans:
        size = sum(len(line) + 5 for line in document.lines[first - 1 : last])
        if size <= characters:
            kept.append((first, last))
            characters -= size
    return kept
