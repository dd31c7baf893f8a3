"""The result in reviewdog's diagnostic format."""

import json
from typing import Any

from prparty.reports import wording
from prparty.reports.coverage import failures
from prparty.reports.markdown_text import escape
from prparty.v1.finding_pb2 import Finding, Severity
from prparty.v1.review_pb2 import ReviewResult

_SEVERITIES = {
    Severity.SEVERITY_CRITICAL: "ERROR",
    Severity.SEVERITY_HIGH: "ERROR",
    Severity.SEVERITY_MEDIUM: "WARNING",
}


def render(result: ReviewResult) -> str:
    diagnostics = [*map(_diagnostic, result.findings), *map(_failure, failures(result))]
    return json.dumps({"source": {"name": "prparty"}, "diagnostics": diagnostics}, indent=2) + "\n"


def _diagnostic(finding: Finding) -> dict[str, Any]:
    lines = {"start": {"line": finding.line_start}, "end": {"line": finding.line_end}}  # with no columns, inclusive
    diagnostic: dict[str, Any] = {
        "message": escape(wording.plain_message(finding)),  # reviewdog posts it as Markdown
        "severity": _SEVERITIES.get(finding.severity, "INFO") if finding.validated else "INFO",
        "code": {"value": wording.rule_of(finding)},
        "location": {"path": finding.file, "range": lines},
    }
    if finding.HasField("replacement"):
        diagnostic["suggestions"] = [{"range": lines, "text": finding.replacement}]
    return diagnostic


def _failure(cause: str) -> dict[str, Any]:
    return {"message": escape(f"Not reviewed: {cause}"), "severity": "ERROR", "code": {"value": "incomplete"}}
