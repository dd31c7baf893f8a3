"""How a run ends: its summary, and the result of one that is cut short."""

from collections.abc import Sequence
from typing import NamedTuple

from prparty.domain.party import PARTY
from prparty.v1.evaluation_pb2 import Evaluation
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2 import Run, RunKind, RunState
from prparty.v1.review_pb2 import CharacterResult, ReviewResult, Verdict
from prparty.v1.stage_pb2 import Gap


class Ending(NamedTuple):
    state: RunState.ValueType
    reason: str


CANCELLED = Ending(RunState.RUN_STATE_CANCELLED, "it was cancelled")
ABANDONED = Ending(RunState.RUN_STATE_CANCELLED, "its caller left, and had not set `detach`")
SHUT_DOWN = Ending(RunState.RUN_STATE_INTERRUPTED, "its gateway was shut down (PRPARTY_DRAIN_TIMEOUT); send it again")
ORPHANED = Ending(RunState.RUN_STATE_INTERRUPTED, "its gateway died or lost the database; send it again")
CRASHED = Ending(RunState.RUN_STATE_INTERRUPTED, "an internal error stopped it; the gateway's log has the cause")


def is_last(run: Run, event: Event) -> bool:
    """A review that asks for the council has an evaluation_complete of its own before its end."""
    return event.HasField("review_complete" if run.kind == RunKind.RUN_KIND_REVIEW else "evaluation_complete")


def summarise(run: Run, last: Event, state: RunState.ValueType) -> None:
    run.state = state
    if run.kind == RunKind.RUN_KIND_REVIEW:
        review, evaluation = last.review_complete, last.review_complete.evaluation
        run.complete, run.verdict, run.findings = review.complete, review.verdict, len(review.findings)
        run.total_damage, run.hp = review.total_damage, review.hp
    else:
        evaluation = last.evaluation_complete
        run.complete = evaluation.complete
    if evaluation.HasField("overall_score"):
        run.overall_score = evaluation.overall_score


def closing_event(run: Run, events: Sequence[Event], ending: Ending) -> Event:
    """An incomplete result that keeps what the events so far have told."""
    closing = Event(id=run.id, sequence=events[-1].sequence + 1)
    gaps = [Gap(reason=f"the work did not finish: {ending.reason}")]
    if run.kind == RunKind.RUN_KIND_REVIEW:
        closing.review_complete.CopyFrom(_review_so_far(run, events, gaps))
    else:
        rounds = [event.round_complete for event in events if event.HasField("round_complete")]
        description = events[0].evaluation_start.description
        closing.evaluation_complete.CopyFrom(Evaluation(id=run.id, description=description, rounds=rounds, gaps=gaps))
    return closing


def _review_so_far(run: Run, events: Sequence[Event], gaps: list[Gap]) -> ReviewResult:
    found = {finding.id: finding for event in events for finding in event.stage_complete.findings}
    found |= {event.finding.finding.id: event.finding.finding for event in events if event.HasField("finding")}
    findings = sorted(found.values(), key=lambda finding: -finding.severity)
    damage = sum(finding.damage for finding in findings)
    characters = [
        CharacterResult(
            character_id=member.id,
            name=member.name,
            level=member.level,
            total_damage=sum(finding.damage for finding in findings if finding.characters[:1] == [member.id]),
            finding_ids=[finding.id for finding in findings if member.id in finding.characters],
            **{"class": member.character_class},  # type: ignore[arg-type]
        )
        for member in PARTY
    ]
    return ReviewResult(
        id=run.id,
        verdict=Verdict.VERDICT_INCOMPLETE,
        total_damage=damage,
        hp=max(0, 100 - damage),
        findings=findings,
        characters=characters,
        gaps=gaps,
        description=events[0].review_start.description,
        create_time=run.create_time,
    )
