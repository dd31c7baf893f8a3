"""What `prparty serve` can run, and where each listens unless told otherwise."""

from prparty.gateway.services import SERVICE_NAMES
from prparty.runtime.addresses import Address, Addresses
from prparty.runtime.errors import BadInput

TARGETS = ("all", "gateway", *SERVICE_NAMES)


def addresses_of(target: str, grpc: str | None = None, http: str | None = None) -> Addresses:
    """Each service has its own default ports, so that they find each other on one machine with no settings."""
    if target not in TARGETS:
        raise BadInput(f"--target must be one of {', '.join(TARGETS)}, not {target!r}")
    offset = SERVICE_NAMES.index(target) + 1 if target in SERVICE_NAMES else 0
    return Addresses(
        grpc=Address.parse(grpc, "--grpc") if grpc else Address("127.0.0.1", 50051 + offset),
        http=Address.parse(http, "--http") if http else Address("127.0.0.1", 8080 + offset),
    )
