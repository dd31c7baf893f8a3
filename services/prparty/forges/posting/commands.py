"""What maintainers ask for in comments."""

import re
from typing import NamedTuple

_COMMAND = r"(?i)\s*/prparty[ \t]+(dismiss|review)(?:\s+|$)(?:`?([0-9a-f]{12})\b`?[:,]?)?"
_LONGEST_REASON = 300


class Command(NamedTuple):
    verb: str
    finding_id: str  # may be empty
    reason: str


def parse_command(body: str) -> Command | None:
    """A command opens its comment, so one that is quoted or merely spoken of is none."""
    if not (match := re.match(_COMMAND, body)):
        return None
    return Command(match[1].lower(), (match[2] or "").lower(), body[match.end() :].strip()[:_LONGEST_REASON])
