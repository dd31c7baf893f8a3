"""A run that this gateway is working on."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from contextvars import Context

from opentelemetry import context as trace_context

from prparty.gateway.lifecycle.endings import ABANDONED, CRASHED, Ending, closing_event, is_last, summarise
from prparty.gateway.store.database import Conflict
from prparty.gateway.store.journal import Entry, Journal
from prparty.gateway.store.runs import RequestKey
from prparty.runtime.deadlines import deadline_in, time_left
from prparty.runtime.errors import PrPartyError, Unavailable
from prparty.runtime.telemetry.metrics import RUNS_INCOMPLETE, RUNS_INTERRUPTED
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2 import Run, RunKind, RunState

log = logging.getLogger(__name__)

_MAX_TITLE = 200


class LiveRun:
    """One task does the work, a second stores its events, and followers see only what is stored.

    So the work never waits for the database or for a slow reader.
    """

    def __init__(
        self,
        team: str,
        run: Run,
        work: AsyncGenerator[Event, None],
        journal: Journal,
        *,
        request: RequestKey | None,
        detached: bool,
    ) -> None:
        self.team = team
        self.run = run
        self.stored = 0  # how many of the events
        self.complete = False  # whether the last event is among them
        self._journal = journal
        self._request = request
        self._detached = detached
        self._events: list[Event] = []
        self._ending: Ending | None = None
        self._failure: PrPartyError | None = None
        self._followers = 0
        self._to_store = asyncio.Event()
        self._to_follow = asyncio.Event()

        # The work inherits the caller's trace, and its deadline only if it ends with the caller.
        context = Context()
        context.run(trace_context.attach, trace_context.get_current())
        self._worker = asyncio.create_task(self._work(work, None if detached else time_left()), context=context)
        self._worker.add_done_callback(lambda _: self._close())
        self.storing = asyncio.create_task(self._store())
        self.storing.add_done_callback(lambda _: self._wake_followers())

    def stop(self, ending: Ending) -> None:
        self._ending = self._ending or ending
        self._worker.cancel()

    async def follow(self, after: int) -> AsyncGenerator[Event, None]:
        """Ends early, with `complete` false, if another gateway closed the run or took its request id."""
        self._followers += 1
        try:
            while after < self.stored or not self.storing.done():
                if after < self.stored:
                    after += 1
                    yield self._events[after - 1]
                else:
                    await self._to_follow.wait()
            if self._failure:
                raise self._failure
        finally:
            self._followers -= 1
            if not (self._followers or self._detached):
                self.stop(ABANDONED)

    async def _work(self, work: AsyncGenerator[Event, None], deadline: float | None) -> None:
        try:
            with deadline_in(deadline):
                async with aclosing(work):
                    async for event in work:
                        self._add(event, RunState.RUN_STATE_FINISHED)
        except Exception as error:
            if isinstance(error, PrPartyError) and not self._events:
                self._failure = error
            else:
                log.exception("run failed", extra={"run_id": self.run.id})

    def _add(self, event: Event, state_if_last: RunState.ValueType) -> None:
        if not self._events:
            start = event.review_start if event.HasField("review_start") else event.evaluation_start
            self.run.title = start.description.title[:_MAX_TITLE]
        if is_last(self.run, event):
            summarise(self.run, event, state_if_last)
        self._events.append(event)
        self._to_store.set()

    def _close(self) -> None:
        """However the work stopped, a run that has begun gets a last event."""
        ending = self._ending or CRASHED
        if not self._events:
            kind = PrPartyError if ending is CRASHED else Unavailable
            self._failure = self._failure or kind(f"the work did not start: {ending.reason}")
        elif self.run.state == RunState.RUN_STATE_RUNNING and not self.storing.done():
            self._add(closing_event(self.run, self._events, ending), ending.state)
            count_interruption(self.run, ending)
        self._to_store.set()

    async def _store(self) -> None:
        try:
            while not (self.complete or self._failure):
                await self._to_store.wait()
                self._to_store.clear()
                if batch := self._events[self.stored :]:
                    run = Run()
                    run.CopyFrom(self.run)  # the work may end while this batch is being written
                    await self._journal.append(Entry(self.team, run, batch, self._request))
                    self.stored += len(batch)
                    self.complete = run.state != RunState.RUN_STATE_RUNNING
                    self._wake_followers()
            if self._request and self._ending is ABANDONED and self.run.state == ABANDONED.state:
                with suppress(Unavailable):  # a caller that lost its connection wants a result from its retry
                    await self._journal.release_request(self.run.id)
        except Conflict:
            pass
        except Unavailable as error:
            self._failure = error
        finally:
            if not self.complete:
                self._worker.cancel()

    def _wake_followers(self) -> None:
        self._to_follow.set()
        self._to_follow.clear()


def count_interruption(run: Run, ending: Ending) -> None:
    if ending.state == RunState.RUN_STATE_INTERRUPTED:
        RUNS_INTERRUPTED.inc()
        RUNS_INCOMPLETE.labels("review" if run.kind == RunKind.RUN_KIND_REVIEW else "evaluation").inc()
        log.warning("run interrupted", extra={"run_id": run.id, "why": ending.reason})
