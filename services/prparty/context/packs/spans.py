"""Which lines of a document explain a name."""

import re
from collections.abc import Iterable

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.syntax.document import Document
from prparty.syntax.functions import comments_above
from prparty.syntax.nodes import first_line, span

_NAME = regex(r"[A-Za-z_$][\w$]*")
_DEFINITION_LINES = 40  # of a longer one, the opening says most
_CLASS_LINES = 15
_COMMENT_LINES = 8
_NAMESAKES = 2  # a name with more definitions in one file points at none of them
_SITE_MARGIN = 4
_IMPORTING = regex(r"\s*(import|from|require|use|using)\b")
_LONGEST_LINE = 500


def names_in(texts: Iterable[str]) -> list[str]:
    """Each once, in order of appearance."""
    return list(dict.fromkeys(_NAME.findall("\n".join(texts))))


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
    wanted = "|".join(map(re.escape, sorted(names)))
    if not wanted:
        return []
    pattern = re.compile(rf"(?<![\w$])({wanted})(?![\w$])")
    seen: dict[str, int] = {}
    uses = []
    for number, line in enumerate(document.lines, 1):
        if len(line) <= _LONGEST_LINE and (match := pattern.search(line)):
            seen[match[1]] = seen.get(match[1], 0) + 1
            uses.append((bool(_IMPORTING.match(line)), seen[match[1]], number))
    return [(max(1, number - _SITE_MARGIN), number + _SITE_MARGIN) for *_, number in sorted(uses)]


def spans_within(document: Document, spans: Iterable[Span], characters: int) -> list[Span]:
    """As many as fit, earlier ones first."""
    kept = []
    for first, last in spans:
        size = sum(len(line) + 5 for line in document.lines[first - 1 : last])
        if size <= characters:
            kept.append((first, last))
            characters -= size
    return kept
