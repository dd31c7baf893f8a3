"""Says each fault once, under a name that lasts from one push to the next."""

from collections import defaultdict
from collections.abc import Set
from hashlib import sha256

from prparty.domain.findings import worst_first
from prparty.domain.taxonomy import kind_of
from prparty.v1.finding_pb2 import DroppedCandidate, Finding, FindingSource, Severity

# Past this many from one rule in one file, the author has the point.
_FINDINGS_PER_RULE_AND_FILE = 3
_PLACES_NAMED = 10
_ONCE_PER_CHANGE = "tests/coverage"


def merge_duplicates(
    candidates: list[Finding], accepted: list[Finding], dismissed: Set[str] = frozenset()
) -> tuple[list[Finding], list[DroppedCandidate]]:
    by_file: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in accepted:
        by_file[finding.file].append(finding)
    coverage = next((finding for finding in accepted if kind_of(finding) == _ONCE_PER_CHANGE), None)
    kept, dropped, taken = [], [], {finding.fingerprint for finding in accepted}
    for candidate in sorted(candidates, key=worst_first):
        neighbours = by_file[candidate.file]
        is_coverage = kind_of(candidate) == _ONCE_PER_CHANGE
        twin = coverage if is_coverage else next((other for other in neighbours if _overlaps(candidate, other)), None)
        if twin is not None:
            dropped.append(_as_repeat(candidate, twin))
            continue
        fingerprint = _fingerprint(candidate, taken)
        if fingerprint not in dismissed and (first := _repeated(candidate, neighbours)) is not None:
            if candidate.line_start not in first.also_at[-1:]:
                first.also_at.append(candidate.line_start)
        else:
            taken.add(fingerprint)
            if fingerprint in dismissed:
                candidate.id = fingerprint  # nothing is folded into a finding that has an id
            neighbours.append(candidate)
            kept.append(candidate)
            coverage = candidate if is_coverage else coverage
    kept, repeats = _fold_across_files(kept)
    return kept, dropped + repeats


def _fold_across_files(findings: list[Finding]) -> tuple[list[Finding], list[DroppedCandidate]]:
    """A minor slip in many files is told in the first, which names the rest. Its title or its explanation recurs."""
    first_with: dict[tuple[str, str], int] = {}
    repeats: defaultdict[int, list[Finding]] = defaultdict(list)
    kept: list[Finding] = []
    for finding in findings:
        is_minor = finding.source == FindingSource.FINDING_SOURCE_RULE and finding.severity == Severity.SEVERITY_LOW
        texts = (finding.title, finding.explanation) if is_minor and not finding.id else ()  # dismissed, it hides none
        first = min((first_with.setdefault((finding.rule, text), len(kept)) for text in texts if text), default=None)
        if first is None or first == len(kept) or kept[first].file == finding.file:
            kept.append(finding)
        else:
            repeats[first].append(finding)
            first_with.update({(finding.rule, text): first for text in texts if text})
    for first, others in repeats.items():
        _name_repeats(kept[first], others)
    return kept, [_as_repeat(other, kept[first]) for first, others in repeats.items() for other in others]


def _name_repeats(finding: Finding, repeats: list[Finding]) -> None:
    finding.also_in.extend(dict.fromkeys(each.file for each in repeats))
    places = [
        f"`{each.file}:{each.line_start}`" + ("" if each.title == finding.title else f" ({each.title})")
        for each in repeats[:_PLACES_NAMED]
    ]
    more = f" and {len(repeats) - _PLACES_NAMED} more" if len(repeats) > _PLACES_NAMED else ""
    finding.explanation += f" The same goes for {', '.join(places)}{more}."


def _as_repeat(finding: Finding, twin: Finding) -> DroppedCandidate:
    return DroppedCandidate(finding=finding, reason=f"it repeats the finding at {twin.file}:{twin.line_start}")


def _overlaps(candidate: Finding, other: Finding) -> bool:
    """The same fault at the same place. A worse view of it is never hidden behind a milder one."""
    if candidate.severity > other.severity or candidate.category != other.category:
        return False
    if (candidate.line_start, candidate.title) == (other.line_start, other.title):
        return True  # another tool may file the same words under another kind
    if candidate.rule and candidate.rule == other.rule:
        return False
    if candidate.source == other.source and candidate.subcategory != other.subcategory:
        return False
    return candidate.line_start <= other.line_end and other.line_start <= candidate.line_end


def _repeated(candidate: Finding, neighbours: list[Finding]) -> Finding | None:
    """The finding of the same rule that this one is folded into."""
    if candidate.source != FindingSource.FINDING_SOURCE_RULE:
        return None
    same_rule = [other for other in neighbours if other.rule == candidate.rule and not other.id]
    same_title = next((other for other in same_rule if other.title == candidate.title), None)
    if same_title is None and len(same_rule) >= _FINDINGS_PER_RULE_AND_FILE:
        return same_rule[-1]
    return same_title


def identify(findings: list[Finding], accepted: list[Finding]) -> None:
    taken = {finding.fingerprint for finding in accepted}
    for finding in sorted(findings, key=lambda finding: (finding.file, finding.line_start)):
        taken.add(fingerprint := _fingerprint(finding, taken))
        finding.fingerprint, finding.id = fingerprint, fingerprint[:12]


def _fingerprint(finding: Finding, taken: set[str]) -> str:
    """It rests on the code and not on its line numbers, nor on a model's choice of words."""
    opening = "".join(finding.code_snippet.strip().partition("\n")[0].split())
    fingerprint = f"{finding.rule or finding.category}\0{finding.file}\0{opening}"
    while (fingerprint := sha256(fingerprint.encode()).hexdigest()[:32]) in taken:
        pass  # a second fault on an identical line hashes once more
    return fingerprint
