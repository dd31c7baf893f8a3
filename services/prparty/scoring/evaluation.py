"""Scores an evaluation, from a round of discussion or from the evidence."""

from prparty.domain.council import ACTUAL_TIME, DEBT, OPINION, QUALITY
from prparty.scoring.consensus import consensus, disagreements, overall_score, quality_score
from prparty.scoring.scorecard import scorecard
from prparty.v1.evaluation_pb2 import Basis, Metric
from prparty.v1.scoring_pb2 import ScoreEvaluationRequest, ScoreEvaluationResponse


def score_evaluation(request: ScoreEvaluationRequest) -> ScoreEvaluationResponse:
    if request.HasField("evidence"):
        metrics = scorecard(request.evidence)
        if request.findings_unknown:
            del metrics[QUALITY.name], metrics[DEBT.name]
    else:
        metrics = consensus(request.round)
    if request.HasField("actual_time_hours"):
        metrics[ACTUAL_TIME.name] = Metric(value=request.actual_time_hours, basis=Basis.BASIS_SUPPLIED)
    values = {name: metric.value for name, metric in metrics.items()}
    return ScoreEvaluationResponse(
        metrics={name: metric for name, metric in metrics.items() if name != OPINION.name},
        quality_opinion=metrics.get(OPINION.name),
        quality_score=quality_score(values),
        overall_score=overall_score(values),
        disagreements=disagreements(request.round, metrics),
    )
