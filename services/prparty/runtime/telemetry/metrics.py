"""Every metric. A label's values come from an enum, a route or the operator's settings, never from a caller."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from prparty.domain.words import words_of
from prparty.v1.finding_pb2 import Character
from prparty.v1.review_pb2 import Verdict
from prparty.v1.stage_pb2 import Stage

disable_created_metrics()  # type: ignore[no-untyped-call]

# From a warm call to well past the deadline.
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 45, 60, 120, 300)

REQUESTS = Counter("prparty_requests", "Requests served, by gRPC method or HTTP route.", ["method", "code"])
REQUEST_SECONDS = Histogram(
    "prparty_request_duration_seconds",
    "Time to serve a request, to the end of its stream.",
    ["method"],
    buckets=_SECONDS,
)

STAGE_SECONDS = Histogram(
    "prparty_stage_duration_seconds", "Time for one call that the gateway makes.", ["stage"], buckets=_SECONDS
)
STAGE_ERRORS = Counter("prparty_stage_errors", "The gateway's calls that failed.", ["stage", "code"])

RUNS_IN_FLIGHT = Gauge("prparty_runs_in_flight", "Reviews and evaluations under way.", ["kind"])
RUN_SECONDS = Histogram("prparty_run_duration_seconds", "Time from request to result.", ["kind"], buckets=_SECONDS)
RUNS_INCOMPLETE = Counter("prparty_runs_incomplete", "Results that left some work undone.", ["kind"])
RUNS_INTERRUPTED = Counter("prparty_runs_interrupted", "Runs ended early because a gateway stopped or failed.")
REVIEWS = Counter("prparty_reviews", "Reviews that ran to their end.", ["verdict"])
FIRST_FINDING_SECONDS = Histogram(
    "prparty_first_finding_seconds", "Time from request to a review's first finding.", buckets=_SECONDS
)
CHARACTER_TIMEOUTS = Counter("prparty_character_timeouts", "Turns that ended unvoiced.", ["character"])
FINDINGS_DROPPED = Counter("prparty_findings_dropped", "Candidates that validation dropped.")

MODEL_SECONDS = Histogram(
    "prparty_model_request_duration_seconds",
    "Time for one request to a model.",
    ["provider", "model", "code"],
    buckets=_SECONDS,
)
MODEL_TOKENS = Counter(
    "prparty_model_tokens", "Tokens used; cached ones are also input.", ["provider", "model", "type"]
)
CACHE_LOOKUPS = Counter("prparty_cache_lookups", "Searches for a remembered model answer.", ["stage", "result"])

STORE_SECONDS = Histogram("prparty_store_duration_seconds", "Time for one transaction.", buckets=_SECONDS)
STORE_ERRORS = Counter("prparty_store_errors", "Transactions that failed.")


def start_gateway_series() -> None:
    """Prometheus sees no increase in a series that first appears at 1, so an alert would miss the first failure."""
    stages, verdicts, characters = (
        list(words_of(enum.DESCRIPTOR).values())[1:] for enum in (Stage, Verdict, Character)
    )
    for stage in stages:
        STAGE_SECONDS.labels(stage)
        for code in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "INTERNAL"):
            STAGE_ERRORS.labels(stage, code)
        for result in ("hit", "miss"):
            CACHE_LOOKUPS.labels(stage, result)
    for kind in ("review", "evaluation"):
        for metric in (RUNS_IN_FLIGHT, RUN_SECONDS, RUNS_INCOMPLETE):
            metric.labels(kind)
    for verdict in verdicts:
        REVIEWS.labels(verdict)
    for character in characters:
        CHARACTER_TIMEOUTS.labels(character)
