"""The text of the one comment that sums up the latest review."""

from collections.abc import Collection, Iterator, Sequence

from prparty.domain.words import word
from prparty.forges.posting.history import Dismissal, Orders
from prparty.forges.posting.inline import LONGEST_COMMENT
from prparty.forges.posting.markers import Entry, State, summary_marker
from prparty.reports import markdown, wording
from prparty.reports.markdown_text import code_span, escape
from prparty.reports.text import counted
from prparty.v1.finding_pb2 import Finding, Severity
from prparty.v1.review_pb2 import ReviewResult

_MOST_ROWS = 64
_LEDGER_ORDER = (State.DISMISSED, State.OPEN, State.FIXED)  # what is last is forgotten first


def summary_body(
    result: ReviewResult,
    *,
    head: str,
    stamp: str,
    entries: Sequence[Entry],
    beside_code: Collection[str],
    orders: Orders,
    plain: bool,
) -> str:
    """Shows as much as fits in a comment, and says how much does not."""
    marker = summary_marker(stamp, sorted(entries, key=lambda entry: _LEDGER_ORDER.index(entry.state)))
    footer = f"<sub>Reviewed at {head}. Maintainers: `/prparty review`, or `/prparty dismiss ID REASON`.</sub>"
    others = [finding for finding in result.findings if finding.fingerprint not in beside_code]
    brief = ReviewResult()
    brief.CopyFrom(result)
    brief.ClearField("dropped")
    rows = _MOST_ROWS
    while True:
        report = markdown.render(brief, plain=plain, findings=others[: rows // 4])
        text = "\n\n".join([marker, report.rstrip(), *_lists(result.findings, entries, orders, rows)])
        room = LONGEST_COMMENT - len(footer)
        if len(text) <= room:
            return f"{text}\n\n{footer}"
        if not rows:
            return "\n\n".join([text[:room].rpartition("\n")[0], "(Cut short.)", footer])
        rows //= 2
        brief.ClearField("dialogues")


def dismissal_text(dismissal: Dismissal) -> str:
    return f"by {escape(dismissal.by)}: {escape(dismissal.reason)}"


def _lists(findings: Sequence[Finding], entries: Sequence[Entry], orders: Orders, rows: int) -> Iterator[str]:
    def named(entry: Entry) -> str:
        return f"{escape(entry.title)} ({code_span(entry.path)})"

    lists = {
        "Open": [
            f"`{finding.id}` **{word(Severity, finding.severity)}**: {escape(finding.title)} "
            f"({code_span(wording.location(finding))})"
            for finding in findings
        ],
        "Dismissed": [
            f"{named(entry)}, {dismissal_text(orders.dismissals[entry.fingerprint])}"
            for entry in entries
            if entry.state == State.DISMISSED
        ],
        "Fixed": [named(entry) for entry in entries if entry.state == State.FIXED],
        "Commands": list(map(escape, dict.fromkeys(orders.problems))),
    }
    for heading, items in lists.items():
        more = [f"and {counted(len(items) - rows, 'other')}, for which a comment has no room"] * (len(items) > rows)
        if items:
            yield f"### {heading}\n\n" + "\n".join(f"- {item}" for item in items[:rows] + more)
