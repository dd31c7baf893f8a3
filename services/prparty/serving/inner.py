"""Serves one of the services behind the gateway."""

from typing import Any

from prparty.gateway.services import Context, local_service
from prparty.runtime.addresses import Addresses, is_loopback
from prparty.runtime.errors import BadInput, PermissionDenied
from prparty.runtime.probes import ProbeServer
from prparty.runtime.process import OnReady, serve_until_signalled
from prparty.runtime.rpc.credentials import ServiceTrust
from prparty.runtime.rpc.server import Admit, GrpcServer
from prparty.runtime.settings import load
from prparty.v1.context_pb2 import GatherRequest, GatherResponse


async def serve_inner(name: str, addresses: Addresses, on_ready: OnReady | None) -> None:
    trust = load(ServiceTrust)
    if not (trust.tokens or is_loopback(addresses.grpc.host)):
        raise BadInput(f"set PRPARTY_SERVICE_TOKEN to serve on {addresses.grpc}; without it only loopback is allowed")
    grpc = GrpcServer(name, admitting(served_service(name), trust), addresses.grpc, trust.server_credentials())
    probes = ProbeServer(addresses.http)
    await serve_until_signalled([grpc, probes], Addresses(grpc.address, probes.address), on_ready)


def admitting(service: object, trust: ServiceTrust) -> Admit:
    async def admit(token: str) -> object:
        trust.check(token)
        return service

    return admit


def served_service(name: str) -> Any:
    """A service made ready for callers from elsewhere."""
    service = local_service(name)
    if hasattr(service, "warm_up"):
        service.warm_up()
    return _WithoutLocalPaths(service) if name == "context" else service


class _WithoutLocalPaths:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.build_packs = context.build_packs

    async def gather(self, request: GatherRequest) -> GatherResponse:
        if request.source.HasField("local"):
            raise PermissionDenied("a served context service reads no local path")
        return await self._context.gather(request)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)
