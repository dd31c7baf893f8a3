"""The ways in which a model call fails, each in words that say what to change."""

import re

from prparty.llm.settings import ModelSettings
from prparty.v1.usage_pb2 import FailureCause

TOO_LARGE = FailureCause.FAILURE_CAUSE_TOO_LARGE
TIMEOUT = FailureCause.FAILURE_CAUSE_TIMEOUT
BUSY = FailureCause.FAILURE_CAUSE_BUSY
UNUSABLE = FailureCause.FAILURE_CAUSE_UNUSABLE
BAD_ANSWER = FailureCause.FAILURE_CAUSE_BAD_ANSWER
BUDGET = FailureCause.FAILURE_CAUSE_BUDGET

_OVERFLOW = (
    r"context[ _](length|size|window)|prompt is too long|maximum (context|sequence)|too many tokens"
    r"|input tokens?\b.*exceed|request_too_large"
)


class ModelError(Exception):
    def __init__(self, cause: FailureCause.ValueType, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.cause = cause
        self.retry_after = retry_after  # seconds; None when the same request would fail again


class Rejected(ModelError):
    """The server refused the request's form. `complaint` may name a parameter that it does not take."""

    def __init__(self, reason: str, complaint: str) -> None:
        super().__init__(BAD_ANSWER, reason)
        self.complaint = complaint


def timed_out(model: ModelSettings) -> ModelError:
    return ModelError(TIMEOUT, f"{model.model} did not answer before the deadline; raise PRPARTY_DEADLINE")


def overflowed(model: ModelSettings, what: str = "the prompt does not fit") -> ModelError:
    advice = f"set {model.variable('WINDOW')} to the server's context size, or enlarge that"
    return ModelError(TOO_LARGE, f"{what} in the window of {model.model}; {advice}")


def cut_short(model: ModelSettings) -> ModelError:
    limited_by_window = model.output_tokens < model.model_output
    setting = model.variable("WINDOW" if limited_by_window else "OUTPUT")
    return ModelError(
        TOO_LARGE, f"the reply of {model.model} was cut short (limit: {model.output_tokens} tokens); raise {setting}"
    )


def from_status(model: ModelSettings, status: int, complaint: str, retry_after: float | None) -> ModelError:
    """`retry_after` is None when the server asks for no retry."""
    said = f"{model.address} answered HTTP {status}" + (f" ({complaint[:300]})" if complaint else "")
    if status in (401, 403):
        return ModelError(UNUSABLE, f"{said}; check {model.variable('KEY')}")
    if status in (404, 405) or status < 400:
        return ModelError(UNUSABLE, f"{said}; check {model.variable('URL')} and {model.variable()}")
    if status == 402 or "insufficient_quota" in complaint:
        return ModelError(UNUSABLE, f"{said}; the account has no quota left")
    if status in (429, 503, 529):
        return ModelError(BUSY, f"{said}; lower {model.variable('CONCURRENCY')} or try later", retry_after=retry_after)
    if status == 413 or re.search(_OVERFLOW, complaint, re.IGNORECASE):
        return overflowed(model)
    if status in (408, 409) or status >= 500:
        return ModelError(BAD_ANSWER, said, retry_after=retry_after)
    return Rejected(said, complaint)
