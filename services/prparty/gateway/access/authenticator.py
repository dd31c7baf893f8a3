"""Turns a bearer token into a caller."""

from dataclasses import dataclass, field

from prparty.gateway.access.api_tokens import ApiTokens
from prparty.gateway.access.callers import DEFAULT_TEAM, Caller
from prparty.runtime.errors import BadInput, Unauthenticated


@dataclass(frozen=True)
class AccessSettings:
    api_tokens: str = field(default="", repr=False)
    repository_grants: str = ""
    oidc_issuer: str = ""
    oidc_audience: str = ""
    oidc_team_claim: str = "team"
    oidc_teams: str = ""


class Authenticator:
    def __init__(self, settings: AccessSettings) -> None:
        self._api_tokens = ApiTokens(_entries(settings.api_tokens))
        self._grants = [_grant(entry) for entry in _entries(settings.repository_grants)]
        self._oidc = None
        if settings.oidc_issuer or settings.oidc_audience:
            from prparty.gateway.access.oidc import Oidc  # its cryptography is 10 MiB that most gateways do not need

            teams = _entries(settings.oidc_teams)
            self._oidc = Oidc(settings.oidc_issuer, settings.oidc_audience, settings.oidc_team_claim, teams)
        self.required = bool(settings.api_tokens or self._oidc)

    async def caller(self, token: str) -> Caller:
        if not self.required:
            return self._member_of(DEFAULT_TEAM) if self._grants else Caller(DEFAULT_TEAM, ("*",))
        if not token:
            raise Unauthenticated(
                "this gateway needs a token: send `Authorization: Bearer TOKEN`, or set PRPARTY_TOKEN"
            )
        if team := self._api_tokens.team_of(token):
            return self._member_of(team)
        if self._oidc:
            return self._member_of(await self._oidc.team_of(token))
        raise Unauthenticated("the token is not valid")

    def _member_of(self, team: str) -> Caller:
        return Caller(team, tuple(pattern for grantee, pattern in self._grants if grantee in (team, "*")))


def _entries(text: str) -> list[str]:
    """Not split at spaces, which the names of a provider's groups often have."""
    return [entry.strip() for entry in text.replace(",", "\n").splitlines() if entry.strip()]


def _grant(entry: str) -> tuple[str, str]:
    team, _, pattern = entry.partition("=")
    if not (team and pattern) or " " in pattern:
        raise BadInput(f"PRPARTY_REPOSITORY_GRANTS: {entry!r} must be TEAM=PATTERN, such as web=github.com/acme/*")
    return team, pattern.rpartition("://")[2].rstrip("/").removesuffix(".git")
