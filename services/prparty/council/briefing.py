"""What an agent reads. All but its own role and questions is the same for the five, and comes first."""

from functools import partial

from prparty.domain.council import lines_of, scales_of
from prparty.domain.words import word
from prparty.llm.pack_text import pack_text
from prparty.llm.prompts import Prompt, render
from prparty.v1.council_pb2 import DeliberateRequest
from prparty.v1.evaluation_pb2 import Agent, FileRole
from prparty.v1.finding_pb2 import Severity


def questions_for(request: DeliberateRequest) -> dict[Agent.ValueType, str]:
    """What the agent must answer in round 2, by who asked."""
    asked = {
        turn.agent: " ".join(question.text for question in turn.questions if question.to == request.agent)
        for earlier in (request.earlier_rounds if request.round == 2 else [])
        for turn in earlier.turns
    }
    return {asker: text for asker, text in asked.items() if text}


def prompt_for(request: DeliberateRequest) -> Prompt:
    fill = partial(
        render,
        request=request,
        evidence=request.evidence,
        handle=partial(word, Agent),
        severity=partial(word, Severity),
        short=_short,
    )
    roles = {"code": FileRole.FILE_ROLE_SOURCE, "tests": FileRole.FILE_ROLE_TEST, "other": FileRole.FILE_ROLE_OTHER}
    lines = {name: lines_of(request.evidence, role) for name, role in roles.items()}
    material = fill(f"council/round_{request.round}.md", code=pack_text(request.code))
    task = fill(
        "council/task.md",
        scales=scales_of(request.agent, request.round),
        questions=questions_for(request),
    )
    return Prompt(
        system=render("council/system.md"),
        shared=f"{fill('council/evidence.md', lines=lines)}\n\n{material}",
        user=task,
    )


def _short(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[:most]}…"
