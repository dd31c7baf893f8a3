"""Bearer tokens signed by an OpenID Connect provider."""

import asyncio
import json
import logging
import time
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import jwt

from prparty.gateway.access.callers import TEAM_NAME
from prparty.runtime.addresses import is_loopback
from prparty.runtime.errors import BadInput, PermissionDenied, Unauthenticated, Unavailable

log = logging.getLogger(__name__)

# No shared-secret algorithm: with one, the public key would be enough to sign.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_CLOCK_SKEW = 30
_KEYS_KEPT_SECONDS = 600
_SECONDS_BETWEEN_FETCHES = 5  # so that made-up key ids cannot flood the provider


class Oidc:
    def __init__(self, issuer: str, audience: str, team_claim: str, teams: list[str]) -> None:
        if not (issuer and audience):
            raise BadInput("PRPARTY_OIDC_ISSUER and PRPARTY_OIDC_AUDIENCE must be set together")
        if not _is_private_channel(issuer):
            raise BadInput("PRPARTY_OIDC_ISSUER must be an https:// URL")
        self._issuer = issuer.rstrip("/")
        self._audience = audience
        self._team_claim = team_claim
        self._teams = teams
        self._keys: dict[str | None, Any] = {}
        self._fetched_at = -float("inf")
        self._fetching = asyncio.Lock()

    async def team_of(self, token: str) -> str:
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            claims = jwt.decode(
                token,
                key,
                _ALGORITHMS,
                audience=self._audience,
                issuer=[self._issuer, f"{self._issuer}/"],
                leeway=_CLOCK_SKEW,
                options={"require": ["exp"]},
            )
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("the token has expired") from None
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
            raise Unauthenticated("the token is from another issuer, or for another audience") from None
        except (jwt.PyJWTError, TypeError):  # TypeError: the header names an algorithm that does not fit the key
            raise Unauthenticated("the token is not valid") from None
        return self._team_in(claims.get(self._team_claim))

    def _team_in(self, claim: object) -> str:
        named = [name for name in (claim if isinstance(claim, list) else [claim]) if isinstance(name, str)]
        teams = [team for team in self._teams if team in named][:1] if self._teams else named
        if len(teams) != 1 or not TEAM_NAME.fullmatch(teams[0]):
            raise PermissionDenied(
                f"the token's `{self._team_claim}` claim must name one admitted team "
                "(PRPARTY_OIDC_TEAM_CLAIM, PRPARTY_OIDC_TEAMS)"
            )
        return teams[0]

    async def _key(self, key_id: str | None) -> Any:
        def due() -> bool:
            age = time.monotonic() - self._fetched_at
            return age > (_KEYS_KEPT_SECONDS if key_id in self._keys else _SECONDS_BETWEEN_FETCHES)

        if due():
            async with self._fetching:
                if due():
                    self._keys = await asyncio.to_thread(self._fetch_keys) or self._keys
                    self._fetched_at = time.monotonic()
        if not self._keys:
            raise Unavailable("the gateway cannot get the keys of its identity provider")
        if key_id not in self._keys:
            raise Unauthenticated("the token is not signed by a key of the identity provider")
        return self._keys[key_id]

    def _fetch_keys(self) -> dict[str | None, Any]:
        try:
            listed = _fetch(_fetch(f"{self._issuer}/.well-known/openid-configuration")["jwks_uri"])
            keys = [key for key in jwt.PyJWKSet.from_dict(listed).keys if key.public_key_use != "enc"]
        except (OSError, HTTPException, ValueError, KeyError, jwt.PyJWTError) as error:
            log.error("cannot get the identity provider's keys", extra={"why": str(error)})
            return {}
        by_id = {key.key_id: key.key for key in keys}
        return by_id | {None: keys[0].key} if len(keys) == 1 else by_id  # a token need not name the only key


def _fetch(url: str) -> Any:
    if not _is_private_channel(url):
        raise ValueError("the keys must be at an https:// URL")
    with urlopen(Request(url, headers={"User-Agent": "prparty"}), timeout=5) as response:
        return json.load(response)


def _is_private_channel(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
