"""Where a server listens."""

import ipaddress
import socket
from typing import NamedTuple, Self

from prparty.runtime.errors import BadInput


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, setting: str) -> Self:
        host, _, port = text.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or int(port) > 65_535:
            raise BadInput(f"{setting} must be HOST:PORT, not {text!r}")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server(self, family=family, backlog=2048, dualstack_ipv6=self.host == "::")
        except OSError as error:
            raise BadInput(f"cannot listen on {self}: {error.strerror}") from None
        # Connections inherit this. Without it, each small write waits 40 ms for the one before.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


class Addresses(NamedTuple):
    grpc: Address
    http: Address


def is_loopback(host: str) -> bool:
    """Judged by the name alone: what DNS says of it can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
