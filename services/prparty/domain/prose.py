"""A finding's texts, cut to fit inside a sentence."""

import re

from prparty.v1.finding_pb2 import Finding

_PROPER_NOUNS = frozenset(
    "Actions Android Angular Django Docker Dockerfile Express Flask Git Go Google Helm I Java Jest Jinja Kotlin "  # noqa: SIM905
    "Kubernetes Linux Markdown Node Postgres Prisma Python Rails React Redis Ruby Rust Slack Spring Stripe Svelte "
    "Swift Terraform Unicode Vue Windows".split()
)


def lines_of(finding: Finding) -> str:
    """Such as "line 4" or "lines 4 to 9"."""
    if finding.line_end > finding.line_start:
        return f"lines {finding.line_start} to {finding.line_end}"
    return f"line {finding.line_start}"


def sentences(text: str) -> list[str]:
    """A full stop in `code`, or in an abbreviation such as "e.g.", ends nothing."""
    text = " ".join(text.split())
    stops = re.finditer(r"`[^`]*`|\b(?:e\.g|i\.e|etc|vs)\.|(?P<stop>[.!?] (?![a-z]))", text)
    cuts = [0, *(match.end() for match in stops if match["stop"]), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts, cuts[1:], strict=False) if start < end]  # noqa: RUF007


def clause(text: str, code: str = "") -> str:
    """The first sentence, with no full stop, and no capital unless it opens with a name (perhaps one from `code`)."""
    sentence = next(iter(sentences(text)), "").rstrip(".!?: ")
    first = sentence.partition(" ")[0].rstrip(",")
    ordinary = first == "A" or (first.replace("-", "").isalpha() and first[1:].islower())
    if not ordinary or first in _PROPER_NOUNS or f"{first}." in code or f"{first}(" in code:
        return sentence
    return sentence[0].lower() + sentence[1:]


def fault_of(finding: Finding) -> str:
    return clause(finding.title or finding.explanation, finding.code_snippet) or "something is wrong"


def remedy_of(finding: Finding) -> str:
    return clause(finding.suggested_fix) or "correct it before this merges"
