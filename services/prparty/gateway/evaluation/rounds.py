"""The council's rounds. The five agents are asked at once, and their turns are emitted in order."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from prparty.domain.council import AGENTS, IMPACT, OPINION, SCALES
from prparty.gateway.evaluation.code import cited_code, diff_parts
from prparty.gateway.run import Run
from prparty.llm.failures import TOO_LARGE
from prparty.llm.pack_parts import smaller_packs
from prparty.runtime.deadlines import in_thread
from prparty.runtime.errors import PrPartyError
from prparty.v1.change_pb2 import Change
from prparty.v1.council_pb2 import DeliberateRequest, DeliberateResponse
from prparty.v1.evaluation_pb2 import Agent, AgentTurn, Round, RoundStart
from prparty.v1.event_pb2 import Event
from prparty.v1.pack_pb2 import Pack
from prparty.v1.scoring_pb2 import ScoreEvaluationRequest
from prparty.v1.stage_pb2 import Gap, Stage

_MOST_HALVINGS = 2  # for a server whose window is smaller than it was said to be


async def hold_rounds(run: Run, change: Change, brief: DeliberateRequest, count: int) -> list[Round]:
    """A round that all five miss is the last, since the next would have nothing to discuss."""
    rounds: list[Round] = []
    for number in range(1, count + 1):
        run.emit(Event(round_start=RoundStart(number=number)))
        request = DeliberateRequest(round=number, earlier_rounds=rounds)
        request.MergeFrom(brief)
        if number == 1:
            parts = await in_thread(diff_parts, change, run.models.for_stage(Stage.STAGE_COUNCIL).pack_tokens)
        elif number == 2:
            parts = [await in_thread(cited_code, change, rounds[0])]
        else:
            parts = [Pack()]
            request.consensus.update(await _consensus(run, rounds[-1], brief))
        rounds.append(await _hold(run, request, parts))
        if all(turn.absent for turn in rounds[-1].turns):
            break
    return rounds


def absences(rounds: list[Round]) -> list[Gap]:
    absent = defaultdict(list)
    for turn in (turn for each in rounds for turn in each.turns if turn.absent):
        absent[turn.round, turn.absence_reason].append(AGENTS[turn.agent])
    return [
        Gap(stage=Stage.STAGE_COUNCIL, reason=f"absent from round {number}: {', '.join(names)} ({reason})")
        for (number, reason), names in absent.items()
    ]


async def _consensus(run: Run, last: Round, brief: DeliberateRequest) -> dict[str, float]:
    request = ScoreEvaluationRequest(round=last, actual_time_hours=brief.actual_time_hours or None)
    with suppress(PrPartyError):  # the agents still have each other's figures
        scored = await run.call(Stage.STAGE_SCORING, run.services.scoring.score_evaluation, request)
        opinion = {OPINION.name: scored.quality_opinion} if scored.HasField("quality_opinion") else {}
        return {name: metric.value for name, metric in {**scored.metrics, **opinion}.items()}
    return {}


async def _hold(run: Run, request: DeliberateRequest, parts: list[Pack]) -> Round:
    held = Round(number=request.round)
    async with asyncio.TaskGroup() as group:
        for turn in [group.create_task(_turn(run, request, agent, parts)) for agent in AGENTS]:
            held.turns.append(await turn)
            run.emit(Event(agent_complete=held.turns[-1]))
    run.emit(Event(round_complete=held))
    return held


async def _turn(run: Run, shared: DeliberateRequest, agent: Agent.ValueType, parts: list[Pack]) -> AgentTurn:
    """An agent that could not read every part is absent: no score rests on part of a diff."""
    if (least := len(AGENTS) * sum(part.tokens for part in parts)) > run.models.token_budget:
        # Starting would spend the whole budget and still leave every agent short of the end.
        reason = f"five readings of this diff take over {least:,} tokens; raise PRPARTY_TOKEN_BUDGET"
        return AgentTurn(round=shared.round, agent=agent, absent=True, absence_reason=reason)

    async def ask(number: int, part: Pack) -> DeliberateResponse:
        request = DeliberateRequest(agent=agent, code=part, part=number, parts=len(parts))
        request.MergeFrom(shared)
        return await run.ask_model(Stage.STAGE_COUNCIL, run.services.council.deliberate, request, DeliberateResponse)

    for halvings in range(_MOST_HALVINGS + 1):
        responses = await asyncio.gather(*(ask(number, part) for number, part in enumerate(parts, 1)))
        failure = next((response.failure for response in responses if response.failure.cause), None)
        if failure is None:
            return _joined([response.turn for response in responses], [part.tokens for part in parts])
        if failure.cause != TOO_LARGE or shared.round != 1 or halvings == _MOST_HALVINGS:
            break
        smaller = [half for part in parts for half in smaller_packs(part) or [part]]
        if smaller == parts:
            break
        parts = smaller
    return AgentTurn(round=shared.round, agent=agent, absent=True, absence_reason=failure.reason if failure else "")


def _joined(turns: list[AgentTurn], sizes: list[int]) -> AgentTurn:
    """Hours add up, impact is that of the part that matters most, and other scores are means by size."""
    if len(turns) == 1:
        return turns[0]
    largest_first = [turn for _, turn in sorted(zip(sizes, turns, strict=True), key=lambda pair: -pair[0])]
    whole = AgentTurn()
    for turn in largest_first:
        whole.MergeFrom(turn)
    whole.position = " ".join(dict.fromkeys(turn.position for turn in largest_first))
    whole.confidence = min(turn.confidence for turn in turns)
    for name in list(whole.metrics):
        scale, values = SCALES[name], [turn.metrics[name] for turn in turns]
        mean = sum(value * size for value, size in zip(values, sizes, strict=True)) / sum(sizes)
        value = sum(values) if scale.in_hours else max(values) if scale is IMPACT else mean
        whole.metrics[name] = round(scale.clamp(value), 2)
    return whole
