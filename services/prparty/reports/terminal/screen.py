"""Writes wrapped lines. Everything passes through `words` or `line`, so no one's text is read as markup."""

import io
import sys
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from prparty.reports.text import inert, inert_line

WIDEST = 100  # longer lines of prose are hard to read
NARROWEST_TEXT = 10


class Glyphs(NamedTuple):
    rule: str
    gutter: str
    margin: str
    full: str
    empty: str
    dot: str
    quotes: str


_UNICODE = Glyphs("─", "▌", "│", "█", "░", "·", "“”")
_ASCII = Glyphs("-", "|", "|", "#", ".", "-", '""')


def line(text: str, style: str = "") -> Text:
    return Text.assemble((inert_line(text), style))


def words(text: str, style: str = "") -> Text:
    """Prose, with its `code` picked out."""
    prose = Text.assemble((inert(text).strip().expandtabs(4), style))
    prose.highlight_regex(r"`[^`\n]+`", "cyan")
    return prose


class Screen:
    def __init__(self, console: Console | None = None) -> None:
        if console is None and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # code may hold what the locale cannot show
        self.console = console or Console(markup=False, emoji=False, highlight=False)
        self.glyphs = _ASCII if self.console.options.ascii_only else _UNICODE
        self._after_space = False

    @property
    def width(self) -> int:
        return min(self.console.width, WIDEST)

    @property
    def coloured(self) -> bool:
        return self.console.color_system is not None and not self.console.no_color

    def write(self, *parts: Text | str, indent: Text | str = "", hang: Text | str | None = None) -> None:
        """Wraps the parts. The first row starts with `indent`, and the rest with `hang`, which is as wide."""
        for number, row in enumerate(self.wrap(Text.assemble(*parts), len(indent))):
            self.row(hang if number and hang is not None else indent, row)

    def write_code(self, code: Text, *, indent: Text, hang: Text) -> None:
        """The rest of a long line goes further in than its start, so that the code keeps its shape."""
        first, *rest = self.wrap(code, len(indent))
        self.row(indent, first)
        if rest:
            depth = len(code) - len(code.plain.lstrip())
            further = hang + " " * min(depth + 4, self.width // 4)
            self.write(code[len(code) - len(code.plain[len(first) :].lstrip()) :], indent=further)

    def wrap(self, text: Text, indent: int) -> list[Text]:
        return list(text.wrap(self.console, max(self.width - indent, NARROWEST_TEXT)))

    def row(self, *parts: Text | str) -> None:
        """One row that is never broken, so that a path stays whole for a search or a click."""
        row = Text.assemble(*parts)
        row.rstrip()
        self.console.print(row, soft_wrap=True)
        self._after_space = False

    def space(self) -> None:
        """One empty row, however often it is asked for."""
        if not self._after_space:
            self.console.print()
            self._after_space = True

    def heading(self, *parts: Text | str, style: str = "dim") -> None:
        title = Text.assemble(*parts)
        rest = self.width - title.cell_len - 4
        self.space()
        if rest > 0:
            self.row(line(self.glyphs.rule * 2, style), " ", title, " ", line(self.glyphs.rule * rest, style))
        else:
            self.write(title)

    def dotted(self, *parts: str) -> str:
        return f" {self.glyphs.dot} ".join(filter(None, parts))
