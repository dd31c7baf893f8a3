"""The result as SARIF 2.1.0, in the shape that GitHub code scanning takes."""

import json
from typing import Any
from urllib.parse import quote

from prparty import __version__
from prparty.domain.taxonomy import kind_of
from prparty.domain.words import word
from prparty.reports import wording
from prparty.reports.coverage import failures
from prparty.v1.finding_pb2 import Category, Finding, Severity
from prparty.v1.review_pb2 import ReviewResult, Verdict

LONGEST_DESCRIPTION = 1024  # GitHub refuses more
_LEVELS = {Severity.SEVERITY_CRITICAL: "error", Severity.SEVERITY_HIGH: "error", Severity.SEVERITY_MEDIUM: "warning"}
# The middle of each CVSS band, from which GitHub takes the severity's name.
_SECURITY_SCORES = {Severity.SEVERITY_CRITICAL: "9.5", Severity.SEVERITY_HIGH: "8.0", Severity.SEVERITY_MEDIUM: "5.5"}


def render(result: ReviewResult) -> str:
    worst_by_rule: dict[str, Finding] = {}
    for finding in result.findings:
        worst_by_rule.setdefault(wording.rule_of(finding), finding)
    notifications = [{"level": "error", "message": _message(failure)} for failure in failures(result)]
    run = {
        "tool": {
            "driver": {"name": "PR Party", "version": __version__, "rules": [*map(_rule, worst_by_rule.values())]}
        },
        "invocations": [{"executionSuccessful": result.complete, "toolExecutionNotifications": notifications}],
        "results": [_result(finding) for finding in result.findings],
        "properties": {"verdict": word(Verdict, result.verdict), "total_damage": result.total_damage},
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _rule(finding: Finding) -> dict[str, Any]:
    name = wording.rule_of(finding)
    # A model's findings of one kind share a rule, so no single one of them may describe it.
    title = finding.title if finding.rule else f"A model's finding of the kind {kind_of(finding)}"
    explanation, fix = (finding.explanation, finding.suggested_fix) if finding.rule else ("", "")
    weaknesses = [f"external/cwe/{each.lower()}" for each in finding.references if each.startswith("CWE-")]
    properties: dict[str, Any] = {"tags": [word(Category, finding.category), *dict.fromkeys(weaknesses)]}
    if finding.category == Category.CATEGORY_SECURITY:
        properties["security-severity"] = _SECURITY_SCORES.get(finding.severity, "2.0")
    return {
        "id": name,
        "shortDescription": {"text": (title or name)[:LONGEST_DESCRIPTION]},
        "fullDescription": {"text": (explanation or title or name)[:LONGEST_DESCRIPTION]},
        "help": {"text": fix or title or name},
        "defaultConfiguration": {"level": _LEVELS.get(finding.severity, "note")},
        "properties": properties,
    }


def _result(finding: Finding) -> dict[str, Any]:
    artifact = {"uri": quote(finding.file), "uriBaseId": "%SRCROOT%"}
    first = max(finding.line_start, 1)
    region = {"startLine": first, "endLine": max(finding.line_end, first)}
    result = {
        "ruleId": wording.rule_of(finding),
        "level": _LEVELS.get(finding.severity, "note") if finding.validated else "note",
        "message": _message(wording.plain_message(finding)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
        "properties": {
            "kind": kind_of(finding),
            "severity": word(Severity, finding.severity),
            "damage": finding.damage,
        },
    }
    if finding.HasField("replacement"):
        replacement = {"deletedRegion": region, "insertedContent": {"text": finding.replacement}}
        result["fixes"] = [{"artifactChanges": [{"artifactLocation": artifact, "replacements": [replacement]}]}]
    return result


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[text](target)` as a link."""
    return {"text": text.replace("](", "] (")}
