"""What a finding costs, and what the total means. No model has a say here."""

from collections.abc import Sequence
from typing import NamedTuple

from prparty.domain.taxonomy import kind_of
from prparty.v1.finding_pb2 import Action, Finding, Severity
from prparty.v1.review_pb2 import Verdict

FULL_HP = 100
BLOCKING_DAMAGE = 80
CHANGES_DAMAGE = 50
LINES_PER_POINT = 10
MOST_FOR_LENGTH = 5


class Blow(NamedTuple):
    base: int
    least: int
    most: int
    action: Action.ValueType


BLOWS = {
    Severity.SEVERITY_CRITICAL: Blow(90, 80, 100, Action.ACTION_CRIT_HIT),
    Severity.SEVERITY_HIGH: Blow(55, 40, 70, Action.ACTION_HIT),
    Severity.SEVERITY_MEDIUM: Blow(25, 15, 35, Action.ACTION_GRAZE),
    Severity.SEVERITY_LOW: Blow(7, 5, 10, Action.ACTION_WHISPER),
}
MODIFIERS = {
    "security/rce": 10,
    "security/injection": 8,
    "db/data_loss": 10,
    "db/migration": 5,
    "tests/coverage": -5,  # a missing test is a risk, not yet a fault
}


def counts(finding: Finding) -> bool:
    """A finding that nobody could check, or whose severity is unknown, cannot be weighed."""
    return finding.validated and finding.severity in BLOWS


def damage_of(finding: Finding) -> int:
    if not counts(finding):
        return 0
    blow = BLOWS[finding.severity]
    length = min(max(finding.line_end - finding.line_start, 0) // LINES_PER_POINT, MOST_FOR_LENGTH)
    return max(blow.least, min(blow.base + MODIFIERS.get(kind_of(finding), 0) + length, blow.most))


def action_of(finding: Finding) -> Action.ValueType:
    return BLOWS[finding.severity].action if counts(finding) else Action.ACTION_MISS


def total_damage(findings: Sequence[Finding]) -> int:
    """A finding hurts once, however many characters speak on it."""
    return sum(map(damage_of, findings))


def hp_after(damage: int) -> int:
    return max(0, FULL_HP - damage)


def verdict_of(findings: Sequence[Finding], *, complete: bool) -> Verdict.ValueType:
    damage = total_damage(findings)
    worst = max((finding.severity for finding in findings if counts(finding)), default=Severity.SEVERITY_UNSPECIFIED)
    if damage >= BLOCKING_DAMAGE and worst >= Severity.SEVERITY_HIGH:
        return Verdict.VERDICT_BLOCKED
    if damage >= CHANGES_DAMAGE and worst > Severity.SEVERITY_LOW:
        return Verdict.VERDICT_CHANGES_REQUIRED
    return Verdict.VERDICT_APPROVED if complete and all(map(counts, findings)) else Verdict.VERDICT_INCOMPLETE
