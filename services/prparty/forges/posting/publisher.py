"""Brings a pull request in line with a review. It writes only what is missing, so it can be run again at any point."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from prparty.forges.forge import Forge, InlineComment, PullRequest, Status
from prparty.forges.posting.anchors import anchor_of
from prparty.forges.posting.coverage import Outcome
from prparty.forges.posting.history import Orders, Posted
from prparty.forges.posting.inline import LONGEST_COMMENT, inline_body, restated
from prparty.forges.posting.markers import Entry, State
from prparty.forges.posting.summary import dismissal_text, summary_body
from prparty.reports import wording
from prparty.runtime.errors import NotFound, PermissionDenied
from prparty.v1.review_pb2 import ReviewResult, Verdict

# Only a review's worst findings ever go inline, so a later push does not bring the next batch about old code.
MOST_INLINE = 20


@dataclass(frozen=True)
class Publisher:
    forge: Forge
    look: Callable[[], Awaitable[Posted]]  # raises once the pull request has moved on
    pull: PullRequest
    orders: Orders
    outcome: Outcome
    plain: bool

    async def publish(self) -> None:
        posted = await self.look()
        if batch := self._new_inline(posted):
            await self.forge.add_inline(self.pull, batch)
            posted = await self.look()  # which also shows whose anchors the forge took
        entries = self._entries(posted)
        for comment, old in posted.inline.values():
            if (new := entries[old.fingerprint]).state != old.state:
                await self.forge.resolve(comment, new.state != State.OPEN)
                await self.forge.edit(comment, restated(comment.body, old, new, self._banner(new)))
        try:
            await self.forge.set_status(self.pull.head, *status_of(self.outcome.result))
        except (PermissionDenied, NotFound):  # the right to comment is a separate one
            await self._summarise(posted, entries)
            raise
        await self._summarise(posted, entries)  # last, because its stamp says that all is done

    def _new_inline(self, posted: Posted) -> list[InlineComment]:
        outcome = self.outcome
        anchored = ((each, anchor_of(each, outcome.files.get(each.file))) for each in outcome.result.findings)
        worst = [(finding, anchor) for finding, anchor in anchored if anchor][:MOST_INLINE]
        comments = [
            InlineComment(
                anchor, inline_body(finding, outcome.entry_for(finding), anchor, self.forge, plain=self.plain)
            )
            for finding, anchor in worst
            if finding.fingerprint not in posted.inline
        ]
        return [comment for comment in comments if len(comment.body) <= LONGEST_COMMENT]

    def _entries(self, posted: Posted) -> dict[str, Entry]:
        """Every finding that was ever reported, in its present state."""
        entries = {each.fingerprint: self.outcome.entry_for(each) for each in self.outcome.result.findings}
        for fingerprint, entry in posted.entries.items():
            if fingerprint in self.orders.dismissals:
                entries[fingerprint] = entry._replace(state=State.DISMISSED)
            elif fingerprint not in entries:
                is_fixed = entry.state == State.FIXED or self.outcome.shows_fixed(entry)
                entries[fingerprint] = entry._replace(state=State.FIXED if is_fixed else State.OPEN)
        return entries

    def _banner(self, entry: Entry) -> str:
        if dismissal := self.orders.dismissals.get(entry.fingerprint):
            return f"**Dismissed** {dismissal_text(dismissal)}"
        return f"**Fixed** as of {self.pull.head}."

    async def _summarise(self, posted: Posted, entries: dict[str, Entry]) -> None:
        body = summary_body(
            self.outcome.result,
            head=self.pull.head,
            stamp=self.orders.stamp(self.pull),
            entries=list(entries.values()),
            beside_code=posted.inline,
            orders=self.orders,
            plain=self.plain,
        )
        if posted.summary is None:
            await self.forge.add_comment(body)
        elif posted.summary.body != body:
            await self.forge.edit(posted.summary, body)


def status_of(result: ReviewResult) -> tuple[Status, str]:
    description = f"{wording.verdict_name(result.verdict)}. {wording.tally(result.findings)}."
    if result.verdict in (Verdict.VERDICT_BLOCKED, Verdict.VERDICT_CHANGES_REQUIRED):
        return Status.FAILED, description
    is_approved = result.complete and result.verdict == Verdict.VERDICT_APPROVED
    return Status.PASSED if is_approved else Status.INCOMPLETE, description
