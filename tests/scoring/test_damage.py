import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.domain.words import word
from prparty.scoring.service import ScoringService
from prparty.v1.finding_pb2 import Action, Severity
from prparty.v1.review_pb2 import Verdict
from prparty.v1.scoring_pb2 import ScoreReviewRequest
from tests.support.findings import any_finding, finding


def score(findings, complete=True):
    return asyncio.run(ScoringService().score_review(ScoreReviewRequest(findings=findings, complete=complete)))


@pytest.mark.parametrize(
    ("kind", "severity", "last_line", "damage", "action"),
    [
        ("security/rce", "critical", 1, 100, "crit_hit"),
        ("security/rce", "critical", 200, 100, "crit_hit"),
        ("security/injection", "critical", 1, 98, "crit_hit"),
        ("db/data_loss", "high", 200, 70, "hit"),
        ("db/migration", "high", 1, 60, "hit"),
        ("db/n+1", "high", 10, 55, "hit"),
        ("db/n+1", "high", 11, 56, "hit"),
        ("db/n+1", "high", 500, 60, "hit"),
        ("tests/coverage", "medium", 1, 20, "graze"),
        ("security/rce", "medium", 30, 35, "graze"),
        ("tests/coverage", "low", 1, 5, "whisper"),
        ("tests/edge_cases", "low", 20, 8, "whisper"),
        ("security/injection", "low", 1, 10, "whisper"),
    ],
)
def test_damage(kind, severity, last_line, damage, action):
    [scored] = score([finding(kind, severity, (1, last_line))]).findings
    assert (scored.damage, word(Action, scored.action)) == (damage, action)


@pytest.mark.parametrize(
    ("severities", "complete", "verdict"),
    [
        ([], True, "approved"),
        ([], False, "incomplete"),
        (["medium", "low", "low", "low"], True, "approved"),
        (["medium", "medium"], True, "changes_required"),
        (["medium"] * 4, True, "changes_required"),
        (["high"], False, "changes_required"),
        (["high", "low", "low", "low"], True, "changes_required"),
        (["high", "medium"], True, "blocked"),
        (["critical"], False, "blocked"),
        (["low"] * 30, True, "approved"),
    ],
)
def test_verdict(severities, complete, verdict):
    assert word(Verdict, score([finding(severity=each) for each in severities], complete).verdict) == verdict


def test_an_unvalidated_finding_counts_for_nothing_but_prevents_approval():
    unchecked = finding(severity="critical", validated=False, damage=90)
    alone = score([unchecked])
    assert (alone.total_damage, alone.findings[0].damage, alone.verdict) == (0, 0, Verdict.VERDICT_INCOMPLETE)
    assert score([unchecked, *[finding()] * 4]).verdict == Verdict.VERDICT_CHANGES_REQUIRED


@given(st.lists(any_finding, max_size=6), st.booleans())
def test_the_totals_agree_and_a_failure_never_approves(findings, complete):
    scored = score(findings, complete)
    assert scored.total_damage == sum(each.damage for each in scored.findings)
    assert scored.hp == max(0, 100 - scored.total_damage)
    assert score(findings[::-1], complete).verdict == scored.verdict
    if scored.verdict == Verdict.VERDICT_APPROVED:
        assert complete
        assert all(each.validated and each.severity < Severity.SEVERITY_HIGH for each in findings)
