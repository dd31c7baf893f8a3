"""Serves the gateway, alone or with the other services in its process."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from typing import Any

import grpc
from fastapi import APIRouter

from prparty.forges.settings import Kind
from prparty.gateway import web
from prparty.gateway.access.authenticator import AccessSettings, Authenticator
from prparty.gateway.api.app import create_app
from prparty.gateway.api.servicer import GatewayServicer
from prparty.gateway.lifecycle.limits import Limits
from prparty.gateway.lifecycle.manager import RunManager
from prparty.gateway.lifecycle.upkeep import Upkeep, UpkeepSettings
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import SERVICE_NAMES, Services
from prparty.gateway.store.database import Database
from prparty.runtime.addresses import Address, Addresses, is_loopback
from prparty.runtime.errors import BadInput
from prparty.runtime.process import OnReady, Part, serve_until_signalled
from prparty.runtime.rpc.credentials import ServiceTrust, key_pair
from prparty.runtime.rpc.server import GrpcServer
from prparty.runtime.rpc.stubs import Stub
from prparty.runtime.settings import load
from prparty.runtime.telemetry.metrics import start_gateway_series
from prparty.serving.http import HttpServer
from prparty.serving.inner import served_service
from prparty.serving.targets import addresses_of


@dataclass(frozen=True)
class PublicSettings:
    tls_cert: str = ""
    tls_key: str = ""
    public_url: str = ""

    def grpc_credentials(self) -> grpc.ServerCredentials | None:
        if not (self.tls_cert or self.tls_key):
            return None
        return grpc.ssl_server_credentials([key_pair(self.tls_cert, self.tls_key, "PRPARTY_TLS")])


async def serve_gateway(addresses: Addresses, on_ready: OnReady | None, *, embed: bool) -> None:
    async with _services(embed=embed) as services, open_gateway(addresses, services) as (parts, bound):
        await serve_until_signalled(parts, bound, on_ready)


@asynccontextmanager
async def open_gateway(addresses: Addresses, services: Services) -> AsyncIterator[tuple[list[Part], Addresses]]:
    """The gateway's parts, in the order in which they start, and the addresses that they have bound."""
    public, limits, upkeep = load(PublicSettings), load(Limits), load(UpkeepSettings)
    credentials = public.grpc_credentials()
    authenticator = Authenticator(load(AccessSettings))
    if not authenticator.required and (exposed := [address for address in addresses if not is_loopback(address.host)]):
        raise BadInput(f"set PRPARTY_API_TOKENS or PRPARTY_OIDC_ISSUER to serve on {exposed[0]}, which is not loopback")
    pipeline = Pipeline(services)
    start_gateway_series()

    with closing(await Database.open()) as database:
        manager = RunManager(pipeline, database, limits, upkeep.lease)

        async def admit(token: str) -> GatewayServicer:
            return GatewayServicer(manager, await authenticator.caller(token))

        routers, workers = _extensions(manager, database)
        app = create_app(manager, authenticator, limits, public.public_url, routers)
        rpc = GrpcServer("gateway", admit, addresses.grpc, credentials, limits.max_request_bytes)
        http = HttpServer(app, addresses.http, public.tls_cert, public.tls_key)
        parts = [Upkeep(manager, database, upkeep.retention_days), *workers, rpc, http]
        yield parts, Addresses(rpc.address, http.address)


def _extensions(manager: RunManager, database: Database) -> tuple[list[APIRouter], list[Part]]:
    """What the gateway offers beyond its API: routes that need no token, and work in the background."""
    if not any(os.environ.get(kind.variable("WEBHOOK_SECRET")) for kind in Kind):
        return [web.router()], []
    from prparty.forges.webhooks import webhooks  # its job library takes a second to load

    router, jobs = webhooks(manager, database)
    return [web.router(), router], [jobs]


@asynccontextmanager
async def _services(*, embed: bool) -> AsyncIterator[Services]:
    """A service whose address is set is called there, even when the others are embedded."""
    trust = load(ServiceTrust)
    services: dict[str, Any] = {}
    async with AsyncExitStack() as stubs:
        for name in SERVICE_NAMES:
            setting = f"PRPARTY_{name.upper()}_ADDRESS"
            address = os.environ.get(setting, "").strip()
            if embed and not address:
                services[name] = served_service(name)
                continue
            if address and not address.startswith(("dns:", "ipv4:", "ipv6:")):
                Address.parse(address, setting)
            services[name] = Stub(name, address or str(addresses_of(name).grpc), trust)
            stubs.push_async_callback(services[name].close)
        yield Services(**services)
