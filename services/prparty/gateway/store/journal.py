"""Writes events. All that arrives during one commit shares the next, so many runs cost few transactions."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, bindparam, insert, select, update

from prparty.gateway.store.database import Conflict, Database
from prparty.gateway.store.runs import RequestKey
from prparty.gateway.store.tables import events, runs
from prparty.runtime.errors import Unavailable
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2 import Run, RunState

_RETRY_SECONDS = 10  # rides out a restart or a failover of the database
_END_RUN = update(runs).where(runs.c.id == bindparam("run_id"))


@dataclass(frozen=True)
class Entry:
    """A run's next events, and the run as it stands after them. Its first event creates the run."""

    team: str
    run: Run
    events: Sequence[Event]
    request: RequestKey | None = None


class Journal:
    def __init__(self, database: Database, gateway_id: str) -> None:
        self._database = database
        self._gateway_id = gateway_id
        self._waiting: list[tuple[Entry, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def append(self, entry: Entry) -> None:
        """Returns once it is committed. Raises Conflict if another took its sequence number or its request id."""
        loop = asyncio.get_running_loop()
        give_up = loop.time() + _RETRY_SECONDS
        while True:
            written = loop.create_future()
            self._waiting.append((entry, written))
            if self._writer is None or self._writer.done():
                self._writer = asyncio.create_task(self._write_waiting())
            try:
                await written
                return
            except Conflict:
                # An attempt that seemed to fail may have been committed after all.
                if not await self._database.transaction(partial(_is_stored, entry)):
                    raise
                return
            except Unavailable:
                if loop.time() > give_up:
                    raise
                await asyncio.sleep(0.25)

    async def _write_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._write(batch)

    async def _write(self, batch: list[tuple[Entry, asyncio.Future[None]]]) -> None:
        failure: Exception | None = None
        try:
            await self._database.transaction(partial(self._insert, [entry for entry, _ in batch]))
        except Conflict as conflict:
            if len(batch) > 1:  # halving finds the entry at fault, and spares the others
                await self._write(batch[: len(batch) // 2])
                await self._write(batch[len(batch) // 2 :])
                return
            failure = conflict
        except Exception as error:
            failure = error
        for _, written in batch:
            if written.cancelled():
                continue
            if failure:
                written.set_exception(failure)
            else:
                written.set_result(None)

    def _insert(self, entries: list[Entry], connection: Connection) -> None:
        if started := [self._new_row(entry) for entry in entries if entry.events[0].sequence == 1]:
            connection.execute(insert(runs), started)
        rows = [
            {"run_id": entry.run.id, "sequence": event.sequence, "event": event.SerializeToString()}
            for entry in entries
            for event in entry.events
        ]
        connection.execute(insert(events), rows)
        ended = [
            {"run_id": entry.run.id, "owner": None, "summary": entry.run.SerializeToString()}
            for entry in entries
            if entry.run.state != RunState.RUN_STATE_RUNNING
        ]
        if ended:
            connection.execute(_END_RUN, ended)

    def _new_row(self, entry: Entry) -> dict[str, object]:
        key, digest = entry.request or (None, None)
        return {
            "id": entry.run.id,
            "team": entry.team,
            "kind": entry.run.kind,
            "created_us": entry.run.create_time.ToMicroseconds(),
            "request_key": key,
            "request_digest": digest,
            "owner": self._gateway_id,
            "summary": entry.run.SerializeToString(),
        }

    async def release_request(self, run_id: str) -> None:
        """Lets the run's request id start a new run."""
        statement = update(runs).where(runs.c.id == run_id).values(request_key=None)
        await self._database.transaction(lambda connection: connection.execute(statement))


def _is_stored(entry: Entry, connection: Connection) -> bool:
    last = entry.events[-1]
    stored = connection.scalar(select(events.c.event).filter_by(run_id=entry.run.id, sequence=last.sequence))
    return stored is not None and Event.FromString(stored) == last
