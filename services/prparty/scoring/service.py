"""The scoring service."""

from prparty.scoring.damage import action_of, damage_of, hp_after, total_damage, verdict_of
from prparty.v1.scoring_pb2 import (
    ScoreEvaluationRequest,
    ScoreEvaluationResponse,
    ScoreReviewRequest,
    ScoreReviewResponse,
)


class ScoringService:
    async def score_review(self, request: ScoreReviewRequest) -> ScoreReviewResponse:
        damage = total_damage(request.findings)
        response = ScoreReviewResponse(
            findings=request.findings,
            total_damage=damage,
            hp=hp_after(damage),
            verdict=verdict_of(request.findings, complete=request.complete),
        )
        for finding in response.findings:
            finding.damage = damage_of(finding)
            finding.action = action_of(finding)
        return response

    async def score_evaluation(self, request: ScoreEvaluationRequest) -> ScoreEvaluationResponse:
        from prparty.scoring.evaluation import score_evaluation  # a plain review has no use for it

        return score_evaluation(request)
