"""Traces, metrics and logs. None of them ever holds reviewed code, or the text of an exception, which might."""

import os
from contextlib import AbstractContextManager, nullcontext


def exports_traces() -> bool:
    exporter = os.environ.get("OTEL_TRACES_EXPORTER")
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    return exporter == "otlp" or (bool(endpoint) and exporter != "none")


def traced_if_asked() -> AbstractContextManager[object]:
    """Traces a command's run if a collector is set. Otherwise it loads nothing."""
    if not exports_traces():
        return nullcontext()
    from prparty.runtime.telemetry.recorder import recording

    return recording("prparty", parent={"traceparent": os.environ.get("TRACEPARENT", "")})
