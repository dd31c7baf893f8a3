"""The gateway's HTTP application."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from prparty.gateway.access.authenticator import Authenticator
from prparty.gateway.access.callers import Caller
from prparty.gateway.api.openapi import openapi_document
from prparty.gateway.api.resources import RESOURCES
from prparty.gateway.api.responses import error_response, json_response
from prparty.gateway.api.routes import Handler, Routes
from prparty.gateway.api.same_site import SameSiteOnly
from prparty.gateway.api.uploads import Uploads
from prparty.gateway.lifecycle.limits import Limits
from prparty.gateway.lifecycle.manager import RunManager
from prparty.runtime.errors import BadInput, NotFound, PrPartyError
from prparty.runtime.probes import Answer, health_answer, metrics_answer
from prparty.runtime.rpc.credentials import bearer_token
from prparty.runtime.telemetry.requests import served


def create_app(
    manager: RunManager, authenticator: Authenticator, limits: Limits, public_url: str, routers: Sequence[APIRouter]
) -> FastAPI:
    """`routers` are mounted with no authentication: each is public, or checks its callers itself."""
    # FastAPI's own telemetry would record paths and the text of exceptions.
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    app.state.ready = True
    if not authenticator.required:
        app.add_middleware(SameSiteOnly)

    async def who(request: Request, caller: Caller) -> Response:
        return json_response({"team": caller.team, "authenticated": authenticator.required})

    uploads = Uploads(limits.max_request_bytes, "PRPARTY_MAX_REQUEST_MB")
    table = [row for resource in RESOURCES for row in Routes(resource, manager, uploads).table()]
    for method, path, handler in [*table, ("GET", "/v1/caller", who)]:
        app.add_route(path, _Endpoint(f"{method} {path}", handler, authenticator), [method])  # type: ignore[arg-type]

    @app.get("/healthz")
    async def health() -> Response:
        return _probe(health_answer(app.state.ready))

    @app.get("/metrics")
    async def metrics() -> Response:
        return _probe(metrics_answer())

    @app.get("/openapi.json")
    async def openapi(request: Request) -> Response:
        return json_response(
            openapi_document((public_url or str(request.base_url)).rstrip("/"), authenticator.required)
        )

    for router in routers:
        app.include_router(router)
    app.add_exception_handler(PrPartyError, _on_error)
    app.add_exception_handler(404, _on_error)
    app.add_exception_handler(405, _on_wrong_method)
    return app


@dataclass(frozen=True)
class _Endpoint:
    """An ASGI application, so that its span and its timing cover a stream to the end."""

    name: str
    handler: Handler
    authenticator: Authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with served(self.name, request.headers):
            caller = await self.authenticator.caller(bearer_token(request.headers.get("authorization", "")))
            response = await self.handler(request, caller)
            with suppress(TimeoutError):  # the reader stalled; it can resume
                await response(scope, receive, send)


def _probe(answer: Answer) -> Response:
    return Response(answer.body, answer.status, media_type=answer.content_type)


async def _on_wrong_method(request: Request, error: Exception) -> Response:
    response = error_response(BadInput(f"this path does not take {request.method}; see /openapi.json"))
    response.status_code = 405
    response.headers.update(getattr(error, "headers", None) or {})
    return response


async def _on_error(request: Request, error: Exception) -> Response:
    return error_response(error if isinstance(error, PrPartyError) else NotFound("nothing is here; see /openapi.json"))
