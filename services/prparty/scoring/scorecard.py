"""The seven metrics from the evidence alone. docs/council.md states each formula."""

from math import log2

from prparty.domain.council import (
    ACTUAL_TIME,
    COVERAGE,
    DEBT,
    IDEAL_TIME,
    IMPACT,
    QUALITY,
    SIMPLICITY,
    TANGLED_PATHS,
    Scale,
    lines_of,
    untested,
)
from prparty.domain.taxonomy import kind_of
from prparty.reports.text import counted
from prparty.reports.wording import tally
from prparty.v1.evaluation_pb2 import Basis, Evidence, FileRole, FunctionShape, Metric
from prparty.v1.finding_pb2 import Finding, Severity

_HOURS_TO_FIX = {
    Severity.SEVERITY_CRITICAL: 8,
    Severity.SEVERITY_HIGH: 4,
    Severity.SEVERITY_MEDIUM: 1.5,
    Severity.SEVERITY_LOW: 0.5,
}
_PLAIN_PATHS = 3
_PLAIN_NESTING = 2
_NOTHING_TO_TEST = 2 / 3  # of the scale, which is a 7: neither praise nor blame


def scorecard(evidence: Evidence) -> dict[str, Metric]:
    card = _Card(evidence)
    return {
        QUALITY.name: card.quality(),
        SIMPLICITY.name: card.simplicity(),
        COVERAGE.name: card.coverage(),
        IMPACT.name: card.impact(),
        IDEAL_TIME.name: card.ideal_time(),
        ACTUAL_TIME.name: card.actual_time(),
        DEBT.name: card.debt(),
    }


class _Card:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.source = lines_of(evidence, FileRole.FILE_ROLE_SOURCE)
        self.tests = lines_of(evidence, FileRole.FILE_ROLE_TEST)
        self.other = lines_of(evidence, FileRole.FILE_ROLE_OTHER)
        self.faults = [finding for finding in evidence.findings if _is_fault(finding)]
        self.hours_to_fix = sum(_HOURS_TO_FIX.get(finding.severity, 0) for finding in self.faults)
        self.paths_added = sum(each.after.paths - each.before.paths for each in evidence.functions)
        self.further_files = max(0, self.source.files - 1)
        parsed = all(file.parsed for file in evidence.files if file.role == FileRole.FILE_ROLE_SOURCE)
        self.basis = Basis.BASIS_MEASURED if parsed else Basis.BASIS_ESTIMATED
        self.caveat = "" if parsed else "; some code could not be parsed whole"

    def quality(self) -> Metric:
        # Rules can show that code is faulty, but not that it is a model for others, so this stops at 9.
        return _metric(QUALITY, 1 + 8 / (1 + self.hours_to_fix / 6), tally(self.faults) + self.caveat, self.basis)

    def simplicity(self) -> Metric:
        functions = self.evidence.functions
        growth = [max(0, _burden(each.after) - _burden(each.before)) for each in functions]
        worst = max(growth, default=0)
        load = worst + (sum(growth) - worst) / 4 + self.further_files / 10
        figures = f"{self.paths_added:+} paths in {counted(len(functions), 'function')}"
        figures += f" and {counted(self.source.files, 'source file')}"
        if worst:
            function = functions[growth.index(worst)]
            figures += f"; `{function.name}` has {function.after.paths} paths, nested {function.after.nesting} deep"
        return _metric(SIMPLICITY, 1 + 9 / (1 + load / 4), figures + self.caveat, self.basis)

    def coverage(self) -> Metric:
        lost = max(0, self.tests.removed - self.tests.added - self.source.removed)
        kept = 20 / (20 + lost)
        loss = f"; {counted(lost, 'line')} of tests removed beyond the code removed" if lost else ""
        volume = min(1, 2 * self.tests.added / max(1, self.source.added))
        functions = [each for each in self.evidence.functions if each.HasField("after")]
        figures = f"{counted(self.tests.added, 'line')} of tests added for {self.source.added:,} of code{loss}"
        if (
            not functions or not self.source.added
        ):  # a deletion or a constant needs no test of its own, but a long script does
            excused = _NOTHING_TO_TEST * 10 / (10 + self.source.added)
            return _metric(COVERAGE, 1 + 9 * (excused + (1 - excused) * volume) * kept, figures + self.caveat)
        reached = sum(each.reached_by_test for each in functions)
        figures = f"tests reach {reached} of {counted(len(functions), 'changed function')}; {figures}{self.caveat}"
        return _metric(COVERAGE, 1 + 9 * (0.6 * reached / len(functions) + 0.4 * volume) * kept, figures, self.basis)

    def impact(self) -> Metric:
        size = self.source.added + self.source.removed / 4 + self.other.added / 10
        figures = f"from size alone: +{self.source.added:,} -{self.source.removed:,} lines of code"
        return _metric(IMPACT, 2 + log2(1 + size / 10), f"{figures}, +{self.other.added:,} of other text")

    def ideal_time(self) -> Metric:
        removed = self.source.removed + self.tests.removed + self.other.removed
        work = self.source.added + self.tests.added / 2 + self.other.added / 4 + removed / 10
        return _metric(IDEAL_TIME, work**0.6 / 4, f"from {work:,.0f} weighted lines")

    def actual_time(self) -> Metric:
        friction = min(1, self.further_files / 20 + max(0, self.paths_added) / 100)
        figures = f"the ideal time, and {friction:.0%} more for files touched and paths added"
        return _metric(ACTUAL_TIME, self.ideal_time().value * (1 + friction), figures)

    def debt(self) -> Metric:
        evidence = self.evidence
        terms = {
            "findings": self.hours_to_fix,
            "new functions that no test reaches": len(untested(evidence)) / 4,
            "tangled functions": sum(_tangle(each.after) - _tangle(each.before) for each in evidence.functions) / 4,
            "TODO marks": evidence.todo_marks / 2,
            "code removed": -max(0, self.source.removed - self.source.added) / 200,
        }
        figures = "; ".join(f"{hours:+.2f} h for {cause}" for cause, hours in terms.items() if round(hours, 2))
        return _metric(DEBT, sum(terms.values()), figures or "none found")


def _is_fault(finding: Finding) -> bool:
    """A missing test already lowers the test coverage."""
    return kind_of(finding) != "tests/coverage"


def _burden(shape: FunctionShape) -> float:
    return max(0, shape.paths - _PLAIN_PATHS) / 4 + max(0, shape.nesting - _PLAIN_NESTING) / 2


def _tangle(shape: FunctionShape) -> int:
    return max(0, shape.paths - TANGLED_PATHS)


def _metric(scale: Scale, value: float, figures: str, basis: Basis.ValueType = Basis.BASIS_ESTIMATED) -> Metric:
    return Metric(value=round(scale.clamp(value), 2), basis=basis, figures=figures)
