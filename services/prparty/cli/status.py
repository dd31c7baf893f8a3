"""How a command ends: its exit status, and its words for a failure."""

import errno
from enum import IntEnum, StrEnum

from prparty.domain.words import from_word
from prparty.runtime.errors import BadInput, NotFound, PastLimit, PermissionDenied, PrPartyError, Unauthenticated
from prparty.v1.finding_pb2 import Severity
from prparty.v1.review_pb2 import ReviewResult, Verdict


class Status(IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


class FailOn(StrEnum):
    CHANGES_REQUIRED = "changes_required"
    BLOCKED = "blocked"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"
    NEVER = "never"


def status_of_review(result: ReviewResult, line: FailOn) -> Status:
    if _crosses(result, line):
        return Status.FAILED
    is_whole = result.complete and result.verdict != Verdict.VERDICT_INCOMPLETE
    return Status.PASSED if is_whole else Status.INCOMPLETE


def _crosses(result: ReviewResult, line: FailOn) -> bool:
    match line:
        case FailOn.NEVER:
            return False
        case FailOn.BLOCKED:
            return result.verdict == Verdict.VERDICT_BLOCKED
        case FailOn.CHANGES_REQUIRED:
            return result.verdict in (Verdict.VERDICT_BLOCKED, Verdict.VERDICT_CHANGES_REQUIRED)
    return any(finding.validated and finding.severity >= from_word(Severity, line) for finding in result.findings)


def describe_failure(error: Exception) -> str:
    """Never in the exception's own text, which may quote code."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return str(error.strerror)
    return f"internal failure ({type(error).__name__}); PRPARTY_DEBUG=1 shows where"


def status_of_error(error: PrPartyError) -> Status:
    is_callers = isinstance(error, BadInput | PastLimit | NotFound | Unauthenticated | PermissionDenied)
    return Status.BAD_INPUT if is_callers else Status.INCOMPLETE
