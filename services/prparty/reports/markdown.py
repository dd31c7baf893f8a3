"""The result as Markdown, for a file, a job summary or a pull request."""

from collections.abc import Iterator, Sequence

from prparty.domain.party import MEMBERS
from prparty.domain.words import word
from prparty.reports import wording
from prparty.reports.coverage import file_tally, other_gaps, unread_files, unread_heading
from prparty.reports.markdown_text import code_block, code_span, escape
from prparty.scoring.damage import FULL_HP
from prparty.v1.finding_pb2 import Character, Finding, Severity
from prparty.v1.review_pb2 import ReviewResult, Verdict

BAR_CELLS = 20
_VERDICT_MARKS = {Verdict.VERDICT_APPROVED: "✅", Verdict.VERDICT_CHANGES_REQUIRED: "🟠", Verdict.VERDICT_BLOCKED: "⛔"}
_EMBLEMS = {
    Character.CHARACTER_AEGIS: "🛡️",
    Character.CHARACTER_SCHEMA: "🔮",
    Character.CHARACTER_PIXEL: "🎵",
    Character.CHARACTER_ATLAS: "🧭",
    Character.CHARACTER_ECHO: "🔔",
    Character.CHARACTER_CODEX: "📜",
}


def render(result: ReviewResult, *, plain: bool = False, findings: Sequence[Finding] | None = None) -> str:
    """`findings` names those to show in full, for a forge that has put the others beside the code."""
    if wording.nothing_changed(result):
        return "## PR Party\n\nNothing changed, so there is nothing to review.\n"
    shown = result.findings if findings is None else findings
    blocks = [*_verdict(result, plain)]
    if not plain and result.characters:
        blocks.append(_party_table(result))
    if shown:
        blocks += ["### Findings", *(render_finding(finding, plain=plain) for finding in shown)]
    if not plain:
        blocks += _dialogues(result)
    blocks += _omissions(result)
    if result.HasField("evaluation"):
        from prparty.reports.evaluation.markdown import section

        blocks.append(section(result.evaluation))
    blocks.append(f"<sub>{' · '.join(filter(None, (file_tally(result), wording.usage_text(result.usage))))}</sub>")
    return "\n\n".join(blocks) + "\n"


def render_finding(finding: Finding, *, plain: bool = False, inline: bool = False) -> str:
    """An `inline` comment stands beside its code, so it has no place, quote or replacement of its own."""
    title = f"{word(Severity, finding.severity).capitalize()}: {escape(finding.title)}"
    facts = [] if inline else [code_span(wording.location(finding))]
    if finding.damage and not plain:
        facts.append(f"{wording.action_name(finding.action)}, {finding.damage} damage")
    facts += map(escape, wording.labels(finding))
    blocks = [f"**{title.strip()}**" if inline else f"#### {title}", " · ".join(facts)]
    if not plain:
        blocks += (f"> {_name(voicing.character_id)}: {escape(voicing.text)}" for voicing in finding.voices)

    language = finding.file.rpartition(".")[2] if "." in finding.file else ""
    if finding.code_snippet and finding.quotes_removed_code:
        blocks += ["The change removed:", code_block(finding.code_snippet, language)]
    elif finding.code_snippet and not inline:
        blocks.append(code_block(finding.code_snippet, language))
    blocks.append(escape(wording.details(finding)))
    if not finding.validated:
        blocks.append(f"*{wording.UNVALIDATED}*")
    if finding.suggested_fix:
        blocks.append(f"**Fix:** {escape(finding.suggested_fix)}")
    if finding.replacement and not inline:
        blocks.append(code_block(finding.replacement, language))
    return "\n\n".join(filter(None, blocks))


def _verdict(result: ReviewResult, plain: bool) -> Iterator[str]:
    mark = "" if plain else _VERDICT_MARKS.get(result.verdict, "❔") + " "
    yield f"## {mark}PR Party: {wording.verdict_name(result.verdict)}"
    if not plain:
        left = -(-result.hp * BAR_CELLS // FULL_HP)
        yield f"`{'█' * left}{'░' * (BAR_CELLS - left)}` **{result.hp}/{FULL_HP} HP** · {result.total_damage} damage"
    yield f"{wording.tally(result.findings)}. {wording.outcome(result, plain=plain)}".strip()


def _party_table(result: ReviewResult) -> str:
    rows = ["| Character | Class | Action | Findings | Damage |", "|---|---|---|--:|--:|"]
    for character in result.characters:
        member = MEMBERS[character.character_id]
        action = wording.turn_name(character)
        rows.append(
            f"| {_name(member.id)} | {member.character_class}, level {member.level} | {action} "
            f"| {len(character.finding_ids)} | {character.total_damage} |"
        )
    return "\n".join(rows)


def _dialogues(result: ReviewResult) -> Iterator[str]:
    if not result.dialogues:
        return
    yield "<details><summary>The party confers</summary>"
    for dialogue in result.dialogues:
        yield f"On {code_span(dialogue.topic)}:"
        yield "\n".join(f"- {_name(getattr(said, 'from'))}: {escape(said.text)}" for said in dialogue.exchanges)
    yield "</details>"


def _omissions(result: ReviewResult) -> Iterator[str]:
    unread = [f"- **gap** in {escape(wording.gap_text(gap))}" for gap in other_gaps(result)]
    for status, reason, paths in unread_files(result):
        listed = wording.some_of([code_span(path) for path in paths])
        unread.append(f"- **{status}**: {listed}" + (f" ({escape(reason)})" if reason else ""))
    ignores = [
        f"- {code_span(f'{ignore.file}:{ignore.line}')}: {escape(', '.join(ignore.rules))}"
        for ignore in result.added_ignores
    ]
    dropped = [
        f"- {code_span(wording.location(each.finding))} {escape(each.finding.title)}: {escape(each.reason)}"
        for each in result.dropped
    ]
    sections = {unread_heading(result): unread, "Ignores that this change adds": ignores, "Dropped candidates": dropped}
    for heading, items in sections.items():
        if items:
            yield f"### {heading}\n\n" + "\n".join(items)


def _name(character: Character.ValueType) -> str:
    return f"{_EMBLEMS[character]} **{MEMBERS[character].name}**"
