"""The end of a review: what was left out, and the verdict, which comes last so that it stays in sight."""

from prparty.reports import wording
from prparty.reports.coverage import file_tally, other_gaps, unread_files, unread_heading
from prparty.reports.terminal.battle import hp_bar
from prparty.reports.terminal.colours import VERDICT_COLOURS
from prparty.reports.terminal.finding import show_briefly
from prparty.reports.terminal.screen import Screen, line, words
from prparty.v1.review_pb2 import ReviewResult

INDENT = " " * 11


def show_omissions(screen: Screen, result: ReviewResult, *, verbose: bool) -> None:
    unread = unread_files(result)
    if unread or result.gaps:
        screen.heading(line(unread_heading(result), "bold"))
    for gap in other_gaps(result):
        screen.write(line(wording.gap_text(gap)), indent=line("  gap      ", "red"), hang=INDENT)
    for status, reason, paths in unread:
        label = line(f"  {status:<9}", "red" if status == "failed" else "dim")
        listed = ", ".join(paths) if verbose else wording.some_of(paths)
        screen.write(line(listed), line(reason and f": {reason}", "dim"), indent=label, hang=INDENT)

    if result.added_ignores:
        screen.heading(line("Ignores that this change adds", "bold"))
    for ignore in result.added_ignores:
        screen.row(line(f"  {ignore.file}:{ignore.line}  "), line(", ".join(ignore.rules), "yellow"))

    if verbose and result.dropped:
        screen.heading(line("Dropped candidates", "bold"))
        for dropped in result.dropped:
            show_briefly(screen, dropped.finding)
            screen.write(words(dropped.reason, "italic"), indent=INDENT)


def show_verdict(screen: Screen, result: ReviewResult, *, plain: bool) -> None:
    colour = VERDICT_COLOURS[result.verdict]
    name = wording.verdict_name(result.verdict).upper()
    indent = "" if plain else "   "
    if not plain:
        screen.heading(line("Verdict", "bold"), style=colour)
    screen.space()
    badge = line(f" {name} ", f"bold reverse {colour}") if screen.coloured else line(name, "bold")
    screen.write(badge, "  ", wording.outcome(result, plain=plain), indent=indent)
    if not plain:
        screen.space()
        screen.row(indent, hp_bar(screen, result.total_damage))
    damage = f"{result.total_damage} damage" if result.total_damage and not plain else ""
    screen.write(screen.dotted(damage, wording.tally(result.findings)), indent=indent)
    spent = screen.dotted(file_tally(result), f"{result.duration_ms / 1000:.2f} s", wording.usage_text(result.usage))
    screen.write(line(spent, "dim"), indent=indent)
    for stage, usage in sorted(result.usage.stages.items()):
        if used := wording.usage_text(usage):
            screen.write(line(f"{stage}: {used}", "dim"), indent=indent + "  ")
