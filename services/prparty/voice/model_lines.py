"""A character's lines as a model writes them, held to the facts of each finding."""

import json
import re

from pydantic import BaseModel

from prparty.domain.party import MEMBERS
from prparty.domain.prose import lines_of, sentences
from prparty.domain.secrets import mask
from prparty.llm.client import ask
from prparty.llm.prompts import Prompt, render
from prparty.llm.settings import voice_model
from prparty.v1.finding_pb2 import Finding
from prparty.v1.voice_pb2 import SpeakRequest, SpeakResponse

_LONGEST_LINE = 700  # characters
_CITATION = r"\b(?:CWE|CVE|GHSA|RFC|WCAG)[- ]?\d(?:[\w.-]*\w)?|\bOWASP\b|\bA\d\d:\d{4}|https?://[^\s`)]*\w|www\.\S*\w"
_SHORTEST_TELLING_WORD = 5


class Line(BaseModel):
    id: str
    text: str


class Lines(BaseModel):
    lines: list[Line]


async def model_lines(request: SpeakRequest) -> SpeakResponse:
    """Holds only the lines that keep to the terms."""
    findings = {f"f{number}": finding for number, finding in enumerate(request.findings, 1)}
    prompt = Prompt(
        system=render("voice/system.md", member=MEMBERS[request.character_id]),
        user=render("voice/task.md", findings=[_facts(*each) for each in findings.items()]),
    )
    answer = await ask(prompt, Lines, voice_model())
    written = {line.id: " ".join(line.text.split()) for line in answer.reply.lines} if answer.reply else {}
    lines = {
        finding.id: mask(written[name])
        for name, finding in findings.items()
        if name in written and _keeps_to_the_terms(written[name], finding)
    }
    return SpeakResponse(lines=lines, usage=answer.usage, failure=answer.failure)


def _facts(name: str, finding: Finding) -> str:
    facts = {
        "id": name,
        "where": f"{finding.file}, {lines_of(finding)}",
        "title": finding.title,
        "explanation": finding.explanation,
        "fix": finding.suggested_fix,
        "references": list(finding.references),
    }
    return json.dumps(facts, ensure_ascii=False)


def _keeps_to_the_terms(text: str, finding: Finding) -> bool:
    said = sentences(text)
    known = " ".join((_facts("", finding), finding.title, finding.explanation, finding.code_snippet))
    named_lines = {int(number) for number in re.findall(r"\blines? (\d{1,9})", text, re.IGNORECASE)}
    return (
        2 <= len(said) <= 3
        and len(text) <= _LONGEST_LINE
        and finding.line_start in named_lines
        and all(finding.line_start <= line <= finding.line_end or f" {line}" in known for line in named_lines)
        and _citations(text) <= _citations(known)
        and all(code.removesuffix("()") in known + finding.suggested_fix for code in re.findall(r"`([^`]+)`", text))
        and _speaks_of(text, f"{finding.title} {finding.explanation}")
        and _speaks_of(said[-1], finding.suggested_fix)
    )


def _citations(text: str) -> set[str]:
    return {citation.lower().replace(" ", "-") for citation in re.findall(_CITATION, text, re.IGNORECASE)}


def _speaks_of(text: str, subject: str) -> bool:
    """A rough test that catches a line about something else: they share the start of a longer word."""
    stems = re.findall(rf"\b\w{{{_SHORTEST_TELLING_WORD}}}", subject.lower())
    return not stems or any(stem in text.lower() for stem in stems)
