"""The one way to start, follow and cancel a served run: gRPC, HTTP and webhooks all come here."""

import asyncio
import hashlib
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Protocol

from prparty.gateway.access.callers import Caller
from prparty.gateway.lifecycle.endings import CANCELLED, ORPHANED, SHUT_DOWN, Ending, closing_event, is_last, summarise
from prparty.gateway.lifecycle.limits import Admission, Limits
from prparty.gateway.lifecycle.live import LiveRun, count_interruption
from prparty.gateway.models.memory import AnswerMemory
from prparty.gateway.store.answers import TeamMemory
from prparty.gateway.store.database import Conflict, Database
from prparty.gateway.store.journal import Entry, Journal
from prparty.gateway.store.leases import Lease
from prparty.gateway.store.runs import RequestKey, RunReader
from prparty.runtime.errors import BadInput, NotFound, Unavailable
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2 import GetResponse, ListRequest, ListResponse, Run, RunKind, RunState
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest

Request = ReviewRequest | EvaluateRequest
Events = AsyncGenerator[Event, None]

_POLL_SECONDS = 0.25  # for a run that another gateway is working on


class Work(Protocol):
    def review(self, request: ReviewRequest, *, run_id: str, memory: AnswerMemory | None) -> Events: ...

    def evaluate(self, request: EvaluateRequest, *, run_id: str, memory: AnswerMemory | None) -> Events: ...


class RunManager:
    def __init__(self, work: Work, database: Database, limits: Limits, lease_seconds: float) -> None:
        gateway_id = uuid.uuid4().hex
        self.lease = Lease(database, gateway_id, lease_seconds)
        self._work = work
        self._database = database
        self._journal = Journal(database, gateway_id)
        self._reader = RunReader(database)
        self._admission = Admission(limits)
        self._live: dict[str, LiveRun] = {}
        self._draining = False

    async def submit(self, caller: Caller, request: Request) -> Events:
        """Starts a run, or joins the one that has its request id, and yields its events. Close it on leaving."""
        caller.check_source(request)
        key = _request_key(request)
        run_id = await self._reader.started_by(caller.team, key) if key else None
        after = 0
        if run_id is None:
            live = self._launch(caller.team, request, key)
            async with aclosing(live.follow(0)) as events:
                async for event in events:
                    yield event
            if live.complete:
                return
            # Another gateway closed this run, or the same request got there first.
            after = live.stored
            run_id = await self._reader.started_by(caller.team, key) if key and not after else live.run.id
        if run_id is None:
            raise Unavailable("an earlier request with this request_id has just been abandoned; send it again")
        async with aclosing(self.follow(caller, run_id, after)) as events:
            async for event in events:
                yield event

    async def follow(self, caller: Caller, run_id: str, after: int) -> Events:
        """The events after a sequence number, to the run's end, whichever gateway is working on it."""
        if after < 0:
            raise BadInput("the sequence number to resume after cannot be negative")
        if live := self._live_run(caller, run_id):
            async with aclosing(live.follow(after)) as events:
                async for event in events:
                    after = event.sequence
                    yield event
            if live.complete:
                return
        while True:
            run, stored = await self._reader.events(caller.team, run_id, after)
            for event in stored:
                after = event.sequence
                yield event
            if run.state != RunState.RUN_STATE_RUNNING:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def summary(self, caller: Caller, run_id: str) -> Run:
        return await self._reader.summary(caller.team, run_id)

    async def get(self, caller: Caller, run_id: str) -> GetResponse:
        return await self._reader.get(caller.team, run_id)

    async def page(self, caller: Caller, request: ListRequest) -> ListResponse:
        return await self._reader.page(caller.team, request)

    async def cancel(self, caller: Caller, run_id: str) -> Run:
        if live := self._live_run(caller, run_id):
            live.stop(CANCELLED)
            await asyncio.wait([live.storing])
        while not await self._close(caller.team, run_id, CANCELLED):
            pass  # its gateway wrote the next event first
        return await self.summary(caller, run_id)

    async def reconcile(self, *, close_orphans: bool) -> None:
        """Renews the lease, stops work that was closed elsewhere, and closes runs that nobody is working on."""
        begun = [live for live in self._live.values() if live.stored]
        unended = await self.lease.renew()
        unended_ids = {run.id for run in unended}
        for live in begun:
            if live.run.id not in unended_ids:
                live.stop(CANCELLED)
        for run in unended:
            if run.id not in self._live and (run.mine or close_orphans):
                with suppress(NotFound):
                    await self._close(run.team, run.id, ORPHANED)

    async def drain(self, grace: float) -> None:
        """Takes no more runs, and ends as incomplete those that outlast the grace."""
        self._draining = True
        if self._live:
            await asyncio.wait([live.storing for live in self._live.values()], timeout=grace)
        for live in self._live.values():
            live.stop(SHUT_DOWN)
        if self._live:
            await asyncio.wait([live.storing for live in self._live.values()])

    def _launch(self, team: str, request: Request, key: RequestKey | None) -> LiveRun:
        if self._draining:
            raise Unavailable("this gateway is shutting down; send the request again")
        run = Run(id=uuid.uuid4().hex, state=RunState.RUN_STATE_RUNNING)
        run.create_time.GetCurrentTime()
        memory = TeamMemory(self._database, team)
        if isinstance(request, ReviewRequest):
            run.kind, work = RunKind.RUN_KIND_REVIEW, self._work.review(request, run_id=run.id, memory=memory)
        else:
            run.kind, work = RunKind.RUN_KIND_EVALUATION, self._work.evaluate(request, run_id=run.id, memory=memory)
        size = request.ByteSize()
        self._admission.enter(team, size)
        live = self._live[run.id] = LiveRun(team, run, work, self._journal, request=key, detached=request.detach)
        live.storing.add_done_callback(lambda _: self._admission.leave(self._live.pop(run.id).team, size))
        return live

    def _live_run(self, caller: Caller, run_id: str) -> LiveRun | None:
        live = self._live.get(run_id)
        return live if live and live.team == caller.team else None

    async def _close(self, team: str, run_id: str, ending: Ending) -> bool:
        """Writes the last event of a run that is not being worked on here. False if another write came first."""
        run, events = await self._reader.events(team, run_id, 0)
        if run.state != RunState.RUN_STATE_RUNNING:
            return True
        if is_last(run, events[-1]):
            return True  # it ended between the two reads
        last = closing_event(run, events, ending)
        summarise(run, last, ending.state)
        try:
            await self._journal.append(Entry(team, run, [last]))
        except Conflict:
            return False
        count_interruption(run, ending)
        return True


def _request_key(request: Request) -> RequestKey | None:
    if not request.request_id:
        return None
    # The same request is detached over HTTP and may not be over gRPC. It is too large to copy for the sake of that.
    detach, request.detach = request.detach, False
    digest = hashlib.sha256(request.SerializeToString(deterministic=True))
    request.detach = detach
    key = hashlib.sha256(f"{request.DESCRIPTOR.name}:{request.request_id}".encode())
    return RequestKey(key.hexdigest(), digest.hexdigest())
