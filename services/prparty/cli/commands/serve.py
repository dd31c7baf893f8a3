"""`prparty serve`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from prparty.runtime.process import OnReady


def serve(
    target: Annotated[
        str, typer.Option(metavar="NAME", help="all, gateway, or one service such as context or search.")
    ] = "all",
    grpc: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The gRPC address. The gateway's is 127.0.0.1:50051.")
    ] = None,
    http: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The HTTP address. The gateway's is 127.0.0.1:8080.")
    ] = None,
) -> None:
    """Serve reviews over gRPC and HTTP, with the web page."""
    run_server(target, grpc=grpc, http=http)


def run_server(target: str, *, grpc: str | None, http: str | None, on_ready: "OnReady | None" = None) -> None:
    """Serves until SIGTERM or Ctrl-C. Port 0 takes a free port, and `on_ready` is told which."""
    import asyncio

    import prparty.runtime.rpc  # noqa: F401 (it sets gRPC's variables, so it comes before anything imports gRPC)
    from prparty.runtime.process import LogSettings
    from prparty.runtime.settings import load
    from prparty.runtime.telemetry.logs import log_as_json
    from prparty.runtime.telemetry.recorder import recording
    from prparty.runtime.workers import keep_responsive
    from prparty.serving.inner import serve_inner
    from prparty.serving.targets import addresses_of

    addresses = addresses_of(target, grpc, http)
    name = "gateway" if target == "all" else target
    log_as_json(name, load(LogSettings).log_level)
    keep_responsive(name)
    with recording(f"prparty-{name}"):
        if name == "gateway":
            from prparty.serving.gateway import serve_gateway

            asyncio.run(serve_gateway(addresses, on_ready, embed=target == "all"))
        else:
            asyncio.run(serve_inner(name, addresses, on_ready))
