"""The Python client of a PR Party gateway.

async with Client("127.0.0.1:50051") as client:
    async for event in client.review(ReviewRequest(patch=Patch(diff=diff))):
        ...
"""

import prparty.runtime.rpc  # noqa: F401 (it sets gRPC's variables, so it comes first)

# isort: split
import asyncio
import os
import sys
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any, Self, TypeVar

import grpc

from prparty.runtime.addresses import Address, is_loopback
from prparty.runtime.errors import BadInput, Busy, PastLimit, PrPartyError, Unavailable, error_for
from prparty.runtime.rpc.credentials import read_pem
from prparty.runtime.rpc.options import NO_PROXY, channel_options
from prparty.runtime.rpc.status import own_error
from prparty.v1 import gateway_pb2 as api
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2_grpc import GatewayServiceStub
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest

Request = TypeVar("Request", ReviewRequest, EvaluateRequest)

_CALL_SECONDS = 30.0
_CANCEL_SECONDS = 2.0
# A gateway that never answered is more likely a wrong address than a restart.
_FIRST_CONTACT_SECONDS = 2.0


class Client:
    """Every method raises a kind of `prparty.runtime.errors.PrPartyError`.

    `address` is HOST:PORT, or grpcs://HOST:PORT for TLS. `token` and `ca_file` default to PRPARTY_TOKEN and
    PRPARTY_CA_FILE, and a CA file implies TLS. A stream that breaks, or is refused as busy, is tried again for
    `patience` seconds.
    """

    def __init__(
        self,
        address: str,
        *,
        token: str | None = None,
        tls: bool = False,
        ca_file: str | None = None,
        patience: float = 60.0,
    ) -> None:
        scheme, _, target = address.rpartition("://")
        if scheme not in ("", "grpc", "grpcs"):
            raise BadInput(f"the server's address is its gRPC one, as HOST:PORT or grpcs://HOST:PORT, not {address!r}")
        self._address = Address.parse(target, "the server's address")
        self._patience = patience
        self._token = (os.environ.get("PRPARTY_TOKEN", "") if token is None else token).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise BadInput("the token (PRPARTY_TOKEN) has a character that no token has")

        ca_file = ca_file or os.environ.get("PRPARTY_CA_FILE")
        options = channel_options(inner=False) + (NO_PROXY if is_loopback(self._address.host) else [])
        if tls or ca_file or scheme == "grpcs":
            credentials = grpc.ssl_channel_credentials(read_pem(ca_file, "PRPARTY_CA_FILE") if ca_file else None)
            self._channel = grpc.aio.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.aio.insecure_channel(target, options)
        self._stub = GatewayServiceStub(self._channel)
        self._to_cancel: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for run_id in list(self._to_cancel):
            await self._abandon(run_id)
        await self._channel.close()

    def review(self, request: ReviewRequest) -> AsyncGenerator[Event, None]:
        """The events, each once. Leaving early cancels the review, unless the request set `detach`."""
        return self._events(self._stub.Review, _resumable(request), cancel_on_leaving=not request.detach)

    def evaluate(self, request: EvaluateRequest) -> AsyncGenerator[Event, None]:
        """As `review`, for the council."""
        return self._events(self._stub.Evaluate, _resumable(request), cancel_on_leaving=not request.detach)

    def resume(self, run_id: str, after_sequence: int = 0) -> AsyncGenerator[Event, None]:
        """A run's events after a sequence number, to its end."""
        request = api.ResumeRequest(id=run_id, after_sequence=after_sequence)
        return self._events(self._stub.Resume, request, cancel_on_leaving=False)

    async def get(self, run_id: str) -> api.GetResponse:
        response: api.GetResponse = await self._call(self._stub.Get, api.GetRequest(id=run_id))
        return response

    async def list(self, request: api.ListRequest | None = None) -> api.ListResponse:
        response: api.ListResponse = await self._call(self._stub.List, request or api.ListRequest())
        return response

    async def cancel(self, run_id: str) -> api.Run:
        response: api.CancelResponse = await self._call(self._stub.Cancel, api.CancelRequest(id=run_id))
        return response.run

    async def _call(self, method: Any, request: Any, seconds: float = _CALL_SECONDS) -> Any:
        try:
            return await method(request, timeout=seconds, metadata=self._metadata())
        except grpc.aio.AioRpcError as failure:
            raise self._explain(failure) from None

    async def _events(self, method: Any, request: Any, *, cancel_on_leaving: bool) -> AsyncGenerator[Event, None]:
        run_id, failing_since = "", None
        try:
            while True:
                call = method(request, metadata=self._metadata())
                try:
                    async for response in call:
                        event = response.event
                        run_id, failing_since = event.id, None
                        method, request = self._stub.Resume, api.ResumeRequest(id=run_id, after_sequence=event.sequence)
                        if cancel_on_leaving and not event.HasField("review_complete"):
                            self._to_cancel.add(run_id)
                        else:
                            self._to_cancel.discard(run_id)
                        yield event
                    self._to_cancel.discard(run_id)
                    return
                except grpc.aio.AioRpcError as failure:
                    failing_since = failing_since or time.monotonic()
                    await self._wait_to_retry(self._explain(failure), failing_since, answered=bool(run_id))
                finally:
                    call.cancel()
        finally:
            await self._abandon(run_id)

    async def _wait_to_retry(self, error: PrPartyError, failing_since: float, *, answered: bool) -> None:
        waited = time.monotonic() - failing_since
        if isinstance(error, Busy):
            pause, patience = error.retry_after, self._patience
        elif isinstance(error, Unavailable):
            pause = min(0.1 + waited, 1.0)
            patience = self._patience if answered else min(self._patience, _FIRST_CONTACT_SECONDS)
        else:
            raise error from None
        if waited + pause > patience:
            raise error from None
        await asyncio.sleep(pause)

    async def _abandon(self, run_id: str) -> None:
        if run_id in self._to_cancel:
            self._to_cancel.remove(run_id)
            with suppress(PrPartyError):
                await self._call(self._stub.Cancel, api.CancelRequest(id=run_id), _CANCEL_SECONDS)

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        headers = {"authorization": f"Bearer {self._token}"} if self._token else {}
        if "opentelemetry.trace" in sys.modules:  # otherwise there is no trace to continue
            from opentelemetry import propagate

            propagate.inject(headers)
        return tuple(headers.items())

    def _explain(self, failure: grpc.aio.AioRpcError) -> PrPartyError:
        if (error := own_error(failure)) is not None:
            return error
        code, details = failure.code().name, failure.details() or ""
        if code == "RESOURCE_EXHAUSTED":
            return PastLimit(f"the change is larger than the gateway accepts (PRPARTY_MAX_REQUEST_MB): {details}")
        # A connection that is cut in mid-stream can surface as any of these.
        if code in ("UNAVAILABLE", "CANCELLED", "INTERNAL", "UNKNOWN"):
            return Unavailable(f"cannot reach the gateway at {self._address}: {details}")
        return error_for(code, details)


def _resumable(request: Request) -> Request:
    """The run must outlive a broken connection, and sending the request again must not start a second one."""
    copy = type(request)()
    copy.CopyFrom(request)
    copy.detach = True
    copy.request_id = request.request_id or uuid.uuid4().hex
    return copy
