"""Runs the gateway's HTTP application beside its gRPC server."""

import asyncio
import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from prparty.runtime.addresses import Address
from prparty.runtime.process import LAST_WORD_SECONDS
from prparty.runtime.rpc.options import STALLED_READER_SECONDS


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process handles them, for all its parts


class HttpServer:
    def __init__(self, app: FastAPI, address: Address, tls_cert: str, tls_key: str) -> None:
        self._app = app
        self._socket = address.listen()
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # closing waits until all is sent, so a stalled reader would stay
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALLED_READER_SECONDS * 1000)
        self.address = address._replace(port=self._socket.getsockname()[1])
        config = uvicorn.Config(
            app,
            ssl_certfile=tls_cert or None,
            ssl_keyfile=tls_key or None,
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=75,  # longer than a proxy's, or it would reuse a connection that is being closed
        )
        self._server = _Uvicorn(config)

    async def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    async def fail_readiness(self) -> None:
        self._app.state.ready = False

    async def stop(self, grace: float) -> None:
        self._server.config.timeout_graceful_shutdown = math.ceil(grace + LAST_WORD_SECONDS)
        self._server.should_exit = True
        await self._serving
