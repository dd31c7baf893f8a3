"""The tokens that the operator hands out."""

import hashlib
import re
from datetime import UTC, date, datetime

from prparty.gateway.access.callers import DEFAULT_TEAM, TEAM_NAME
from prparty.runtime.errors import BadInput, Unauthenticated
from prparty.runtime.rpc.credentials import check_token_form

_SETTING = "PRPARTY_API_TOKENS"
_ENTRY = re.compile(r"(?:(?P<team>[^:]*):)?(?P<token>.*?)(?:@(?P<expiry>[0-9-]+))?")


class ApiTokens:
    def __init__(self, entries: list[str]) -> None:
        """Each entry is `[TEAM:]TOKEN[@LAST-DAY]`."""
        # Looked up by hash, so the time of a lookup tells nothing about a token.
        self._grants: dict[bytes, tuple[str, date]] = {}
        for number, entry in enumerate(entries, 1):
            where = f"{_SETTING}, entry {number}"
            parts = _ENTRY.fullmatch(entry)
            assert parts  # every part but the token is optional
            team = DEFAULT_TEAM if parts["team"] is None else parts["team"]
            if not TEAM_NAME.fullmatch(team):
                raise BadInput(f"{where}: the team's name must have 1 to 200 characters")
            check_token_form(parts["token"], where)
            try:
                last_day = date.fromisoformat(parts["expiry"]) if parts["expiry"] else date.max
            except ValueError:
                raise BadInput(f"{where}: the last day must be a date such as 2030-12-31") from None
            if self._grants.setdefault(_hash(parts["token"]), (team, last_day)) != (team, last_day):
                raise BadInput(f"{where}: the same token is listed twice")

    def team_of(self, token: str) -> str | None:
        team, last_day = self._grants.get(_hash(token), (None, date.max))
        if datetime.now(UTC).date() > last_day:
            raise Unauthenticated("the token has expired")
        return team


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
