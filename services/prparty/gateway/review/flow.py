"""A review from start to finish, in the order of its events."""

import asyncio

from prparty.domain.changes import added_count, diff_excerpt, near_hunks, readable_files, removed_count
from prparty.domain.findings import worst_first
from prparty.gateway.gather import gather
from prparty.gateway.review.files import added_ignores, report_files
from prparty.gateway.review.rule_pass import check_external, find_by_rules
from prparty.gateway.review.turns import take_turns
from prparty.gateway.run import Run, Stopwatch
from prparty.runtime.observer import observer
from prparty.v1.change_pb2 import Change
from prparty.v1.classification_pb2 import ClassifyRequest
from prparty.v1.event_pb2 import Event, ReviewStart, StageComplete
from prparty.v1.finding_pb2 import Dialogue, DroppedCandidate, Finding
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import ReviewResult, Verdict
from prparty.v1.scoring_pb2 import ScoreReviewRequest, ScoreReviewResponse
from prparty.v1.stage_pb2 import Stage

_DIFF_MARGIN = 3
_SHOWN_DIFF_BYTES = 1_000_000


async def review(run: Run, request: ReviewRequest) -> None:
    whole = Stopwatch()
    result = ReviewResult(id=run.id)
    result.create_time.GetCurrentTime()
    check_external(request.external_findings)

    model = run.models.main
    change = await gather(run, request, for_model=model is not None)
    run.emit(Event(review_start=_opening(run, change, request)))
    _stage_complete(run, Stage.STAGE_CONTEXT, whole)

    findings, dropped = await _find(run, request, change)
    observer().dropped(len(dropped))
    result.files.extend(report_files(change, run.gaps, model_read=model is not None))

    findings, dialogues = await _classify(run, findings)
    score = await _score(run, findings)
    result.findings.extend(sorted(score.findings, key=worst_first))
    result.characters.extend(await take_turns(run, list(result.findings)))
    for dialogue in dialogues:
        run.emit(Event(dialogue=dialogue))
    if request.council:
        from prparty.gateway.evaluation.flow import convene  # a plain review has no use for it

        result.evaluation.CopyFrom(await convene(run, change, list(result.findings), request.depth))

    result.MergeFrom(
        ReviewResult(
            verdict=score.verdict,
            complete=not run.gaps,
            total_damage=score.total_damage,
            hp=score.hp,
            dialogues=dialogues,
            usage=run.usage,
            gaps=run.gaps,
            dropped=dropped if request.verbose else [],
            added_ignores=added_ignores(change),
            description=change.description,
            duration_ms=whole.milliseconds,
        )
    )
    run.emit(Event(review_complete=result))


async def _find(run: Run, request: ReviewRequest, change: Change) -> tuple[list[Finding], list[DroppedCandidate]]:
    """The rules and the model work side by side, and the rules' findings are sent first."""
    watch = Stopwatch()
    by_rules: asyncio.Future[list[Finding]] = asyncio.get_running_loop().create_future()

    async def run_rules() -> tuple[list[Finding], list[DroppedCandidate]]:
        findings, dropped = await find_by_rules(
            run, change, list(request.external_findings), request.dismissed_fingerprints
        )
        by_rules.set_result(findings)  # the dismissed ones too, or a model could bring them back
        findings = _without_dismissed(findings, dropped, request)
        _stage_complete(run, Stage.STAGE_RULES, watch, findings)
        return findings, dropped

    if run.models.main is None:
        found = await run_rules()
        _stage_complete(run, Stage.STAGE_VALIDATION, Stopwatch())
        return found

    from prparty.gateway.review.model_pass import ModelPass

    by_model = ModelPass(run, change, by_rules)
    async with asyncio.TaskGroup() as tasks:
        searching = tasks.create_task(by_model.search(request.depth, tasks))
        findings, dropped = await run_rules()
        await searching
        _stage_complete(run, Stage.STAGE_SEARCH, watch)
        watch = Stopwatch()
    findings += _without_dismissed(await by_model.findings(), dropped, request)
    _stage_complete(run, Stage.STAGE_VALIDATION, watch)
    return findings, dropped + by_model.dropped


def _opening(run: Run, change: Change, request: ReviewRequest) -> ReviewStart:
    start = ReviewStart(
        id=run.id,
        description=change.description,
        model=run.models.main.model if run.models.main else "",
        files=len(change.files),
        added_lines=sum(map(added_count, change.files)),
        removed_lines=sum(map(removed_count, change.files)),
    )
    room = _SHOWN_DIFF_BYTES
    for file in readable_files(change) if request.include_diff else []:
        excerpt = diff_excerpt(file, near_hunks(file, _DIFF_MARGIN))
        if excerpt.ByteSize() <= room:
            room -= excerpt.ByteSize()
            start.excerpts.append(excerpt)
    return start


def _stage_complete(run: Run, stage: Stage.ValueType, watch: Stopwatch, findings: list[Finding] | None = None) -> None:
    run.emit(Event(stage_complete=StageComplete(stage=stage, duration_ms=watch.milliseconds, findings=findings)))


def _without_dismissed(
    findings: list[Finding], dropped: list[DroppedCandidate], request: ReviewRequest
) -> list[Finding]:
    dismissed = set(request.dismissed_fingerprints)
    dropped += [DroppedCandidate(finding=f, reason="dismissed") for f in findings if f.fingerprint in dismissed]
    return [finding for finding in findings if finding.fingerprint not in dismissed]


async def _classify(run: Run, findings: list[Finding]) -> tuple[list[Finding], list[Dialogue]]:
    watch, stage = Stopwatch(), Stage.STAGE_CLASSIFICATION
    response = await run.attempt(stage, run.services.classification.classify, ClassifyRequest(findings=findings))
    _stage_complete(run, stage, watch)
    return (list(response.findings), list(response.dialogues)) if response else (findings, [])


async def _score(run: Run, findings: list[Finding]) -> ScoreReviewResponse:
    watch, stage = Stopwatch(), Stage.STAGE_SCORING
    request = ScoreReviewRequest(findings=findings, complete=not run.gaps)
    response = await run.attempt(stage, run.services.scoring.score_review, request)
    _stage_complete(run, stage, watch)
    return response or ScoreReviewResponse(findings=findings, hp=100, verdict=Verdict.VERDICT_INCOMPLETE)
