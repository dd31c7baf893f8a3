"""Small operations on findings."""

from prparty.domain.secrets import mask
from prparty.v1.finding_pb2 import Category, Finding, Severity


def worst_first(finding: Finding) -> tuple[int, int, str, int, str]:
    """A sort key."""
    return -finding.severity, -finding.damage, finding.file, finding.line_start, finding.id


def mask_finding(finding: Finding) -> None:
    for field in ("title", "explanation", "code_snippet", "suggested_fix", "validation_notes"):
        setattr(finding, field, mask(getattr(finding, field)))
    if mask(finding.replacement) != finding.replacement:
        finding.ClearField("replacement")  # applied with a mask in it, it would break the code


def is_serious_security(finding: Finding) -> bool:
    """Nothing that the change itself adds can silence one of these."""
    return finding.category == Category.CATEGORY_SECURITY and finding.severity >= Severity.SEVERITY_HIGH
