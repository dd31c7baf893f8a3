"""Prose and code as HTML. Whatever is in them stays text."""

import re
from textwrap import dedent

from markupsafe import Markup, escape
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound

from prparty.reports.text import inert

_CLASSES = {Token.Keyword: "keyword", Token.String: "string", Token.Number: "number", Token.Comment: "comment"}


def prose(text: str) -> Markup:
    """Picks out `code`."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(inert(text)))))


def highlighted(code: str, path: str) -> list[Markup]:
    """One piece of HTML for each line."""
    try:
        lexer = get_lexer_by_name(path.rpartition(".")[2], stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    rows: list[list[str]] = [[]]
    for token, text in lexer.get_tokens(dedent(inert(code))):
        name = next((name for kind, name in _CLASSES.items() if is_token_subtype(token, kind)), "")
        for index, piece in enumerate(text.split("\n")):
            if index:
                rows.append([])
            rows[-1].append(Markup('<span class="{}">{}</span>').format(name, piece) if name else piece)
    return [Markup().join(row) for row in rows[:-1]]  # a lexer ends its input with a line feed
