"""The result as a GitLab Code Quality report."""

import json
from hashlib import sha256
from typing import Any

from prparty.reports import wording
from prparty.v1.change_pb2 import FileStatus
from prparty.v1.finding_pb2 import Finding, Severity
from prparty.v1.review_pb2 import ReviewResult

_SEVERITIES = {
    Severity.SEVERITY_CRITICAL: "blocker",
    Severity.SEVERITY_HIGH: "critical",
    Severity.SEVERITY_MEDIUM: "major",
    Severity.SEVERITY_LOW: "minor",
}


def render(result: ReviewResult) -> str:
    """The format has no place for a failure, so each is an issue: an empty report would read as a clean one."""
    unread = {path: gap.reason for gap in result.gaps for path in gap.paths or ["."]}
    unread |= {file.path: file.reason for file in result.files if file.status == FileStatus.FILE_STATUS_FAILED}
    issues = [*map(_issue, result.findings), *(_failure(path, reason) for path, reason in unread.items())]
    return json.dumps(issues, indent=2) + "\n"


def _issue(finding: Finding) -> dict[str, Any]:
    return {
        "description": wording.plain_message(finding),
        "check_name": wording.rule_of(finding),
        "fingerprint": finding.fingerprint,
        "severity": _SEVERITIES.get(finding.severity, "info") if finding.validated else "info",
        "location": {"path": finding.file, "lines": {"begin": finding.line_start, "end": finding.line_end}},
    }


def _failure(path: str, reason: str) -> dict[str, Any]:
    return {
        "description": f"Not reviewed: {reason}",
        "check_name": "incomplete",
        "fingerprint": sha256(f"incomplete {path}".encode()).hexdigest(),
        "severity": "major",
        "location": {"path": path, "lines": {"begin": 1}},
    }
