"""The operations under /v1/reviews and /v1/evaluations."""

import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from prparty.context.text import decode
from prparty.gateway.access.callers import Caller
from prparty.gateway.api.resources import Resource
from prparty.gateway.api.responses import event_stream, json_response
from prparty.gateway.api.uploads import Uploads
from prparty.gateway.lifecycle.manager import RunManager
from prparty.reports.json_form import from_json
from prparty.runtime.errors import BadInput, NotFound
from prparty.v1.gateway_pb2 import ListRequest, ResumeRequest, Run

Handler = Callable[[Request, Caller], Awaitable[Response]]

DIFF_TYPES = ("text/x-diff", "text/x-patch")


@dataclass(frozen=True)
class Routes:
    resource: Resource
    manager: RunManager
    uploads: Uploads

    def table(self) -> list[tuple[str, str, Handler]]:
        path = self.resource.path
        return [
            ("POST", path, self.create),
            ("GET", path, self.page),
            ("GET", path + "/{id}", self.get),
            ("GET", path + "/{id}/events", self.events),
            ("POST", path + "/{id}/cancel", self.cancel),
        ]

    async def create(self, request: Request, caller: Caller) -> Response:
        form = _parse(await self.uploads.read(request), request.headers.get("content-type", ""))
        asked = from_json(self.resource.request(), form)
        asked.detach = True
        events = self.manager.submit(caller, asked)
        last = first = await anext(events)
        location = {"Location": f"{self.resource.path}/{first.id}"}
        if "text/event-stream" in request.headers.get("accept", ""):
            return event_stream(events, location, first)
        async with aclosing(events):
            if "respond-async" in request.headers.get("prefer", ""):
                return json_response(await self.manager.summary(caller, first.id), 202, location)
            async for event in events:
                last = event
        return json_response(getattr(last, f"{self.resource.noun}_complete"), 200, location)

    async def page(self, request: Request, caller: Caller) -> Response:
        given = {name: request.query_params.get(name) or None for name in ("page_size", "page_token")}
        return json_response(await self.manager.page(caller, from_json(ListRequest(kind=self.resource.kind), given)))

    async def get(self, request: Request, caller: Caller) -> Response:
        found = await self.manager.get(caller, request.path_params["id"])
        self._check_kind(found.run)
        if result := found.WhichOneof("result"):
            return json_response(getattr(found, result))
        return json_response(found.run, 202, {"Retry-After": "1"})

    async def events(self, request: Request, caller: Caller) -> Response:
        after = request.headers.get("last-event-id") or request.query_params.get("after") or "0"
        if not after.isdecimal():
            raise BadInput("Last-Event-ID, or `after`, must be the sequence number of an event")
        sequence = from_json(ResumeRequest(), {"after_sequence": after}).after_sequence
        run = await self._find(request, caller)
        return event_stream(self.manager.follow(caller, run.id, sequence))

    async def cancel(self, request: Request, caller: Caller) -> Response:
        run = await self._find(request, caller)
        return json_response(await self.manager.cancel(caller, run.id))

    async def _find(self, request: Request, caller: Caller) -> Run:
        return self._check_kind(await self.manager.summary(caller, request.path_params["id"]))

    def _check_kind(self, run: Run) -> Run:
        if run.kind != self.resource.kind:
            raise NotFound(f"there is no {self.resource.noun} with this id")
        return run


def _parse(body: bytes, content_type: str) -> object:
    if content_type.lower().startswith(DIFF_TYPES):
        return {"patch": {"diff": decode(body)}}
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"the body is not JSON ({error}); to send a bare diff, set Content-Type: text/x-diff") from None
