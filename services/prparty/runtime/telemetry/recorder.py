"""Turns what the work reports into spans, metrics and log lines."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from opentelemetry import context, propagate, trace

from prparty.domain.words import word
from prparty.runtime.observer import Observer, install
from prparty.runtime.telemetry import metrics
from prparty.runtime.telemetry.tracing import code_of, span, tracing
from prparty.v1.event_pb2 import Event
from prparty.v1.finding_pb2 import Character
from prparty.v1.review_pb2 import Verdict

log = logging.getLogger(__name__)


@dataclass
class _Run:
    kind: str
    span: trace.Span
    started: float
    found_something: bool = False


_run: ContextVar[_Run | None] = ContextVar("run", default=None)
_model: ContextVar[tuple[str, str]] = ContextVar("model", default=("unknown", "unknown"))


class Recorder(Observer):
    @contextmanager
    def run(self, kind: str, run_id: str) -> Iterator[None]:
        with span(kind, {"prparty.run.id": run_id}) as current, metrics.RUNS_IN_FLIGHT.labels(kind).track_inprogress():
            token = _run.set(_Run(kind, current, time.monotonic()))
            try:
                yield
            finally:
                _run.reset(token)

    @contextmanager
    def call(self, stage: str) -> Iterator[None]:
        def record(code: str, seconds: float) -> None:
            if code != "CANCELLED":
                metrics.STAGE_SECONDS.labels(stage).observe(seconds)
            if code not in ("OK", "CANCELLED"):
                metrics.STAGE_ERRORS.labels(stage, code).inc()

        with span(stage, {"prparty.stage": stage}, trace.SpanKind.CLIENT), _timed(record):
            yield

    def event(self, event: Event) -> None:
        if (run := _run.get()) is None:
            return
        kind = event.WhichOneof("kind")
        if not run.found_something and (kind == "finding" or event.stage_complete.findings):
            run.found_something = True
            metrics.FIRST_FINDING_SECONDS.observe(time.monotonic() - run.started)
        if kind == "character_timeout":
            metrics.CHARACTER_TIMEOUTS.labels(word(Character, event.character_timeout.character_id)).inc()
        elif kind == "review_complete":
            result = event.review_complete
            verdict = word(Verdict, result.verdict)
            metrics.REVIEWS.labels(verdict).inc()
            _ended(
                run, event.id, result.complete, verdict=verdict, findings=len(result.findings), files=len(result.files)
            )
        elif kind == "evaluation_complete" and run.kind == "evaluation":
            _ended(run, event.id, event.evaluation_complete.complete)

    def dropped(self, candidates: int) -> None:
        metrics.FINDINGS_DROPPED.inc(candidates)

    @contextmanager
    def model_request(self, provider: str, model: str) -> Iterator[None]:
        def record(code: str, seconds: float) -> None:
            metrics.MODEL_SECONDS.labels(provider, model, code).observe(seconds)

        attributes = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": model}
        token = _model.set((provider, model))
        try:
            with span(f"chat {model}", attributes, trace.SpanKind.CLIENT), _timed(record):
                yield
        finally:
            _model.reset(token)

    def model_tokens(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> None:
        for kind, attribute, tokens in (
            ("input", "input_tokens", input_tokens),
            ("output", "output_tokens", output_tokens),
            ("cached", "cache_read.input_tokens", cached_tokens),
        ):
            metrics.MODEL_TOKENS.labels(*_model.get(), kind).inc(max(0, tokens))
            trace.get_current_span().set_attribute(f"gen_ai.usage.{attribute}", tokens)

    def remembered(self, stage: str, *, hit: bool) -> None:
        metrics.CACHE_LOOKUPS.labels(stage, "hit" if hit else "miss").inc()


@contextmanager
def _timed(record: Callable[[str, float], None]) -> Iterator[None]:
    started, code = time.monotonic(), "OK"
    try:
        yield
    except BaseException as error:
        code = code_of(error)
        raise
    finally:
        record(code, time.monotonic() - started)


def _ended(run: _Run, run_id: str, complete: bool, **figures: str | int) -> None:
    seconds = time.monotonic() - run.started
    metrics.RUN_SECONDS.labels(run.kind).observe(seconds)
    if not complete:
        metrics.RUNS_INCOMPLETE.labels(run.kind).inc()
    figures["complete"] = complete
    run.span.set_attributes({f"prparty.{name}": value for name, value in figures.items()})
    log.info("%s ended", run.kind, extra={"run_id": run_id, "duration_ms": round(seconds * 1000), **figures})


@contextmanager
def recording(service: str, parent: Mapping[str, str] | None = None) -> Iterator[None]:
    """Switches telemetry on for the rest of the process, and sends what is left on the way out."""
    with tracing(service):
        install(Recorder())
        if parent:
            context.attach(propagate.extract(parent))
        yield
