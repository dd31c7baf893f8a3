"""What surrounds every request that a server answers, by gRPC or by HTTP."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import propagate
from opentelemetry.trace import SpanKind

from prparty.runtime.errors import PrPartyError
from prparty.runtime.telemetry.metrics import REQUEST_SECONDS, REQUESTS
from prparty.runtime.telemetry.tracing import code_of, span

log = logging.getLogger(__name__)


@contextmanager
def served(method: str, headers: Mapping[str, str]) -> Iterator[None]:
    """Continues the caller's trace, counts the request, and turns a bug into an error that gives nothing away."""
    started, code = time.monotonic(), "OK"
    with span(method, {}, SpanKind.SERVER, propagate.extract(headers)) as current:
        try:
            yield
        except BaseException as error:
            code = code_of(error)
            if isinstance(error, PrPartyError) or not isinstance(error, Exception):
                raise
            log.exception("request failed", extra={"method": method})
            trace_id = current.get_span_context().trace_id
            raise PrPartyError(f"internal error; the server's log has it under trace {trace_id:032x}") from None
        finally:
            seconds = time.monotonic() - started
            REQUESTS.labels(method, code).inc()
            REQUEST_SECONDS.labels(method).observe(seconds)
            level = logging.DEBUG if code == "OK" else logging.INFO
            log.log(level, "request", extra={"method": method, "code": code, "duration_ms": round(seconds * 1000)})
