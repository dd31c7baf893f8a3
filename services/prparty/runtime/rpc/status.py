"""Errors as gRPC statuses, and back."""

import math

import grpc

from prparty.runtime.errors import Busy, PrPartyError, error_for

# Tells a service's own answer from a failure of the connection, whose text names inner addresses.
_OWN_ERROR = "prparty-error"
_RETRY_AFTER = "retry-after"
# gRPC replaces a status that outgrows its metadata limit, and escapes a character to as many as 12 bytes.
_MAX_MESSAGE_CHARACTERS = 600


def to_status(error: PrPartyError) -> tuple[grpc.StatusCode, str, tuple[tuple[str, str], ...]]:
    trailers = [(_OWN_ERROR, "1")]
    if isinstance(error, Busy):
        trailers.append((_RETRY_AFTER, str(math.ceil(error.retry_after))))
    # A negative pushback stops gRPC's own retries: the service has already tried whatever it depends on.
    pushback = math.ceil(error.retry_after * 1000) if isinstance(error, Busy) else -1
    trailers.append(("grpc-retry-pushback-ms", str(pushback)))
    message = str(error)[:_MAX_MESSAGE_CHARACTERS].encode(errors="replace").decode()
    return grpc.StatusCode[error.code], message, tuple(trailers)


def own_error(failure: grpc.aio.AioRpcError) -> PrPartyError | None:
    """The error that the service raised, or None if the call failed on the way."""
    trailers = dict(tuple(failure.trailing_metadata() or ()))
    if _OWN_ERROR not in trailers:
        return None
    if _RETRY_AFTER in trailers:
        return Busy(failure.details() or "", float(trailers[_RETRY_AFTER]))
    return error_for(failure.code().name, failure.details() or "")
