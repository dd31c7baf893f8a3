"""The hidden first line of our comments, which is all the memory that a pull request needs.

A marker counts only there, and only in a comment that our own account wrote, so no quoted text can pass for one.
"""

import base64
import json
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from prparty.forges.forge import MARKER_OPENING

_MARKER = rf"{MARKER_OPENING}(finding|summary) ([A-Za-z0-9+/=]+) -->"
_LEDGER_CHARACTERS = 18_000  # before encoding; the rest of a summary needs room too


class State(StrEnum):
    OPEN = "open"
    FIXED = "fixed"
    DISMISSED = "dismissed"


class Entry(NamedTuple):
    """A finding that was reported once."""

    fingerprint: str
    path: str
    title: str
    finder: str  # one of those in `coverage`
    rule: str
    state: State = State.OPEN

    @property
    def id(self) -> str:
        return self.fingerprint[:12]


class Ledger(NamedTuple):
    stamp: str  # of the head and the commands that the summary answers
    entries: list[Entry]


def finding_marker(entry: Entry) -> str:
    return _marker("finding", entry)


def summary_marker(stamp: str, entries: Sequence[Entry]) -> str:
    """Keeps the entries that fit, from the first."""
    kept, room = [], _LEDGER_CHARACTERS
    for entry in entries:
        if (room := room - len(json.dumps(entry)) - 2) >= 0:
            kept.append(entry)
    return _marker("summary", Ledger(stamp, kept))


def read_marker(body: str) -> Entry | Ledger | None:
    if not (match := re.match(_MARKER, body)):
        return None
    try:
        content = json.loads(base64.b64decode(match[2]))
        return _entry(content) if match[1] == "finding" else Ledger(content[0], list(map(_entry, content[1])))
    except (ValueError, TypeError, LookupError):  # someone with the right to edit it did
        return Ledger("", []) if match[1] == "summary" else None


def _entry(fields: list[str]) -> Entry:
    fingerprint, path, title, finder, rule, state = map(str, fields)
    return Entry(fingerprint, path, title, finder, rule, State(state))


def _marker(kind: str, content: object) -> str:
    return f"{MARKER_OPENING}{kind} {base64.b64encode(json.dumps(content).encode()).decode()} -->"
