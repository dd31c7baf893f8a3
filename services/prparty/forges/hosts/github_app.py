"""Trades a GitHub App's key for a token that opens one repository."""

import time

from prparty.forges.hosts.api import Api
from prparty.forges.links import Link
from prparty.forges.settings import ForgeSettings
from prparty.runtime.errors import BadInput

_RENEW_SECONDS = 45 * 60  # a token lasts an hour


class Installation:
    def __init__(self, link: Link, api_root: str, settings: ForgeSettings) -> None:
        self._link, self._api_root, self._settings = link, api_root, settings
        self._token, self._renew_at = "", 0.0

    async def token(self) -> str:
        if time.time() >= self._renew_at:
            app, repository = Api(self._link, self._api_root, app_jwt(self._settings)), self._link.repository
            installation = await app.get(f"/repos/{repository}/installation")
            path = f"/app/installations/{installation['id']}/access_tokens"
            granted = await app.send("POST", path, repositories=[repository.partition("/")[2]])
            self._token, self._renew_at = granted["token"], time.time() + _RENEW_SECONDS
        return self._token


def app_jwt(settings: ForgeSettings) -> str:
    import jwt  # slow to load, and only an App needs it

    now = int(time.time())
    claims = {"iat": now - 60, "exp": now + 540, "iss": settings.app_id.strip()}  # clocks may differ by a minute
    try:
        return jwt.encode(claims, settings.app_key.replace("\\n", "\n"), algorithm="RS256")
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise BadInput("PRPARTY_GITHUB_APP_KEY must be the App's private key, as PEM text") from None
