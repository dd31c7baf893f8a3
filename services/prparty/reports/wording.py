"""The words that every report uses for a result. They hold other people's text, so each format escapes them."""

from collections import Counter
from collections.abc import Sequence

from prparty.domain.taxonomy import kind_of
from prparty.domain.words import word
from prparty.reports.text import counted
from prparty.v1.finding_pb2 import Action, Character, Finding, Severity
from prparty.v1.review_pb2 import CharacterResult, ReviewResult, Verdict
from prparty.v1.stage_pb2 import Gap, Stage
from prparty.v1.usage_pb2 import Usage

ACTIONS = {
    Action.ACTION_CRIT_HIT: "critical hit",
    Action.ACTION_HIT: "hit",
    Action.ACTION_GRAZE: "graze",
    Action.ACTION_WHISPER: "whisper",
}
OUTCOMES = {
    Verdict.VERDICT_APPROVED: "The pull request stands. It may merge.",
    Verdict.VERDICT_CHANGES_REQUIRED: "The pull request is wounded. Mend it and return.",
    Verdict.VERDICT_BLOCKED: "The pull request falls. It shall not merge.",
}
NOT_AN_APPROVAL = "Some of the change was not reviewed, so this is not an approval."
ALSO_INCOMPLETE = "Some of the change was not reviewed, so there may be more."
UNVALIDATED = "This finding could not be checked, so it does not count towards the verdict."
MOST_LISTED = 10


def verdict_name(verdict: Verdict.ValueType) -> str:
    return word(Verdict, verdict).replace("_", " ").capitalize()


def action_name(action: Action.ValueType) -> str:
    return ACTIONS.get(action, "miss")


def turn_name(character: CharacterResult) -> str:
    """One who only spoke on another's finding deals no damage, but has not missed."""
    did = "speaks" if character.finding_ids and not character.total_damage else action_name(character.action)
    return f"{did}, still thinking" if character.timed_out else did


def nothing_changed(result: ReviewResult) -> bool:
    return result.complete and not result.files and not result.findings


def outcome(result: ReviewResult, *, plain: bool) -> str:
    """What to say beside the verdict; it may be empty."""
    if result.verdict not in OUTCOMES:
        return NOT_AN_APPROVAL
    said = ("" if plain else OUTCOMES[result.verdict], "" if result.complete else ALSO_INCOMPLETE)
    return " ".join(filter(None, said))


def tally(findings: Sequence[Finding]) -> str:
    """Such as "3 findings: 1 high, 2 low"."""
    if not findings:
        return "No findings"
    counts = sorted(Counter(finding.severity for finding in findings).items(), reverse=True)
    by_severity = ", ".join(f"{count} {word(Severity, severity)}" for severity, count in counts)
    return f"{counted(len(findings), 'finding')}: {by_severity}"


def location(finding: Finding) -> str:
    last = f"-{finding.line_end}" if finding.line_end > finding.line_start else ""
    return f"{finding.file}:{finding.line_start}{last}"


def rule_of(finding: Finding) -> str:
    """A stable name for tools. A model's finding has no rule, so it goes by its kind."""
    return finding.rule or f"model/{kind_of(finding)}"


def labels(finding: Finding) -> list[str]:
    """Its kind, what found it, and its references."""
    finder = finding.rule or f"model, {finding.confidence:.0%} confident"
    return list(dict.fromkeys((kind_of(finding), finder, *finding.references)))


def voice_of(finding: Finding, character: Character.ValueType) -> str:
    return next((voicing.text for voicing in finding.voices if voicing.character_id == character), "")


def details(finding: Finding) -> str:
    """What to say under the title. Another tool's or a team's own rule may have nothing to add."""
    explanation = "" if finding.explanation.rstrip(".") == finding.title.rstrip(".") else finding.explanation
    lines = list(map(str, finding.also_at))
    repeats = f"Also at line{'s' if len(lines) > 1 else ''} {some_of(lines)}." if lines else ""
    return f"{explanation} {repeats}".strip()


def plain_message(finding: Finding) -> str:
    """The whole finding, for a format that has one field for it."""
    fix = finding.suggested_fix and f"Fix: {finding.suggested_fix}"
    parts = (finding.title.rstrip(".") + ".", details(finding), fix)
    return " ".join(filter(None, (*parts, "" if finding.validated else UNVALIDATED)))


def gap_text(gap: Gap) -> str:
    return f"{word(Stage, gap.stage)}: {gap.reason}" + (f" ({some_of(gap.paths)})" if gap.paths else "")


def usage_text(usage: Usage) -> str:
    """Empty when no model was used."""
    parts = []
    if usage.calls:
        cached = f" ({usage.cached_input_tokens:,} cached)" if usage.cached_input_tokens else ""
        parts += [counted(usage.calls, "model call"), f"{usage.input_tokens:,} tokens in{cached}"]
        parts.append(f"{usage.output_tokens:,} out")
    if usage.remembered_answers:
        parts.append(counted(usage.remembered_answers, "remembered answer"))
    if parts and usage.HasField("cost"):
        parts.append(f"cost {usage.cost:.4f}")
    return ", ".join(parts)


def some_of(names: Sequence[str]) -> str:
    more = len(names) - MOST_LISTED
    return ", ".join(names[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
