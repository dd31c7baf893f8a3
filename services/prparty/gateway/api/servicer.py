"""GatewayService, for one caller."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import TypeVar

from prparty.gateway.access.callers import Caller
from prparty.gateway.lifecycle.manager import Events, RunManager
from prparty.v1 import gateway_pb2 as api
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest

Response = TypeVar("Response")


@dataclass(frozen=True)
class GatewayServicer:
    manager: RunManager
    caller: Caller

    def review(self, request: ReviewRequest) -> AsyncGenerator[api.ReviewResponse, None]:
        return _wrapped(self.manager.submit(self.caller, request), api.ReviewResponse)

    def evaluate(self, request: EvaluateRequest) -> AsyncGenerator[api.EvaluateResponse, None]:
        return _wrapped(self.manager.submit(self.caller, request), api.EvaluateResponse)

    def resume(self, request: api.ResumeRequest) -> AsyncGenerator[api.ResumeResponse, None]:
        return _wrapped(self.manager.follow(self.caller, request.id, request.after_sequence), api.ResumeResponse)

    async def get(self, request: api.GetRequest) -> api.GetResponse:
        return await self.manager.get(self.caller, request.id)

    async def list(self, request: api.ListRequest) -> api.ListResponse:
        return await self.manager.page(self.caller, request)

    async def cancel(self, request: api.CancelRequest) -> api.CancelResponse:
        return api.CancelResponse(run=await self.manager.cancel(self.caller, request.id))


async def _wrapped(events: Events, response: Callable[..., Response]) -> AsyncGenerator[Response, None]:
    async with aclosing(events):
        async for event in events:
            yield response(event=event)
