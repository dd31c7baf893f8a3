"""One review of one pull request, the same from a CI job and from a webhook."""

from contextlib import suppress
from dataclasses import replace
from typing import Self

from prparty.context.clones.settings import CloneSettings
from prparty.context.remote_url import parse_url
from prparty.context.service import ContextService
from prparty.forges.forge import Forge, PullRequest, Status
from prparty.forges.links import Link
from prparty.forges.posting.coverage import Outcome
from prparty.forges.posting.history import Orders, Posted, orders_in, posted_in
from prparty.forges.posting.publisher import Publisher
from prparty.forges.retries import retrying
from prparty.runtime.deadlines import in_thread
from prparty.runtime.errors import NotFound, PermissionDenied, PrPartyError
from prparty.runtime.settings import load
from prparty.scoring.damage import FULL_HP
from prparty.v1.change_pb2 import Change
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import ReviewResult, Verdict
from prparty.v1.source_pb2 import RemoteRepository, Source
from prparty.v1.stage_pb2 import Gap, Stage


class Superseded(PrPartyError):
    code = "ABORTED"


class PullReview:
    def __init__(self, link: Link, forge: Forge, pull: PullRequest) -> None:
        self.link, self.forge, self.pull = link, forge, pull
        self.is_answered = False  # whether the summary already speaks of this head and these commands
        self._own_name, self._orders = "", Orders()
        self._change = Change()

    @classmethod
    async def open(cls, link: Link, forge: Forge) -> Self:
        """Reads the pull request and, given credentials, what has been said on it. It writes nothing."""

        async def read() -> Self:
            review = cls(link, forge, await forge.pull_request())
            if await forge.git_token():
                review._own_name, comments = await forge.own_name(), await forge.comments()
                posted = posted_in(comments, review._own_name)
                review._orders = await orders_in(comments, posted, forge)
                review.is_answered = posted.stamp == review._orders.stamp(review.pull)
            return review

        return await retrying(read)

    async def fill(self, request: ReviewRequest) -> None:
        """The change is fetched here and sent whole, so that the forge's token goes to no other service."""
        url, token = parse_url(self.link.clone_url), await retrying(self.forge.git_token)
        credentials = token and f"{url.origin}={token}"
        context = ContextService(replace(load(CloneSettings), allowed_hosts=url.origin, git_credentials=credentials))
        source = Source(repository=RemoteRepository(url=str(url), base=self.pull.base, head=self.pull.head))
        self._change = await retrying(lambda: in_thread(context.read, source, for_model=True))
        request.change.CopyFrom(self._change)
        request.dismissed_fingerprints.extend(self._orders.dismissals)

    async def announce(self) -> None:
        """Takes back any earlier approval of this head until the review ends."""
        await self._set_status(Status.RUNNING, "Reviewing.")

    async def require_current(self) -> None:
        """Raises Superseded if the pull request is no longer what is being reviewed."""
        now = await self.forge.pull_request()
        if now.head != self.pull.head:
            await self._set_status(Status.SUPERSEDED, "A newer commit took this one's place.")
        if (now.head, now.base_branch) != (self.pull.head, self.pull.base_branch):
            raise Superseded(f"the pull request has moved on from {self.pull.head[:10]}, so its review was not posted")

    async def publish(self, result: ReviewResult, *, plain: bool, tool_rules: frozenset[str] | None = None) -> None:
        async def look() -> Posted:
            posted = posted_in(await self.forge.comments(), self._own_name)
            await self.require_current()
            return posted

        outcome = Outcome(result, self._change, tool_rules)
        await retrying(Publisher(self.forge, look, self.pull, self._orders, outcome, plain).publish)

    async def publish_failure(self, error: Exception, *, plain: bool) -> None:
        """So that neither an older summary nor a status that is still running stands in for this review."""
        gap = Gap(
            stage=Stage.STAGE_CONTEXT, reason=str(error) if isinstance(error, PrPartyError) else "internal failure"
        )
        await self.publish(ReviewResult(verdict=Verdict.VERDICT_INCOMPLETE, hp=FULL_HP, gaps=[gap]), plain=plain)

    async def _set_status(self, status: Status, description: str) -> None:
        with suppress(PermissionDenied, NotFound):  # `publish` reports a missing right
            await retrying(lambda: self.forge.set_status(self.pull.head, status, description))
