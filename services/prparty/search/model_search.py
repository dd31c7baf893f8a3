"""A model's search of one pack."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema

from prparty.domain.findings import mask_finding
from prparty.domain.taxonomy import SUBCATEGORIES
from prparty.domain.words import from_word
from prparty.llm.client import ask
from prparty.search.model_prompt import TRAITS, search_prompt
from prparty.v1.finding_pb2 import Category, Finding, FindingSource, Severity, Trait
from prparty.v1.search_pb2 import SearchPackRequest, SearchPackResponse

_LONGEST_TITLE = 160
_LONGEST_TEXT = 2000
_LINE_PREFIX = r"^\d+[-+ ]"

AnyCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
LineNumber = Annotated[int, Field(ge=-1, lt=2**31)]


def _suggesting(choices: list[str]) -> WithJsonSchema:
    """The schema offers these, but a slip in a label is no reason to lose a finding."""
    return WithJsonSchema({"type": "string", "enum": choices})


class Candidate(BaseModel):
    """Evidence comes before judgement, because a model writes the fields in this order."""

    file: str
    line_start: LineNumber = 0
    line_end: LineNumber = 0
    code_snippet: str
    explanation: str
    title: str = ""
    category: Annotated[Literal["security", "db", "ux", "architecture", "tests", "correctness", "docs"], AnyCase]
    subcategory: Annotated[str, AnyCase, _suggesting(sorted(set().union(*SUBCATEGORIES.values())))] = "other"
    severity: Annotated[Literal["critical", "high", "medium", "low"], AnyCase]
    suggested_fix: str = ""
    references: list[str] = []
    traits: list[Annotated[str, AnyCase, _suggesting(TRAITS)]] = []


class Candidates(BaseModel):
    findings: list[Candidate]


async def search_pack(request: SearchPackRequest) -> SearchPackResponse:
    answer = await ask(search_prompt(request), Candidates)
    candidates = map(_finding, answer.reply.findings if answer.reply else [])
    return SearchPackResponse(candidates=candidates, usage=answer.usage, failure=answer.failure)


def _finding(candidate: Candidate) -> Finding:
    finding = Finding(
        source=FindingSource.FINDING_SOURCE_MODEL,
        file=candidate.file.strip().removeprefix("./"),
        line_start=candidate.line_start,
        line_end=candidate.line_end,
        code_snippet=_without_line_numbers(candidate.code_snippet),
        category=from_word(Category, candidate.category),
        subcategory=candidate.subcategory if candidate.subcategory in SUBCATEGORIES[candidate.category] else "other",
        severity=from_word(Severity, candidate.severity),
        title=" ".join((candidate.title or candidate.explanation).split())[:_LONGEST_TITLE],
        explanation=candidate.explanation.strip()[:_LONGEST_TEXT],
        suggested_fix=candidate.suggested_fix.strip()[:_LONGEST_TEXT],
        references=[each for each in candidate.references if re.fullmatch(r"CWE-\d{1,4}", each)][:3],
        traits=[from_word(Trait, trait) for trait in dict.fromkeys(candidate.traits) if trait in TRAITS],
    )
    mask_finding(finding)
    return finding


def _without_line_numbers(quote: str) -> str:
    """Models often copy the numbers and marks along with the code."""
    numbered = all(re.match(_LINE_PREFIX, line) for line in quote.split("\n") if line.strip())
    return re.sub(_LINE_PREFIX, "", quote, flags=re.MULTILINE) if numbered else quote
