"""/healthz and /metrics."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from prparty.runtime.addresses import Address


class Answer(NamedTuple):
    status: int
    content_type: str
    body: bytes


def health_answer(ready: bool) -> Answer:
    if ready:
        return Answer(200, "application/json", b'{"status": "serving"}\n')
    return Answer(503, "application/json", b'{"status": "draining"}\n')


def metrics_answer() -> Answer:
    return Answer(200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest())


class ProbeServer(ThreadingTCPServer):
    """All the HTTP that an inner service needs, without the memory of a web framework."""

    daemon_threads = True

    def __init__(self, address: Address) -> None:
        super().__init__(address, _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = address.listen()
        self.address = address._replace(port=self.socket.getsockname()[1])
        self.ready = True

    async def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=[0.2], daemon=True).start()

    async def fail_readiness(self) -> None:
        self.ready = False

    async def stop(self, grace: float) -> None:
        await asyncio.to_thread(self.shutdown)
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A prober that hangs up early is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: ProbeServer
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/healthz":
                answer = health_answer(self.server.ready)
            case "/metrics":
                answer = metrics_answer()
            case _:
                answer = Answer(404, "text/plain", b"Only /healthz and /metrics are here.\n")
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Content-Length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes would fill the log."""
