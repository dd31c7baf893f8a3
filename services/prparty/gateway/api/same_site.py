"""Without authentication, only this machine's programs and the gateway's own page may call.

Listening on loopback is not enough: any site that the user visits can make their browser call there.
"""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from prparty.gateway.api.responses import error_response
from prparty.runtime.addresses import is_loopback
from prparty.runtime.errors import PermissionDenied

_REMEDY = "set PRPARTY_API_TOKENS to allow it"


class SameSiteOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        objection = _objection(scope) if scope["type"] == "http" else None
        answer = error_response(PermissionDenied(f"{objection}; {_REMEDY}")) if objection else self._app
        await answer(scope, receive, send)


def _objection(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name):  # a site can point its own name at 127.0.0.1, and is then of the same origin
        return "this gateway answers only to localhost"
    foreign_origin = headers.get("origin") not in (None, f"{scope['scheme']}://{host}")
    foreign_site = headers.get("sec-fetch-site") not in (None, "none", "same-origin")
    follows_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
    if foreign_origin or (foreign_site and not follows_link):
        return "this gateway refuses requests from other sites' pages"
    return None
