"""A remote service that looks like a local one."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from prparty.runtime.deadlines import time_left
from prparty.runtime.errors import DeadlineExceeded, PastLimit, PrPartyError, Unauthenticated, Unavailable
from prparty.runtime.rpc.channel import RenewingChannel
from prparty.runtime.rpc.credentials import ServiceTrust
from prparty.runtime.rpc.methods import Method, methods_of
from prparty.runtime.rpc.options import MAX_MESSAGE_BYTES
from prparty.runtime.rpc.status import own_error
from prparty.runtime.telemetry.tracing import trace_headers

log = logging.getLogger(__name__)


class Stub:
    """Has the service's methods in snake case. They raise PrPartyError, and keep to the deadline in force."""

    def __init__(self, name: str, address: str, trust: ServiceTrust) -> None:
        self._name = name
        self._authorization = [("authorization", f"Bearer {token}") for token in trust.tokens[:1]]
        self._channel = RenewingChannel(address, trust.channel_credentials())
        for method in methods_of(name):
            setattr(self, method.python_name, self._bind(method))

    async def close(self) -> None:
        await self._channel.close()

    def _bind(self, method: Method) -> Callable[[Any], Awaitable[Any]]:
        form = (f"/{method.path}", method.request.SerializeToString, method.response.FromString)

        async def call(request: Any) -> Any:
            send = self._channel.current().unary_unary(*form)
            try:
                return await send(request, timeout=time_left(), metadata=(*self._authorization, *trace_headers()))
            except grpc.aio.AioRpcError as failure:
                raise self._explain(failure) from None

        return call

    def _explain(self, failure: grpc.aio.AioRpcError) -> PrPartyError:
        service = f"the {self._name} service"
        error = own_error(failure)
        if isinstance(error, Unauthenticated):  # the operator's mistake, which must not read as the caller's
            return Unavailable(f"{service} refused the gateway: check PRPARTY_SERVICE_TOKEN")
        if error is not None:
            return error
        log.warning("call failed", extra={"callee": self._name, "code": failure.code().name, "why": failure.details()})
        if failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            return DeadlineExceeded(f"{service} did not answer in time (PRPARTY_DEADLINE)")
        if failure.code() is grpc.StatusCode.RESOURCE_EXHAUSTED:
            return PastLimit(f"a message to or from {service} is past the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
        return Unavailable(f"{service} is unavailable")
