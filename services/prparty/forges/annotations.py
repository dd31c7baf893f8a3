"""Findings as a GitHub Actions job's annotations and summary, which need no right to write."""

import os
import sys
from pathlib import Path

from prparty.reports import markdown, wording
from prparty.reports.coverage import failures
from prparty.reports.text import inert
from prparty.v1.finding_pb2 import Severity
from prparty.v1.review_pb2 import ReviewResult

_LEVELS = {Severity.SEVERITY_LOW: "notice", Severity.SEVERITY_MEDIUM: "warning"}
_MOST_FINDINGS = 50  # GitHub shows no more for one job


def in_workflow() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def annotate(result: ReviewResult, *, plain: bool) -> None:
    worst = result.findings[:_MOST_FINDINGS]
    for finding in worst:
        place = {"file": finding.file, "line": finding.line_start, "endLine": finding.line_end, "title": finding.title}
        _command(_LEVELS.get(finding.severity, "error"), wording.plain_message(finding), place)
    for failure in failures(result):
        _command("error", failure, {"title": "Not reviewed"})
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(markdown.render(result, plain=plain, findings=worst))


def _command(level: str, message: str, properties: dict[str, object]) -> None:
    """The runner reads stderr too, which leaves stdout to the chosen format."""
    pairs = (
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    print(f"::{level} {','.join(pairs)}::{_escape(message)}", file=sys.stderr)


def _escape(text: str) -> str:
    return inert(text).replace("%", "%25").replace("\n", "%0A")
