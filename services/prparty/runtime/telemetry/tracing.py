"""Spans, and their export over OTLP."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import propagate, trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from prparty import __version__
from prparty.runtime.errors import BadInput, PrPartyError
from prparty.runtime.telemetry import exports_traces

_FLUSH_SECONDS = 1.0
_LONGEST_BACKOFF_SECONDS = 5.0
_tracer = trace.get_tracer("prparty", __version__)


def code_of(error: BaseException) -> str:
    """The name of the gRPC status code that an exception amounts to."""
    if isinstance(error, PrPartyError):
        return error.code
    return "CANCELLED" if isinstance(error, asyncio.CancelledError | GeneratorExit) else "INTERNAL"


@contextmanager
def span(
    name: str,
    attributes: Mapping[str, str | int],
    kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    parent: Context | None = None,
) -> Iterator[trace.Span]:
    """A failure is recorded by its code alone."""
    with _tracer.start_as_current_span(
        name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except BaseException as error:
            current.set_attribute("error.type", code_of(error))
            current.set_status(trace.StatusCode.ERROR)
            raise


def trace_headers() -> list[tuple[str, str]]:
    """Headers that let the callee continue the current trace."""
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return list(headers.items())


@contextmanager
def tracing(service: str) -> Iterator[None]:
    """Spans are made even with no collector, since logs carry their trace id."""
    ours = Resource({"service.name": service, "service.version": __version__})
    resource = Resource.create().merge(ours).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    if exports_traces():
        provider.add_span_processor(BatchSpanProcessor(_exporter()))
    trace.set_tracer_provider(provider)
    farewell = _Farewell()
    try:
        yield
    finally:
        farewell.shut_down(provider)


def _exporter() -> SpanExporter:
    setting = next(filter(os.environ.get, ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"]), "")
    protocol = os.environ.get(setting, _usual_protocol())
    if protocol == "grpc":
        import prparty.runtime.rpc  # noqa: F401, I001 (it must set gRPC's variables first)
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol == "http/protobuf":
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter()
    raise BadInput(f"{setting} must be grpc or http/protobuf, not {protocol!r}")


def _usual_protocol() -> str:
    """gRPC, as elsewhere in OpenTelemetry for Python, unless the endpoint is plainly one for HTTP."""
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "")
    return "http/protobuf" if endpoint.rstrip("/").endswith((":4318", "/v1/traces")) else "grpc"


class _Farewell(logging.Handler):
    """Sends the last spans. The exporter would retry a dead collector for ten seconds, and tells of its failures
    only in its log, so this listens there."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._failed_at = -float("inf")
        self._over = threading.Event()
        logging.getLogger("opentelemetry.exporter").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._failed_at = time.monotonic()
        self._over.set()

    def shut_down(self, provider: TracerProvider) -> None:
        def work() -> None:
            provider.shutdown()
            self._over.set()

        if time.monotonic() - self._failed_at > _LONGEST_BACKOFF_SECONDS:
            self._over.clear()
            threading.Thread(target=work, daemon=True).start()
            self._over.wait(_FLUSH_SECONDS)
