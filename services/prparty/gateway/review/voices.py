"""Gets one character's lines, from a model where there is one and from the templates otherwise."""

import asyncio

from prparty.domain.party import Member
from prparty.gateway.run import Run
from prparty.runtime.errors import PrPartyError
from prparty.v1.finding_pb2 import Finding
from prparty.v1.stage_pb2 import Stage
from prparty.v1.usage_pb2 import FailureCause
from prparty.v1.voice_pb2 import SpeakRequest, SpeakResponse

_VOICE = Stage.STAGE_VOICE
_MOST_FOR_A_MODEL = 10  # the worst ones; more would not be written within the deadline


async def speak(run: Run, member: Member, findings: list[Finding]) -> dict[str, str] | None:
    """The character's lines by finding id, or None if its voice did not answer. Only wording is at stake."""
    lines = await _from_model(run, member, findings[:_MOST_FOR_A_MODEL]) if run.models.voice else {}
    if lines is None:
        return None
    if rest := [finding for finding in findings if finding.id not in lines]:
        try:
            request = SpeakRequest(character_id=member.id, findings=rest)
            lines.update((await run.call(_VOICE, run.services.voice.speak, request)).lines)
        except PrPartyError:
            return None
    return lines


async def _from_model(run: Run, member: Member, findings: list[Finding]) -> dict[str, str] | None:
    """Each line is remembered alone, so that a new finding does not reword the others."""
    calls = run.model_calls
    recalled = await asyncio.gather(*(calls.recall(_VOICE, _identity(member, finding)) for finding in findings))
    lines = {finding.id: line.decode() for finding, line in zip(findings, recalled, strict=True) if line}
    new = [finding for finding in findings if finding.id not in lines]
    if not new:
        return lines
    request = SpeakRequest(character_id=member.id, findings=new, use_model=True)
    response = await calls.ask_afresh(_VOICE, run.services.voice.speak, request, SpeakResponse)
    if response.failure.cause == FailureCause.FAILURE_CAUSE_TIMEOUT:
        return None
    for finding in new:
        if not response.failure.cause and finding.id in response.lines:
            await calls.remember(_VOICE, _identity(member, finding), response.lines[finding.id].encode())
    return lines | dict(response.lines)


def _identity(member: Member, finding: Finding) -> bytes:
    return member.name.encode() + finding.SerializeToString(deterministic=True)
