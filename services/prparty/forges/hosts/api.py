"""Requests to one forge's REST API, with its answers turned into our errors."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from prparty import __version__
from prparty.domain.secrets import mask
from prparty.forges.links import Link
from prparty.runtime.errors import (
    BadInput,
    Busy,
    NotFound,
    PastLimit,
    PermissionDenied,
    PrPartyError,
    Unauthenticated,
    Unavailable,
)
from prparty.runtime.http import client_for, httpx, retry_after

_ANSWER_SECONDS = 60
_PAGE_SIZE = 100
_MOST_PAGES = 200
_UNSTATED_WAIT = 60.0  # GitHub's advice for a secondary limit that names no time


class Rejected(BadInput):
    """The forge understood the request and will not have it."""


class Api:
    """Every URL is built here from the forge's own address, and none is taken from an answer."""

    def __init__(self, link: Link, root: str, token: str | Callable[[], Awaitable[str]]) -> None:
        self._link, self._root, self._token = link, root, token

    async def token(self) -> str:
        return self._token if isinstance(self._token, str) else await self._token()

    async def get(self, path: str) -> Any:
        return await self.send("GET", path)

    async def send(self, method: str, path: str, /, **fields: object) -> Any:
        return self._json(await self._request(method, path, json=fields or None))

    async def pages(self, path: str, size_name: str = "per_page") -> list[Any]:
        items: list[Any] = []
        for page in range(1, _MOST_PAGES + 1):
            response = await self._request("GET", path, params={size_name: _PAGE_SIZE, "page": page})
            items += (found := self._json(response) or [])
            # Some of Gitea's lists give a total and no link.
            if not found or ("next" not in response.links and len(items) >= _number(response, "x-total-count")):
                return items
        raise PastLimit(f"{self._link} has more than {len(items):,} comments")

    async def _request(self, method: str, path: str, **content: Any) -> httpx.Response:
        headers = {"User-Agent": f"prparty/{__version__}", "Accept": "application/json"}
        if token := await self.token():
            headers["Authorization"] = f"Bearer {token}"
        try:
            async with client_for(self._root, _ANSWER_SECONDS) as client:
                response = await client.request(method, self._root + path, headers=headers, **content)
        except httpx.HTTPError as error:
            raise Unavailable(f"cannot reach {self._link.root} ({type(error).__name__})") from None
        if not response.is_success:
            raise self._error(response, f"{method} {path}", token)
        return response

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise BadInput(f"{self._link.root} does not answer as a {self._link.kind} API does") from None

    def _error(self, response: httpx.Response, request: str, token: str) -> PrPartyError:
        status, root, variable = response.status_code, self._link.root, self._link.kind.variable
        complaint = _complaint(response, token)
        if (wait := _asked_wait(response, complaint)) is not None:
            return Busy(f"{root} asks us to wait {wait:.0f} s", wait)
        if status >= 500 or status in (408, 409):
            return Unavailable(f"{root} answered {status} to {request}")
        if status < 400:
            return BadInput(f"{root} redirects {request}; give the repository's present address")
        remedy = (
            f"check the address and {variable('TOKEN')}"
            if token
            else f"set {variable('TOKEN')}, and {variable('URL')} to {root}"
        )
        kind = {401: Unauthenticated, 403: PermissionDenied, 404: NotFound}.get(status)
        said = f"{root} answered {status} to {request} ({complaint})"
        return kind(f"{said}; {remedy}") if kind else Rejected(said)


def _complaint(response: httpx.Response, token: str) -> str:
    text = response.reason_phrase
    with suppress(ValueError, LookupError, TypeError):
        text = str(response.json()["message"])
    return mask(text.replace(token, "[token]") if token else text)[:200]


def _asked_wait(response: httpx.Response, complaint: str) -> float | None:
    """None unless this is a rate limit, which GitHub also signals with 403."""
    status = response.status_code
    if status in (403, 429, 503) and (asked := retry_after(response.headers)) is not None:
        return asked
    if status in (403, 429) and response.headers.get("x-ratelimit-remaining") == "0":
        return max(1.0, _number(response, "x-ratelimit-reset") - time.time())
    return _UNSTATED_WAIT if status == 429 or (status == 403 and "rate limit" in complaint.lower()) else None


def _number(response: httpx.Response, header: str) -> int:
    value = response.headers.get(header, "")
    return int(value) if value.isdecimal() else 0
