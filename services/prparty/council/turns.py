"""One agent's turn: the question put to the model, and its reply as a message."""

from typing import Any

from prparty.council.briefing import prompt_for, questions_for
from prparty.council.replies import answer_field, reply_form
from prparty.domain.council import AGENTS, ROUNDS, scales_of
from prparty.domain.secrets import mask
from prparty.domain.words import from_word
from prparty.llm.client import ask
from prparty.runtime.errors import BadInput
from prparty.v1.council_pb2 import DeliberateRequest, DeliberateResponse
from prparty.v1.evaluation_pb2 import Agent, AgentTurn, Agreement, Concern, Disagreement, Remark

_MOST_ITEMS = 5
_LAST_LINE = 2**31 - 1


async def take_turn(request: DeliberateRequest) -> DeliberateResponse:
    if request.agent not in AGENTS or request.round not in ROUNDS:
        raise BadInput("a turn needs an agent, and a round from 1 to 3")
    askers = tuple(questions_for(request))
    answer = await ask(prompt_for(request), reply_form(request.agent, request.round, askers))
    turn = _turn(request, askers, answer.reply.model_dump()) if answer.reply else None
    return DeliberateResponse(turn=turn, usage=answer.usage, failure=answer.failure)


def _turn(request: DeliberateRequest, askers: tuple[Agent.ValueType, ...], reply: dict[str, Any]) -> AgentTurn:
    def listed(field: str) -> list[Any]:
        return list(reply.get(field, [])[:_MOST_ITEMS])

    def sentences(field: str) -> list[str]:
        return list(filter(None, map(_said, listed(field))))

    def remarks(field: str) -> list[Remark]:
        found = [Remark(to=from_word(Agent, each["to"]), text=_said(each["text"])) for each in listed(field)]
        return [remark for remark in found if remark.text]

    paths = {file.path for file in request.evidence.files}
    concerns = [_concern(each, paths) for each in listed("concerns") + listed("overlooked")]
    return AgentTurn(
        round=request.round,
        agent=request.agent,
        position=_said(reply["position"]) or "No position was given.",
        metrics={scale.name: reply[scale.name] for scale in scales_of(request.agent, request.round)},
        confidence=round(reply["confidence"]),
        observations=sentences("observations"),
        concerns=[concern for concern in concerns if concern.text],
        questions=remarks("questions"),
        answers=[Remark(to=asker, text=_said(reply[answer_field(asker)])) for asker in askers],
        objections=remarks("objections"),
        agreement=from_word(Agreement, reply["agreement"]) if "agreement" in reply else Agreement.AGREEMENT_UNSPECIFIED,
        agreement_reason=_said(reply.get("agreement_reason", "")),
        disputes=[_dispute(request.agent, each) for each in listed("disputes")],
        recommendations=sentences("recommendations"),
    )


def _concern(given: dict[str, Any], paths: set[str]) -> Concern:
    """A citation of a file outside the change is dropped, and the words stay."""
    concern = Concern(text=_said(given["text"]))
    if given["file"] in paths:
        concern.file, concern.line = given["file"], given["line"] if 0 < given["line"] <= _LAST_LINE else 0
    return concern


def _dispute(agent: Agent.ValueType, given: dict[str, str]) -> Disagreement:
    return Disagreement(
        between=[agent, from_word(Agent, given["agent"])],
        metric=given["metric"],
        point=_said(given["point"]),
        settled_by=_said(given["settled_by"]),
    )


def _said(text: str) -> str:
    """One line, so that no reply can pass for a heading in the next round's prompt."""
    return " ".join(mask(text).split())
