import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.domain.council import AGENTS, ANALYST, ARCHITECT, AUTHOR, METRICS, QA, REVIEWER, SCALES, scales_of
from prparty.domain.words import word
from prparty.scoring.consensus import overall_score, quality_score
from prparty.scoring.evaluation import score_evaluation
from prparty.v1.evaluation_pb2 import AgentTurn, Confidence, Evidence, FileSize, FunctionChange, FunctionShape, Round
from prparty.v1.finding_pb2 import Finding
from prparty.v1.scoring_pb2 import ScoreEvaluationRequest

PERFECT = dict.fromkeys(SCALES, 10) | {"technical_debt_hours": 0}


def score(views):
    turns = [AgentTurn(agent=agent, metrics=views.get(agent), absent=agent not in views) for agent in AGENTS]
    return score_evaluation(ScoreEvaluationRequest(round=Round(turns=turns)))


def agreed(name, values):
    result = score({agent: {name: value} for agent, value in zip(AGENTS, values, strict=True) if value is not None})
    return result.quality_opinion if name == "quality_opinion" else result.metrics.get(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("functional_impact", 2),
        ("ideal_time_hours", 2.33),  # (2 + 1.5) / 1.5
        ("actual_time_hours", 3),
        ("code_quality", 6.44),  # (5 + 2.1 + 4.5) / 1.8
        ("code_complexity", 7),
        ("technical_debt_hours", 5.42),  # (0.4 + 0.9 + 2 + 7) / 1.9
        ("test_coverage", 9),
        ("quality_opinion", 5.75),  # (0.6 + 1.2 + 4 + 4.9 + 5.4) / 2.8
    ],
)
def test_weights(name, expected):
    assert agreed(name, (2, 3, 5, 7, 9)).value == expected


def test_the_weights_of_those_present_are_renormalised():
    assert agreed("code_quality", (None, None, None, 4, 8)).value == 6.5  # (1.2 + 4) / 0.8


@pytest.mark.parametrize(
    ("name", "low", "high", "expected"),
    [
        ("functional_impact", 6, 7.99, "high"),
        ("functional_impact", 6.2, 8.2, "medium"),
        ("functional_impact", 4.8, 8.3, "medium"),
        ("functional_impact", 4, 7.51, "low"),
        ("ideal_time_hours", 0.5, 1, "high"),  # 10 × 0.5 ÷ 4
        ("ideal_time_hours", 32, 40, "medium"),
        ("ideal_time_hours", 33, 40, "high"),
        ("technical_debt_hours", -10, -6, "low"),
    ],
)
def test_confidence_limits(name, low, high, expected):
    assert word(Confidence, agreed(name, (low, high, None, None, None)).confidence) == expected


def test_one_view_has_no_confidence():
    metric = agreed("functional_impact", (5, None, None, None, None))
    assert (metric.confidence, metric.HasField("spread")) == (0, False)


def test_both_scores():
    values = dict(zip((scale.name for scale in METRICS), (8, 7, 6, 5, 3, 4, 2), strict=True))
    assert quality_score(values) == 6.75  # 2 + 1.4 + 1.2 + 0.75, + 1.4
    assert overall_score(values) == 7.06  # 5.35 + 0.75 + 0.96
    assert quality_score(values | {"technical_debt_hours": 0}) == 7.35
    assert quality_score(PERFECT) == overall_score(PERFECT) == 10
    assert overall_score(PERFECT | {"technical_debt_hours": -20, "actual_time_hours": 1}) == 10


def test_unweighted_views_do_not_fill_in_a_missing_metric():
    result = score(dict.fromkeys((ANALYST, AUTHOR, REVIEWER, ARCHITECT), PERFECT))
    assert "test_coverage" not in result.metrics
    assert not result.HasField("quality_score") and not result.HasField("overall_score")

    without_author = score(dict.fromkeys((ANALYST, QA, REVIEWER, ARCHITECT), PERFECT))
    assert without_author.quality_score == 10 and not without_author.HasField("overall_score")


def test_views_far_apart_are_a_disagreement():
    (found,) = score({REVIEWER: {"code_quality": 3}, ARCHITECT: {"code_quality": 8}}).disagreements
    assert (found.between, found.metric) == ([REVIEWER, ARCHITECT], "code_quality") and found.settled_by


def assert_in_range(result):
    for name, metric in result.metrics.items():
        assert SCALES[name].lowest <= metric.value <= SCALES[name].highest
        assert 0 <= metric.spread <= 20
    assert 0 <= result.quality_score <= 10 and 0 <= result.overall_score <= 10


@given(
    st.fixed_dictionaries(
        {},
        optional={
            agent: st.fixed_dictionaries({s.name: st.floats(s.lowest, s.highest) for s in scales_of(agent, 3)})
            for agent in AGENTS
        },
    )
)
def test_any_consensus_is_in_range(views):
    assert_in_range(score(views))


lines = st.integers(0, 30) | st.integers(0, 200_000)
shapes = st.none() | st.builds(FunctionShape, paths=st.integers(1, 500), nesting=st.integers(0, 30))
evidence = st.builds(
    Evidence,
    files=st.lists(st.builds(FileSize, role=st.integers(1, 4), added_lines=lines, removed_lines=lines), max_size=6),
    functions=st.lists(st.builds(FunctionChange, before=shapes, after=shapes, reached_by_test=st.booleans())),
    findings=st.lists(st.builds(Finding, severity=st.integers(1, 4)), max_size=8),
    todo_marks=st.integers(-100, 100),
)


@given(evidence, st.integers(1, 4))
def test_any_scorecard_is_in_range_and_falls_with_a_finding(found, severity):
    before = score_evaluation(ScoreEvaluationRequest(evidence=found))
    assert len(before.metrics) == 7
    assert_in_range(before)
    found.findings.add(severity=severity)
    after = score_evaluation(ScoreEvaluationRequest(evidence=found))
    assert after.metrics["code_quality"].value < before.metrics["code_quality"].value
    assert after.overall_score <= before.overall_score
