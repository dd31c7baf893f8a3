"""The reply that each agent owes in each round.

The schema asks for every field, but not every server enforces one. Figures and answers must be there and in range;
a remark that is missing or misshapen is no reason to lose them.
"""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, OnErrorOmit, StringConstraints, create_model, model_validator

from prparty.domain.council import AGENTS, SCALES, scales_of
from prparty.domain.words import word
from prparty.v1.evaluation_pb2 import Agent

Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Concern(BaseModel):
    text: str
    file: str = ""
    line: int = 0

    @model_validator(mode="before")
    @classmethod
    def _may_be_bare_words(cls, given: object) -> object:
        return {"text": given} if isinstance(given, str) else given


def answer_field(asker: Agent.ValueType) -> str:
    return f"answer_to_{word(Agent, asker)}"


@cache
def reply_form(agent: Agent.ValueType, round_number: int, askers: tuple[Agent.ValueType, ...]) -> type[BaseModel]:
    """Words come before figures, so that a model reasons first. Each question has a field that must be filled."""
    other = _one_of([word(Agent, each) for each in AGENTS if each != agent])
    remark = create_model("Remark", to=(other, ...), text=(str, ...))
    dispute = create_model(
        "Dispute", agent=(other, ...), metric=(_one_of(list(SCALES)), ...), point=(str, ...), settled_by=(str, ...)
    )
    opening: dict[int, dict[str, Any]] = {
        1: {"observations": _list_of(str), "concerns": _list_of(Concern), "questions": _list_of(remark)},
        2: {
            **{answer_field(asker): (Said, ...) for asker in askers},
            "objections": _list_of(remark),
            "overlooked": _list_of(Concern),
        },
        3: {
            "agreement": (Literal["full", "partial", "none"], ...),
            "agreement_reason": (str, ""),
            "disputes": _list_of(dispute),
            "recommendations": _list_of(str),
        },
    }
    fields: dict[str, Any] = opening[round_number] | {"position": (str, "")}
    for scale in scales_of(agent, round_number):
        fields[scale.name] = _number(scale.lowest, scale.highest)
    fields["confidence"] = _number(0, 100)
    return create_model(f"CouncilRound{round_number}", **fields)


def _one_of(words: list[str]) -> Any:
    return Literal[tuple(words)]


def _list_of(item: Any) -> Any:
    return list[OnErrorOmit[item]], Field(default_factory=list)


def _number(lowest: float, highest: float) -> Any:
    return float, Field(ge=lowest, le=highest, allow_inf_nan=False)
