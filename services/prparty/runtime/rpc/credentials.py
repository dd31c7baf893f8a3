"""TLS, and how the gateway and the inner services know each other."""

import hmac
import ssl
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from prparty.runtime.errors import BadInput, Unauthenticated

MIN_TOKEN_LENGTH = 16


def check_token_form(token: str, setting: str) -> None:
    if len(token) < MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()) or " " in token:
        raise BadInput(f"{setting}: a token needs {MIN_TOKEN_LENGTH} or more ASCII characters and no spaces")


def bearer_token(authorization: str) -> str:
    """The token in an Authorization header; empty if it holds none."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def read_pem(path: str, setting: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise BadInput(f"{setting}: cannot read {path}: {error.strerror}") from None


def key_pair(cert: str, key: str, prefix: str) -> tuple[bytes, bytes]:
    """The key and the certificate chain. gRPC would report a bad pair only as a port that it cannot bind."""
    if not (cert and key):
        raise BadInput(f"{prefix}_CERT and {prefix}_KEY must be set together")
    pair = read_pem(key, f"{prefix}_KEY"), read_pem(cert, f"{prefix}_CERT")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise BadInput(f"{prefix}_CERT and {prefix}_KEY are not a PEM certificate and its unencrypted key") from None
    return pair


@dataclass(frozen=True)
class ServiceTrust:
    # Several, split by commas, allow a rolling change: the first is sent, and any is accepted.
    service_token: str = field(default="", repr=False)
    service_tls_cert: str = ""
    service_tls_key: str = ""
    service_tls_ca: str = ""

    def __post_init__(self) -> None:
        for token in self.tokens:
            check_token_form(token, "PRPARTY_SERVICE_TOKEN")
        if bool(self.service_tls_cert or self.service_tls_key) != bool(self.service_tls_ca):
            raise BadInput("PRPARTY_SERVICE_TLS_CERT, _KEY and _CA must be set together")

    @property
    def tokens(self) -> list[str]:
        return self.service_token.replace(",", " ").split()

    def check(self, token: str) -> None:
        if self.tokens and not any(hmac.compare_digest(token.encode(), known.encode()) for known in self.tokens):
            raise Unauthenticated("the service token is missing or wrong")

    def server_credentials(self) -> grpc.ServerCredentials | None:
        if not self.service_tls_ca:
            return None
        authority, key, chain = self._files()
        return grpc.ssl_server_credentials([(key, chain)], authority, require_client_auth=True)

    def channel_credentials(self) -> grpc.ChannelCredentials | None:
        return grpc.ssl_channel_credentials(*self._files()) if self.service_tls_ca else None

    def _files(self) -> tuple[bytes, bytes, bytes]:
        pair = key_pair(self.service_tls_cert, self.service_tls_key, "PRPARTY_SERVICE_TLS")
        return read_pem(self.service_tls_ca, "PRPARTY_SERVICE_TLS_CA"), *pair
