"""The search by rules, and the grounding of what it finds."""

import asyncio
from collections.abc import Sequence

from prparty.domain.changes import LineMap, diff_excerpt, is_large, readable_files
from prparty.domain.findings import is_serious_security, mask_finding, worst_first
from prparty.gateway.review.batches import rule_batches
from prparty.gateway.run import Run
from prparty.runtime.errors import BadInput
from prparty.v1.change_pb2 import Change, ChangedFile
from prparty.v1.finding_pb2 import Category, DroppedCandidate, Finding, FindingSource, Severity
from prparty.v1.pack_pb2 import Excerpt
from prparty.v1.search_pb2 import RunRulesRequest
from prparty.v1.stage_pb2 import Stage
from prparty.v1.validation_pb2 import GroundRequest

# Batches that share one search process also share its processor, and each has its own deadline to meet.
_BATCHES_AT_ONCE = 2


async def find_by_rules(
    run: Run, change: Change, external: list[Finding], dismissed: Sequence[str] = ()
) -> tuple[list[Finding], list[DroppedCandidate]]:
    slots = asyncio.Semaphore(_BATCHES_AT_ONCE)

    async def search(batch: RunRulesRequest) -> list[Finding]:
        large = is_large(batch.change, batch.paths)
        async with slots:
            response = await run.attempt(
                Stage.STAGE_RULES, run.services.search.run_rules, batch, batch.paths, large=large
            )
        run.gaps += response.gaps if response else []
        return list(response.candidates) if response else []

    found = await asyncio.gather(*map(search, rule_batches(change)))
    candidates = [finding for batch in found for finding in batch] + _on_added_lines(external, change)
    generated = {file.path for file in change.files if file.newly_marked_generated}
    candidates = [finding for finding in candidates if finding.file not in generated or is_serious_security(finding)]

    request = GroundRequest(candidates=candidates, code=_code_of(candidates, change), dismissed_fingerprints=dismissed)
    grounded = await run.attempt(Stage.STAGE_VALIDATION, run.services.validation.ground, request)
    if grounded:
        return sorted(grounded.findings, key=worst_first), list(grounded.dropped)
    for number, finding in enumerate(candidates, 1):  # a rule's word stands without validation
        finding.id = f"ungrounded-{number}"
    return candidates, []


def check_external(external: Sequence[Finding]) -> None:
    """A finding that can't be weighed or given to a character would leave the review with no verdict."""
    for index, given in enumerate(external):
        if not all(
            value and value in kind.values() for value, kind in ((given.severity, Severity), (given.category, Category))
        ):
            raise BadInput(f"external_findings[{index}] needs a `severity` and a `category`")


def _on_added_lines(external: list[Finding], change: Change) -> list[Finding]:
    """Other tools know nothing of the base, so only their results on added lines count as the change's."""
    line_maps = {file.path: LineMap(file, from_new=True) for file in readable_files(change)} if external else {}
    lengths = {file.path: file.after.count("\n") + 1 for file in change.files} if external else {}
    kept = []
    for given in external:
        last = min(max(given.line_start, given.line_end), lengths.get(given.file, 0))
        if (
            given.file in line_maps
            and given.line_start > 0
            and line_maps[given.file].is_changed(given.line_start, last)
        ):
            finding = Finding(source=FindingSource.FINDING_SOURCE_RULE, line_end=last, validated=True, confidence=1.0)
            for field in ("rule", "file", "line_start", "category", "subcategory", "severity"):
                setattr(finding, field, getattr(given, field))
            finding.title, finding.explanation = given.title, given.explanation
            finding.suggested_fix = given.suggested_fix
            finding.references.extend(given.references)
            finding.severity = change.config.severities.get(given.rule) or given.severity
            mask_finding(finding)
            kept.append(finding)
    return [finding for finding in kept if finding.rule not in change.config.disabled_rules]


def _code_of(candidates: list[Finding], change: Change) -> list[Excerpt]:
    """Each candidate's lines, and the line above, where an ignore comment may stand."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for finding in candidates:
        spans.setdefault(finding.file, []).append((max(1, finding.line_start - 1), finding.line_end))
    files = {file.path: ChangedFile(path=file.path, after=file.text) for file in change.related if file.path in spans}
    files |= {file.path: file for file in change.files if file.path in spans}
    return [diff_excerpt(file, spans[path]) for path, file in files.items()]
