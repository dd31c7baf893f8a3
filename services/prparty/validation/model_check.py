"""A model's attempt to refute what another model call found."""

import json

from pydantic import BaseModel, ConfigDict, Field

from prparty.domain.secrets import mask
from prparty.domain.taxonomy import kind_of
from prparty.llm.client import ask
from prparty.llm.failures import BAD_ANSWER
from prparty.llm.pack_text import pack_text
from prparty.llm.prompts import Prompt, render
from prparty.v1.finding_pb2 import Finding, FindingSource
from prparty.v1.usage_pb2 import ModelFailure
from prparty.v1.validation_pb2 import VerifyRequest, VerifyResponse

_LEAST_CONFIDENCE = 0.7
_LONGEST_NOTES = 1000


class Judgement(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    validation_notes: str = ""
    validated: bool
    confidence: float = Field(ge=0, le=1)


class Judgements(BaseModel):
    findings: list[Judgement]


async def verify(request: VerifyRequest) -> VerifyResponse:
    by_rules = [each for each in request.candidates if each.source == FindingSource.FINDING_SOURCE_RULE]
    others = [each for each in request.candidates if each.source != FindingSource.FINDING_SOURCE_RULE]
    claims = {f"c{number}": finding for number, finding in enumerate(others, 1)}
    if not claims:
        return VerifyResponse(findings=by_rules)
    prompt = Prompt(
        system=render("verify/system.md", threshold=_LEAST_CONFIDENCE),
        user=render(
            "verify/task.md",
            files=pack_text(request.pack),
            claims=[_claim(*each) for each in claims.items()],
            reported=request.accepted,
        ),
    )
    answer = await ask(prompt, Judgements)
    judgements = {each.id: each for each in answer.reply.findings} if answer.reply else {}
    response = VerifyResponse(findings=by_rules, usage=answer.usage, failure=answer.failure)
    for name, candidate in claims.items():
        _record(candidate, judgements.get(name), response)
    if answer.reply and not claims.keys() <= judgements.keys():
        response.failure.CopyFrom(ModelFailure(cause=BAD_ANSWER, reason="the model left some findings unjudged"))
    return response


def _claim(name: str, finding: Finding) -> str:
    claim = {
        "id": name,
        "file": finding.file,
        "line_start": finding.line_start,
        "line_end": finding.line_end,
        "removed_code" if finding.quotes_removed_code else "code_snippet": finding.code_snippet,
        "kind": kind_of(finding),
        "title": finding.title,
        "explanation": finding.explanation,
    }
    return json.dumps(claim, ensure_ascii=False)


def _record(candidate: Finding, judgement: Judgement | None, response: VerifyResponse) -> None:
    finding = Finding()
    finding.CopyFrom(candidate)
    finding.validated = bool(judgement and judgement.validated and judgement.confidence >= _LEAST_CONFIDENCE)
    if judgement:
        finding.confidence = judgement.confidence
        finding.validation_notes = mask(judgement.validation_notes)[:_LONGEST_NOTES]
    if finding.validated or judgement is None:
        response.findings.append(finding)
    else:
        outcome = f"its confidence is only {judgement.confidence:g}" if judgement.validated else "it was refuted"
        response.dropped.add(finding=finding, reason=f"{outcome}: {finding.validation_notes}".removesuffix(": "))
