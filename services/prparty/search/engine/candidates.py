"""Turns a rule's hit into a candidate finding."""

from prparty.domain.findings import mask_finding
from prparty.domain.taxonomy import parse_kind
from prparty.domain.words import from_word
from prparty.search.engine.rule import Hit, Rule
from prparty.search.engine.subjects import WholeChange
from prparty.syntax.document import Document
from prparty.syntax.languages import CODE
from prparty.v1.finding_pb2 import Finding, FindingSource, Severity

# Titles quote the author's code, which can be a whole minified line.
_TITLE_LIMIT = 200
_TEXT_LIMIT = 2_000


def candidate(rule: Rule, hit: Hit, change: WholeChange, *, with_replacement: bool) -> Finding:
    document = change.document(hit.path)
    end = max(1, len(document.lines)) if document else 1
    first, last = (min(max(line, 1), end) for line in hit.span)
    category, subcategory = parse_kind(hit.kind or rule.kind)
    finding = Finding(
        source=FindingSource.FINDING_SOURCE_RULE,
        rule=rule.id,
        file=hit.path,
        line_start=first,
        line_end=last,
        category=category,
        subcategory=subcategory,
        severity=change.source.config.severities.get(rule.id) or from_word(Severity, hit.severity or rule.severity),
        title=hit.title,
        explanation=hit.explanation,
        suggested_fix=hit.fix,
        validated=True,
        confidence=1.0,
        references=rule.references,
        traits=hit.traits,
        replacement=_replacement(hit, document, first, last) if document and with_replacement else None,
    )
    mask_finding(finding)  # before cutting, which could leave half a secret unrecognised
    finding.title = " ".join(finding.title.split())[:_TITLE_LIMIT]
    finding.explanation = finding.explanation[:_TEXT_LIMIT]
    finding.suggested_fix = finding.suggested_fix[:_TEXT_LIMIT]
    return finding


def _replacement(hit: Hit, document: Document, first: int, last: int) -> str | None:
    """The hit's lines with its edit made, provided that the file parses no worse for it."""
    if hit.edit is None:
        return None
    target, new_text = hit.edit
    old = "\n".join(document.lines[first - 1 : last])
    start = sum(map(len, document.lines[: first - 1])) + first - 1
    old_text = target if isinstance(target, str) else target.text()
    position = old.find(target) if isinstance(target, str) else target.range().start.index - start
    if position < 0 or not old.startswith(old_text, position):
        return None
    new = old[:position] + new_text + old[position + len(old_text) :]
    edited = Document(document.path, document.text[:start] + new + document.text[start + len(old) :])
    return None if document.language in CODE and edited.syntax_errors > document.syntax_errors else new
