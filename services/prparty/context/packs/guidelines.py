"""The parts of a guideline file that bear on a review."""

import re
from collections.abc import Iterator

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.syntax.document import Document

_ABOUT_CODE = regex(
    r"review|convention|style|\brules?\b|standard|secur|architect|pattern|coding|principle|philosophy|practice"
    r"|code (guide|quality)|pitfall|gotcha|migration|accessib",
    re.IGNORECASE,
)
_LONGEST_WHOLE = 1500  # characters


def rule_spans(document: Document) -> list[Span]:
    """Paragraphs, those under a heading about code first. A long guide for contributors gives only those."""
    paragraphs = list(_paragraphs(document))
    about_code = [span for span, is_about_code in paragraphs if is_about_code]
    if "contributing" in document.path.lower() and (about_code or len(document.text) > _LONGEST_WHOLE):
        return about_code
    return about_code + [span for span, is_about_code in paragraphs if not is_about_code]


def _paragraphs(document: Document) -> Iterator[tuple[Span, bool]]:
    """Each heading, list item, fenced block or paragraph, and whether any heading above it is about code."""
    start, fenced, level_about_code = 1, False, 0
    for number, line in enumerate(document.lines, 1):
        heading = None if fenced else re.match(r"#+(?= )", line)
        if number > start and not fenced and (heading or not document.lines[number - 2] or line[:2] in ("- ", "* ")):
            yield (start, number - 1), bool(level_about_code)
            start = number
        if heading and (not level_about_code or heading.end() <= level_about_code):
            level_about_code = heading.end() if _ABOUT_CODE.search(line) else 0
        fenced ^= line.lstrip().startswith("```")
    yield (start, len(document.lines)), bool(level_about_code)
