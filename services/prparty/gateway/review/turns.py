"""The characters' turns: voiced together, and emitted in order."""

import asyncio

from prparty.domain.party import PARTY, Member
from prparty.gateway.review.voices import speak
from prparty.gateway.run import Run
from prparty.v1.event_pb2 import CharacterEnd, CharacterFinding, CharacterStart, Event
from prparty.v1.finding_pb2 import Action, Finding, Voicing
from prparty.v1.review_pb2 import CharacterResult


async def take_turns(run: Run, findings: list[Finding]) -> list[CharacterResult]:
    """The findings come worst first, and gain their voices here."""
    held = {member: [finding for finding in findings if member.id in finding.characters] for member in PARTY}
    async with asyncio.TaskGroup() as group:
        speeches = {member: group.create_task(speak(run, member, held[member])) for member in PARTY}
        return [await _turn(run, member, held[member], speeches[member]) for member in PARTY]


async def _turn(
    run: Run, member: Member, findings: list[Finding], speech: asyncio.Task[dict[str, str] | None]
) -> CharacterResult:
    identity = {"character_id": member.id, "name": member.name, "class": member.character_class, "level": member.level}
    run.emit(Event(character_start=CharacterStart(**identity)))  # type: ignore[arg-type]
    lines = await speech
    for finding in findings:
        if lines and finding.id in lines:
            finding.voices.append(Voicing(character_id=member.id, text=lines[finding.id]))
        run.emit(Event(finding=CharacterFinding(character_id=member.id, finding=finding)))

    damage = sum(finding.damage for finding in findings if finding.characters[0] == member.id)
    end = CharacterEnd(character_id=member.id, total_damage=damage)
    run.emit(Event(character_timeout=end) if lines is None else Event(character_complete=end))
    return CharacterResult(
        **identity,  # type: ignore[arg-type]
        total_damage=damage,
        action=max((finding.action for finding in findings), default=Action.ACTION_MISS),
        finding_ids=[finding.id for finding in findings],
        timed_out=lines is None,
    )
