"""Ties each candidate to real lines, and drops those that can't be tied or that the code asks to ignore."""

from collections.abc import Iterable, Set

from prparty.domain.findings import is_serious_security, mask_finding
from prparty.domain.ignores import ignored_rules
from prparty.domain.secrets import MASK
from prparty.domain.taxonomy import kind_of
from prparty.v1.finding_pb2 import DroppedCandidate, Finding, FindingSource
from prparty.v1.pack_pb2 import Excerpt
from prparty.validation.code import SeenFile, seen_files
from prparty.validation.duplicates import identify, merge_duplicates

_SNIPPET_LINES = 20
_SNIPPET_COLUMNS = 400


def ground(
    candidates: Iterable[Finding], code: Iterable[Excerpt], accepted: list[Finding], dismissed: Set[str] = frozenset()
) -> tuple[list[Finding], list[DroppedCandidate]]:
    files = seen_files(code)
    kept, dropped = [], []
    for candidate in candidates:
        finding = Finding()
        finding.CopyFrom(candidate)
        mask_finding(finding)
        if reason := _anchor(finding, files) or _ignore_comment(finding, files[finding.file]):
            dropped.append(DroppedCandidate(finding=finding, reason=reason))
        else:
            kept.append(finding)
    findings, repeats = merge_duplicates(kept, accepted, dismissed)
    identify(findings, accepted)
    return findings, dropped + repeats


def _anchor(finding: Finding, files: dict[str, SeenFile]) -> str | None:
    """Sets the finding's lines and snippet from the code, or says why it can't."""
    file = files.get(finding.file)
    if file is None:
        return "its file is not in the reviewed code"
    if finding.source == FindingSource.FINDING_SOURCE_RULE:
        numbers = range(finding.line_start, min(finding.line_end + 1, finding.line_start + _SNIPPET_LINES))
        lines = [file.lines[number] for number in numbers if number in file.lines]
    else:
        lines = file.locate(finding.code_snippet, finding.line_start)
        if not lines:
            return "the code that it quotes is not in the file"
        finding.quotes_removed_code = all(line.is_removed for line in lines)
        if not finding.quotes_removed_code:
            lines = [line for line in lines if not line.is_removed]
        # Lines removed from the end of a file have no line in their place.
        end = max(file.lines, default=1)
        finding.line_start, finding.line_end = min(lines[0].number, end), min(lines[-1].number, end)
    finding.code_snippet = "\n".join(line.text[:_SNIPPET_COLUMNS] for line in lines[:_SNIPPET_LINES])
    if finding.HasField("replacement") and any(MASK in line.text for line in lines):
        finding.ClearField("replacement")
    return None


def _ignore_comment(finding: Finding, file: SeenFile) -> str | None:
    """A comment counts on the finding's first line or on the line above."""
    for number in (finding.line_start, finding.line_start - 1):
        names = ignored_rules(file.lines[number].text) if number in file.lines else []
        if finding.rule.lower() in names or kind_of(finding) in names:
            # An old comment can't vouch for new code either.
            is_new = file.is_added(number) or any(map(file.is_added, range(finding.line_start, finding.line_end + 1)))
            if not (is_new and is_serious_security(finding)):
                return f"ignored by the comment on line {number}"
    return None
