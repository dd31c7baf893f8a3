"""Serves one service over gRPC, with health and reflection."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any
from weakref import WeakValueDictionary

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from prparty.runtime.addresses import Address
from prparty.runtime.deadlines import deadline_in
from prparty.runtime.errors import BadInput, PrPartyError
from prparty.runtime.garbage import count_received
from prparty.runtime.process import LAST_WORD_SECONDS
from prparty.runtime.rpc.credentials import bearer_token
from prparty.runtime.rpc.methods import Method, methods_of
from prparty.runtime.rpc.options import MAX_MESSAGE_BYTES, STALLED_READER_SECONDS, UPLOAD_SECONDS, server_options
from prparty.runtime.rpc.status import to_status
from prparty.runtime.telemetry.requests import served

# Given the caller's token, returns the object whose methods answer it, or raises Unauthenticated.
Admit = Callable[[str], Awaitable[object]]
Context = grpc.aio.ServicerContext[Any, Any]

_UPLOADS_AT_ONCE = 8  # for each token


class GrpcServer:
    def __init__(
        self,
        name: str,
        admit: Admit,
        address: Address,
        credentials: grpc.ServerCredentials | None,
        max_request_bytes: int = MAX_MESSAGE_BYTES,
    ) -> None:
        methods = methods_of(name)
        self._service = methods[0].service
        self._server = grpc.aio.server(options=server_options(max_request_bytes))
        self._health = health.aio.HealthServicer()
        uploads = _Uploads()
        handlers = {method.name: _handler(method, admit, uploads) for method in methods}
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(self._service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([self._service, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        self.address = address._replace(port=self._bind(address, credentials))

    def _bind(self, address: Address, credentials: grpc.ServerCredentials | None) -> int:
        try:
            if credentials:
                return self._server.add_secure_port(str(address), credentials)
            return self._server.add_insecure_port(str(address))
        except RuntimeError:
            raise BadInput(f"cannot listen on {address}: it is in use, or not an address of this machine") from None

    async def start(self) -> None:
        await self._health.set(self._service, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()

    async def fail_readiness(self) -> None:
        await self._health.enter_graceful_shutdown()

    async def stop(self, grace: float) -> None:
        await self._server.stop(grace + LAST_WORD_SECONDS)


class _Uploads:
    """gRPC takes a request in only when asked to, so callers' turns bound the memory of those on their way."""

    def __init__(self) -> None:
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def read(self, method: Method, context: Context, token: str) -> Any:
        turns = self._turns.setdefault(token, asyncio.Semaphore(_UPLOADS_AT_ONCE))
        with suppress(DecodeError, TimeoutError):
            async with turns, asyncio.timeout(UPLOAD_SECONDS):
                if isinstance(data := await context.read(), bytes):
                    count_received(len(data))
                    return method.request.FromString(data)
        raise BadInput(f"the call holds no valid {method.request.DESCRIPTOR.name}")


def _handler(method: Method, admit: Admit, uploads: _Uploads) -> "grpc.RpcMethodHandler[Any, Any]":
    async def handle(_: AsyncIterator[bytes], context: Context) -> Any:
        headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
        try:
            with served(method.path, headers), deadline_in(context.time_remaining()):
                token = bearer_token(headers.get("authorization", ""))
                servicer = await admit(token)
                answer = getattr(servicer, method.python_name)(await uploads.read(method, context, token))
                if not method.streams:
                    return await answer
                async with aclosing(answer):
                    async for response in answer:
                        await _write(context, response)
        except PrPartyError as error:
            await context.abort(*to_status(error))

    # On the wire one request is a stream of one. Taking it as such lets a stranger be refused before it is read.
    build = grpc.stream_stream_rpc_method_handler if method.streams else grpc.stream_unary_rpc_method_handler
    return build(handle, response_serializer=method.response.SerializeToString)


async def _write(context: Context, response: Any) -> None:
    try:
        async with asyncio.timeout(STALLED_READER_SECONDS):
            await context.write(response)
    except (grpc.aio.InternalError, TimeoutError):  # the caller has left, or stopped reading
        raise asyncio.CancelledError from None
