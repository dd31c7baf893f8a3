"""Puts text from a change or a model into Markdown, where it can do nothing but be read.

It cannot mention anyone, refer to an issue, link, embed an image or HTML, or run a forge's slash command.
"""

import re

from prparty.reports.text import inert, inert_line

_BREAK = "&#8203;"  # a zero-width space; a backslash does not stop a forge from seeing a mention


def escape(text: str) -> str:
    """One line of prose. Its `code` stays code. Not for a table cell, where a bar in code would end the cell."""
    pieces = re.split(r"((?<!`)`[^`]+`(?!`))", " ".join(inert(text).split()))
    escaped = "".join(piece if index % 2 else _escape_prose(piece) for index, piece in enumerate(pieces))
    return re.sub(r"^(\d*)([-+=/.)])", r"\1\\\2", escaped)  # a list, a rule or a command, were it to start a line


def code_span(text: str) -> str:
    text = inert_line(text) or " "
    ticks = "`" * (_longest_run(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def code_block(code: str, language: str = "") -> str:
    code = inert(code).removesuffix("\n")
    fence = "`" * max(3, _longest_run(code) + 1)
    rows = [fence + re.sub(r"[^\w+:-]", "", language), *code.split("\n"), fence]
    # Forges look for commands at the start of a raw line. Markdown takes an indented fence's indent off again.
    indent = " " if re.search(r"^/\w", code, re.MULTILINE) else ""
    return "\n".join(indent + row for row in rows)


def _escape_prose(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>&|~#$!{}]", r"\\\g<0>", text)
    return re.sub(r"@|[#!](?=\d)|:(?=//)|www(?=\.)|\bGH(?=-\d)", rf"\g<0>{_BREAK}", text, flags=re.IGNORECASE)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
