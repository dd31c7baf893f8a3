"""A server's log: one JSON object a line, on stderr."""

import json
import logging
import traceback
from datetime import UTC, datetime

from opentelemetry import trace

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    """Writes what a record was given as `extra` beside the standard fields."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        # asyncio follows its first line with the failed task's repr, which quotes the exception.
        message = record.getMessage().partition("\n")[0]
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": message,
        }
        context = trace.get_current_span().get_span_context()
        if context.is_valid:
            line |= {"trace_id": f"{context.trace_id:032x}", "span_id": f"{context.span_id:016x}"}
        line |= {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        if record.exc_info and record.exc_info[1]:
            line["exception"] = _without_text(record.exc_info[1])
        return json.dumps(line, default=str)


def _without_text(error: BaseException) -> dict[str, object]:
    """An exception's text often quotes its input, which here is somebody's code."""
    frames = traceback.walk_tb(error.__traceback__)
    form: dict[str, object] = {
        "type": type(error).__qualname__,
        "stack": [f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}" for frame, line in frames],
    }
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else filter(None, [error.__cause__])
    if described := [_without_text(cause) for cause in causes]:
        form["causes"] = described
    return form


def log_as_json(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # Only our own loggers follow the setting: at lower levels, libraries log what they send.
    logging.getLogger("prparty").setLevel(level.upper())
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # its warnings quote the statement
