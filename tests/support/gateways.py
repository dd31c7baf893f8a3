"""A gateway on real sockets inside the test's own event loop, which is far cheaper than a process."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import grpc
import httpx

from prparty.client import Client
from prparty.gateway.services import embedded
from prparty.runtime.addresses import Address, Addresses
from prparty.serving.gateway import open_gateway
from prparty.v1.gateway_pb2_grpc import GatewayServiceStub
from prparty.v1.request_pb2 import ReviewRequest
from tests.support.servers import PATIENCE

DIFF = """\
--- /dev/null
+++ b/orders.py
@@ -0,0 +1,2 @@
+def find(cursor, request):
+    cursor.execute(f"SELECT * FROM orders WHERE name = '{request.args['name']}'")
"""
BODY = {"patch": {"diff": DIFF}}
ANY_PORT = Address("127.0.0.1", 0)
_TRUSTS_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the system's authorities for each client is slow


def review_request(**options):
    return ReviewRequest(**BODY, **options)


def kinds(events):
    return [event.WhichOneof("kind") for event in events]


async def collect(events):
    return [event async for event in events]


async def until(events, kind):
    """The events up to the first of this kind. The stream stays open."""
    seen = [await anext(events)]
    while not seen[-1].HasField(kind):
        seen.append(await anext(events))
    return seen


def frames(text):
    """Server-sent events as (id, event, data)."""
    blocks = [dict(line.split(": ", 1) for line in block.splitlines()) for block in text.strip().split("\n\n")]
    return [(int(block["id"]), block["event"], json.loads(block["data"])) for block in blocks if "event" in block]


class HeldVoice:
    """The real voice service, behind a gate that the test opens."""

    def __init__(self):
        self._voice = embedded().voice
        self.gate, self.cancelled = asyncio.Event(), asyncio.Event()

    async def speak(self, request):
        try:
            await self.gate.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return await self._voice.speak(request)


@dataclass
class Gateway:
    parts: list
    grpc: str
    url: str
    http: httpx.AsyncClient
    stub: GatewayServiceStub
    client: Client

    async def stop(self, grace=0):
        parts, self.parts = self.parts, []
        await asyncio.gather(*(part.stop(grace) for part in parts))


@asynccontextmanager
async def running_gateway(**replaced_services):
    """Its settings come from the environment, as a process's do."""
    services = replace(embedded(), **replaced_services)
    async with open_gateway(Addresses(ANY_PORT, ANY_PORT), services) as (parts, bound):
        for part in parts:
            await part.start()
        address, url = str(bound.grpc), f"http://{bound.http}"
        http = httpx.AsyncClient(base_url=url, timeout=PATIENCE, verify=_TRUSTS_NOBODY)
        channel = grpc.aio.insecure_channel(address)
        gateway = Gateway(parts, address, url, http, GatewayServiceStub(channel), Client(address, patience=0))
        try:
            async with http, channel, gateway.client:
                yield gateway
        finally:
            await gateway.stop()
