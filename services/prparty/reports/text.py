"""Makes other people's text safe to show."""

import re

# Controls but tab and line feed; marks that reorder or hide text; separators; lone surrogates.
ACTIVE_CHARACTERS = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ud800-\udfff\ufeff]"
)


def inert(text: str) -> str:
    """Spells out, as `\\x1b` or `\\u202e`, each character that would steer a terminal or reorder a line."""
    return re.sub(
        ACTIVE_CHARACTERS, lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n")
    )


def inert_line(text: str) -> str:
    """For a path or a title, in which a line break could forge a line of the report."""
    return inert(text).replace("\n", "\\n").replace("\t", " ")


def counted(number: int, noun: str) -> str:
    """Such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
