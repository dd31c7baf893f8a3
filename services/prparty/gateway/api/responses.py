"""Messages, errors and events as HTTP responses."""

import json
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing

from google.protobuf.message import Message
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.responses import JSONResponse, Response

from prparty.gateway.lifecycle.manager import Events
from prparty.reports.json_form import event_to_json, to_json
from prparty.runtime.errors import Busy, PrPartyError, Unauthenticated, Unavailable
from prparty.runtime.rpc.options import STALLED_READER_SECONDS
from prparty.v1.event_pb2 import Event

_PING_SECONDS = 10  # proxies close a connection that is quiet for 30 s or more
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 413,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse(
        to_json(content) if isinstance(content, Message) else content, status, _HEADERS | {**(headers or {})}
    )


def error_response(error: PrPartyError) -> Response:
    status, headers = _STATUSES.get(error.code, 500), {}
    if isinstance(error, Busy):
        status, headers = 429, {"Retry-After": str(math.ceil(error.retry_after))}
    elif isinstance(error, Unavailable):
        headers = {"Retry-After": "1"}
    elif isinstance(error, Unauthenticated):
        headers = {"WWW-Authenticate": "Bearer"}
    return json_response(_error_form(error), status, headers)


def event_stream(events: Events, headers: Mapping[str, str] | None = None, first: Event | None = None) -> Response:
    """`first` is an event already taken from `events`, to learn whether the request was accepted."""

    async def frames() -> AsyncIterator[ServerSentEvent]:
        async with aclosing(events):
            try:
                if first is not None:
                    yield _frame(first)
                async for event in events:
                    yield _frame(event)
            except PrPartyError as error:
                yield ServerSentEvent(json.dumps(_error_form(error)), event="error", sep="\n")

    headers = _HEADERS | {**(headers or {})}
    return EventSourceResponse(
        frames(), 200, headers, ping=_PING_SECONDS, sep="\n", send_timeout=STALLED_READER_SECONDS
    )


def _frame(event: Event) -> ServerSentEvent:
    form = event_to_json(event)
    return ServerSentEvent(json.dumps(form["data"]), event=form["event"], id=str(event.sequence), sep="\n")


def _error_form(error: PrPartyError) -> dict[str, object]:
    return {"error": {"code": error.code.lower(), "message": str(error).encode(errors="replace").decode()}}
