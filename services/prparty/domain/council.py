"""The five agents and the metrics on which they agree."""

from typing import NamedTuple

from prparty.v1.evaluation_pb2 import Agent, Evidence, FileRole, FunctionChange
from prparty.v1.stage_pb2 import Depth

ANALYST = Agent.AGENT_BUSINESS_ANALYST
AUTHOR = Agent.AGENT_DEVELOPER_AUTHOR
REVIEWER = Agent.AGENT_DEVELOPER_REVIEWER
ARCHITECT = Agent.AGENT_SENIOR_ARCHITECT
QA = Agent.AGENT_QA_ENGINEER

# In speaking order.
AGENTS = {
    ANALYST: "Business Analyst",
    AUTHOR: "Developer Author",
    REVIEWER: "Developer Reviewer",
    ARCHITECT: "Senior Architect",
    QA: "QA Engineer",
}
ROUNDS = {1: "Assessment", 2: "Cross-examination", 3: "Agreement"}
TANGLED_PATHS = 10  # a function with more is hard to test and to change
NOTICE = "Hours are estimates from a diff. They describe the change, and are no measure of the person who made it."


class Scale(NamedTuple):
    name: str
    label: str
    short: str  # within a sentence
    lowest: float
    highest: float
    weights: dict[Agent.ValueType, float]

    @property
    def in_hours(self) -> bool:
        return self.name.endswith("_hours")

    def clamp(self, value: float) -> float:
        return min(max(value, self.lowest), self.highest)


IMPACT = Scale("functional_impact", "Functional impact", "impact", 1, 10, {ANALYST: 1.0})
IDEAL_TIME = Scale("ideal_time_hours", "Ideal time", "ideal time", 0.5, 80, {ANALYST: 1.0, AUTHOR: 0.5})
ACTUAL_TIME = Scale("actual_time_hours", "Actual time", "actual time", 0.5, 160, {AUTHOR: 1.0})
QUALITY = Scale("code_quality", "Code quality", "quality", 1, 10, {REVIEWER: 1.0, ARCHITECT: 0.3, QA: 0.5})
SIMPLICITY = Scale("code_complexity", "Complexity (10 is simplest)", "simplicity", 1, 10, {ARCHITECT: 1.0})
DEBT = Scale(
    "technical_debt_hours",
    "Technical debt",
    "debt",
    -20,
    40,
    {ANALYST: 0.2, AUTHOR: 0.3, REVIEWER: 0.4, ARCHITECT: 1.0},
)
COVERAGE = Scale("test_coverage", "Test coverage", "tests", 1, 10, {QA: 1.0})
OPINION = Scale(
    "quality_opinion",
    "Agents' opinion",
    "opinion",
    1,
    10,
    {ANALYST: 0.3, AUTHOR: 0.4, REVIEWER: 0.8, ARCHITECT: 0.7, QA: 0.6},
)

METRICS = (QUALITY, SIMPLICITY, COVERAGE, IMPACT, IDEAL_TIME, ACTUAL_TIME, DEBT)
SCALES = {scale.name: scale for scale in (*METRICS, OPINION)}


def planned_rounds(depth: Depth.ValueType) -> int:
    return 1 if depth == Depth.DEPTH_FAST else len(ROUNDS)


def scales_of(agent: Agent.ValueType, round_number: int) -> list[Scale]:
    """What an agent gives: the metrics for which it has a weight, and from round 2 every 1-to-10 metric."""
    return [scale for scale in SCALES.values() if agent in scale.weights or (round_number > 1 and not scale.in_hours)]


class Lines(NamedTuple):
    files: int
    added: int
    removed: int


def lines_of(evidence: Evidence, role: FileRole.ValueType) -> Lines:
    files = [file for file in evidence.files if file.role == role]
    return Lines(len(files), sum(file.added_lines for file in files), sum(file.removed_lines for file in files))


def untested(evidence: Evidence) -> list[FunctionChange]:
    """The new functions that no test reaches."""
    return [each for each in evidence.functions if not each.HasField("before") and not each.reached_by_test]
