"""A channel to an inner service that finds it again as soon as it is back."""

import time

import grpc

from prparty.runtime.rpc.options import NO_PROXY, channel_options

_SECONDS_BETWEEN_RENEWALS = 0.5


class RenewingChannel:
    """A service with no ready replica has no DNS record. After each failed lookup gRPC waits longer, up to two
    minutes, and no option shortens that. A new channel looks the name up at once."""

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        self._address = address
        self._credentials = credentials
        self._open()

    def current(self) -> grpc.aio.Channel:
        """Hold it until the call ends. An old channel closes when the last holder lets go."""
        failing = self._current.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE
        if failing and time.monotonic() - self._opened_at > _SECONDS_BETWEEN_RENEWALS:
            self._open()
        return self._current

    async def close(self) -> None:
        await self._current.close()

    def _open(self) -> None:
        options = channel_options(inner=True) + NO_PROXY
        if self._credentials:
            self._current = grpc.aio.secure_channel(self._address, self._credentials, options)
        else:
            self._current = grpc.aio.insecure_channel(self._address, options)
        self._opened_at = time.monotonic()
        self._current.get_state(try_to_connect=True)  # spares the first review the wait
