"""Finds secrets in text, and masks them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.patterns import regex

MASK = "[masked]"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


# Each shape is tried only on text that holds one of its hints, in lower case.
_SHAPES = (
    ("AWS access key", ("akia", "asia"), regex(r"\b((?:AKIA|ASIA)[0-9A-Z]{16})\b")),
    ("GitHub token", ("gh", "github_pat_"), regex(r"\b((?:gh[pousr]|github_pat)_[\w.-]{30,})")),
    ("private key", ("private key",), regex(r"PRIVATE KEY(?: BLOCK)?-----([^-]{40,})")),
    ("password in a URL", ("://",), regex(r"://[^\s:/@]{1,64}:([^\s/@$<{]{4,128})@")),
    (
        "credential",
        ("secret", "passw", "token", "key"),
        regex(r"""(?:secret|passw(?:or)?d|token|api_?key)\w{0,30}["']?\s{0,9}[:=]\s{0,9}["']([^\s"']{8,})["']""", re.I),
    ),
)


def find_secrets(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    for kind, hints, shape in _SHAPES:
        if any(hint in lowered for hint in hints):
            yield from (Secret(kind, *match.span(1)) for match in shape.finditer(text))


def mask(text: str) -> str:
    """The text without its secrets. Every line keeps its number."""
    pieces, position = [], 0
    for secret in sorted(find_secrets(text), key=lambda secret: secret.start):
        if secret.end > position:
            start = max(secret.start, position)
            hidden = "\n".join(MASK if line.strip() else line for line in text[start : secret.end].split("\n"))
            pieces += [text[position:start], hidden]
            position = secret.end
    return "".join([*pieces, text[position:]])
