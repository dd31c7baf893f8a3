"""An evaluation from start to finish, in the order of its events."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from prparty.domain.changes import added_count, readable_files, removed_count
from prparty.domain.council import ACTUAL_TIME, METRICS, NOTICE, planned_rounds
from prparty.domain.secrets import mask
from prparty.gateway.gather import gather
from prparty.gateway.review.files import report_files
from prparty.gateway.review.rule_pass import find_by_rules
from prparty.gateway.run import Run, Stopwatch
from prparty.runtime.errors import BadInput, PrPartyError
from prparty.v1.change_pb2 import Change
from prparty.v1.council_pb2 import DeliberateRequest, MeasureRequest
from prparty.v1.evaluation_pb2 import Evaluation, EvaluationStart, Recommendation
from prparty.v1.event_pb2 import Event
from prparty.v1.finding_pb2 import Finding
from prparty.v1.request_pb2 import EvaluateRequest
from prparty.v1.scoring_pb2 import ScoreEvaluationRequest
from prparty.v1.stage_pb2 import Depth, Gap, Stage
from prparty.v1.usage_pb2 import Usage

Request = TypeVar("Request")
Response = TypeVar("Response")


async def evaluate(run: Run, request: EvaluateRequest) -> None:
    hours = request.actual_time_hours if request.HasField("actual_time_hours") else None
    if hours is not None and not ACTUAL_TIME.lowest <= hours <= ACTUAL_TIME.highest:
        raise BadInput(f"the actual time must be from {ACTUAL_TIME.lowest} to {ACTUAL_TIME.highest} hours")
    sitting = _Sitting(run, request.depth, hours)
    change = await gather(run, request, for_model=False)
    sitting.open(change)
    findings, _ = await find_by_rules(run, change, [])
    sitting.note_failures()
    report_files(change, run.gaps, model_read=run.models.main is not None)
    await sitting.hold(change, findings)


async def convene(run: Run, change: Change, findings: list[Finding], depth: Depth.ValueType) -> Evaluation:
    """The council's part of a review. It inherits the review's gaps, and adds none to them."""
    sitting = _Sitting(run, depth, None)
    sitting.open(change)
    sitting.note_failures()
    return await sitting.hold(change, findings)


class _Sitting:
    def __init__(self, run: Run, depth: Depth.ValueType, hours: float | None) -> None:
        self._run, self._hours, self._watch = run, hours, Stopwatch()
        self._rounds = planned_rounds(depth) if run.models.main else 0
        self._findings_unknown = False
        self._result = Evaluation(id=run.id, model=run.models.main.model if run.models.main else "", notice=NOTICE)

    def open(self, change: Change) -> None:
        self._result.description.CopyFrom(change.description)
        start = EvaluationStart(
            description=change.description,
            model=self._result.model,
            rounds=self._rounds if _has_lines(change) else 0,
            files=len(change.files),
            added_lines=sum(map(added_count, change.files)),
            removed_lines=sum(map(removed_count, change.files)),
        )
        self._run.emit(Event(evaluation_start=start))

    def note_failures(self) -> None:
        self._result.retry_may_help = bool(self._run.gaps)
        self._findings_unknown = any(gap.stage == Stage.STAGE_RULES for gap in self._run.gaps)

    async def hold(self, change: Change, findings: list[Finding]) -> Evaluation:
        run, result = self._run, self._result
        result.gaps.extend(run.gaps)
        if _has_lines(change):
            await self._judge(change, findings)
        elif not result.gaps:
            result.unscored_reason = "no line changes in a file that is read" if change.files else "nothing changed"
        result.complete = not result.gaps
        result.usage.CopyFrom(run.usage.stages.get("council") or Usage())
        result.duration_ms = self._watch.milliseconds
        run.emit(Event(evaluation_complete=result))
        return result

    async def _judge(self, change: Change, findings: list[Finding]) -> None:
        result, services = self._result, self._run.services
        request = MeasureRequest(change=change, findings=findings)
        measured = await self._attempt(Stage.STAGE_COUNCIL, services.council.measure, request)
        if measured is None:
            return
        result.evidence.CopyFrom(measured.evidence)
        basis = ScoreEvaluationRequest(actual_time_hours=self._hours, findings_unknown=self._findings_unknown)
        if self._rounds:
            await self._discuss(change)
            basis.round.CopyFrom(result.rounds[-1])
        else:
            basis.evidence.CopyFrom(result.evidence)
            result.recommendations.extend(measured.recommendations)
        scored = await self._attempt(Stage.STAGE_SCORING, services.scoring.score_evaluation, basis)
        if scored is None:
            return
        result.MergeFrom(Evaluation(**{field.name: value for field, value in scored.ListFields()}))
        if missing := [scale.name for scale in METRICS if scale.name not in result.metrics]:
            result.gaps.add(stage=Stage.STAGE_SCORING, reason=f"there is no value for {', '.join(missing)}")

    async def _discuss(self, change: Change) -> None:
        from prparty.gateway.evaluation.rounds import absences, hold_rounds  # a scorecard has no use for it

        result = self._result
        brief = DeliberateRequest(
            description=result.description, evidence=result.evidence, actual_time_hours=self._hours
        )
        result.rounds.extend(await hold_rounds(self._run, change, brief, self._rounds))
        if gaps := absences(list(result.rounds)):
            result.gaps.extend(gaps)
            result.retry_may_help = True
        for turn in result.rounds[-1].turns:
            result.recommendations.extend(Recommendation(agent=turn.agent, text=text) for text in turn.recommendations)

    async def _attempt(
        self, stage: Stage.ValueType, method: Callable[[Request], Awaitable[Response]], request: Request
    ) -> Response | None:
        """Unlike `Run.attempt`, it leaves a surrounding review complete."""
        try:
            return await self._run.call(stage, method, request)
        except PrPartyError as error:
            self._result.gaps.append(Gap(stage=stage, reason=mask(str(error))))
            self._result.retry_may_help = True
            return None


def _has_lines(change: Change) -> bool:
    return any(file.hunks for file in readable_files(change))
