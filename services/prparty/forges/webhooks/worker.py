"""Works off one job. It reviews whatever the head is by now, so a repeated or late delivery finds nothing to do."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import aclosing, suppress

from prparty.forges.forge import User
from prparty.forges.hosts import connect
from prparty.forges.links import Link
from prparty.forges.pull_review import PullReview, Superseded
from prparty.forges.settings import ForgeSettings, Kind
from prparty.forges.webhooks.deliveries import Job
from prparty.forges.webhooks.queue import Waiting
from prparty.forges.webhooks.settings import WebhookSettings
from prparty.gateway.access.callers import Caller
from prparty.gateway.lifecycle.manager import RunManager
from prparty.runtime.errors import Busy, PrPartyError, Unavailable
from prparty.runtime.telemetry.requests import served
from prparty.v1.gateway_pb2 import RunState
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import ReviewResult

log = logging.getLogger(__name__)

_DELAYS = (5, 30, 60, 120, 300, 600, 1800, 1800, 3600, 3600, 7200, 7200)  # seconds before each further attempt
_WATCH_SECONDS = 0.5


class Worker:
    def __init__(self, manager: RunManager, forges: Mapping[Kind, ForgeSettings], settings: WebhookSettings) -> None:
        self._manager, self._forges, self._settings = manager, forges, settings

    async def work(self, job: Job, waiting: Waiting) -> float | None:
        """The seconds until another attempt, if one is needed."""
        delay = None
        try:
            with served("webhook job", {}):
                outcome, delay = await self._answer(job, waiting)
        except PrPartyError as error:
            outcome = f"failed: {error}"
            if _may_retry(job, error):
                delay = max(_DELAYS[job.attempt], error.retry_after if isinstance(error, Busy) else 0)
        level = logging.WARNING if outcome.startswith("failed") else logging.INFO
        log.log(level, "job ended", extra={"pull": job.pull_key, "outcome": outcome, "again_in": delay})
        return delay

    async def _answer(self, job: Job, waiting: Waiting) -> tuple[str, float | None]:
        if not (settings := self._forges.get(Kind(job.kind))):
            raise Unavailable(f"this gateway has no settings for {job.kind}")
        link = Link(Kind(job.kind), settings.url, job.repository, job.number)
        forge = connect(link, settings)
        if job.commander and not await forge.is_maintainer(User(job.commander, job.commander_id)):
            return "not a maintainer", None
        review = await PullReview.open(link, forge)
        # A forge's API can lag behind its own delivery, so one more look is taken.
        delay = _DELAYS[0] if job.head not in ("", review.pull.head) and not job.attempt else None
        if review.is_answered or not review.pull.is_open:
            return "nothing new", delay
        try:
            await review.announce()
            await review.publish(await self._review(review, job, waiting), plain=self._settings.webhook_plain)
        except Superseded:
            return "superseded", None
        return "posted", delay

    async def _review(self, review: PullReview, job: Job, waiting: Waiting) -> ReviewResult:
        running = asyncio.create_task(self._run(review))
        try:
            seen: set[str] = set()
            while not (await asyncio.wait([running], timeout=_WATCH_SECONDS))[0]:
                # Only the forge can say that the head has moved: a job that waits may be a stranger's comment.
                with suppress(Busy, Unavailable):
                    if (behind := await waiting()) - seen:
                        await review.require_current()
                        seen = behind
            return running.result()
        except Exception as error:
            if not isinstance(error, Superseded) and not _may_retry(job, error):
                await review.publish_failure(error, plain=self._settings.webhook_plain)
            raise
        finally:
            running.cancel()

    async def _run(self, review: PullReview) -> ReviewResult:
        request = ReviewRequest(council=self._settings.webhook_council)
        await review.fill(request)
        caller = Caller(self._settings.webhook_team)
        async with aclosing(self._manager.submit(caller, request)) as events:
            last = [event async for event in events][-1]
        # A gateway that stalled has lost its job too, and must not overwrite what its successor posted.
        if (await self._manager.summary(caller, last.id)).state == RunState.RUN_STATE_INTERRUPTED:
            raise Unavailable(last.review_complete.gaps[0].reason)
        return last.review_complete


def _may_retry(job: Job, error: Exception) -> bool:
    return isinstance(error, Busy | Unavailable) and job.attempt < len(_DELAYS)
