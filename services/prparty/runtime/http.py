"""The HTTP client, set up once for every outside service."""

import ssl
import sys
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache

# httpx loads its own command line, and rich with it, unless that import fails. It is half of its start-up.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
import httpx  # noqa: E402

__all__ = ["client_for", "httpx", "retry_after"]

_CONNECT_SECONDS = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def client_for(url: str, timeout: float | None = None) -> httpx.AsyncClient:
    """It follows no redirect, so a credential reaches only the host that it was sent to."""
    return httpx.AsyncClient(
        verify=_trusted_authorities() if url.lower().startswith("https") else _no_authorities(),
        trust_env=httpx.URL(url).host not in _LOOPBACK,  # what is meant for this machine stays off any proxy
        timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
    )


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that a Retry-After header asks for."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


@cache
def _trusted_authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@cache
def _no_authorities() -> ssl.SSLContext:
    """Plain HTTP needs no certificates, and loading them is slow."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
