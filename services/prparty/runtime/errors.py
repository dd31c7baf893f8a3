"""The errors that callers see. Any other exception is a bug, and its text stays in the log."""

from typing import ClassVar


class PrPartyError(Exception):
    """A failure whose message is safe and useful to show."""

    code: ClassVar[str] = "INTERNAL"  # the name of a gRPC status code


class BadInput(PrPartyError):
    code = "INVALID_ARGUMENT"


class PastLimit(PrPartyError):
    code = "RESOURCE_EXHAUSTED"


class Busy(PastLimit):
    """A limit that time will lift."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds


class Unavailable(PrPartyError):
    code = "UNAVAILABLE"


class DeadlineExceeded(PrPartyError):
    code = "DEADLINE_EXCEEDED"


class NotFound(PrPartyError):
    code = "NOT_FOUND"


class Unauthenticated(PrPartyError):
    code = "UNAUTHENTICATED"


class PermissionDenied(PrPartyError):
    code = "PERMISSION_DENIED"


def error_for(code: str, message: str) -> PrPartyError:
    """The error that a status code stands for, so that a remote failure raises as a local one does."""
    kinds = {kind.code: kind for kind in PrPartyError.__subclasses__()}
    return kinds.get(code, PrPartyError)(message)
