"""Reads stored runs. Every query that a caller can cause names its team."""

import re
from typing import NamedTuple

from sqlalchemy import Connection, select, tuple_

from prparty.gateway.store.database import Database
from prparty.gateway.store.tables import events, runs
from prparty.runtime.errors import BadInput, NotFound
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2 import GetResponse, ListRequest, ListResponse, Run, RunState

_DEFAULT_PAGE = 20
_LARGEST_PAGE = 100
_ID = "[0-9a-f]{32}"


class RequestKey(NamedTuple):
    """What recognises a request when it is sent again."""

    key: str
    digest: str


class RunReader:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, team: str, run_id: str) -> GetResponse:
        def read(connection: Connection) -> GetResponse:
            run = _summary(connection, team, run_id)
            if run.state == RunState.RUN_STATE_RUNNING:
                return GetResponse(run=run)
            query = select(events.c.event).where(events.c.run_id == run_id).order_by(events.c.sequence.desc()).limit(1)
            last = Event.FromString(connection.execute(query).scalar_one())
            if last.HasField("review_complete"):
                return GetResponse(run=run, review=last.review_complete)
            return GetResponse(run=run, evaluation=last.evaluation_complete)

        return await self._database.transaction(read)

    async def summary(self, team: str, run_id: str) -> Run:
        return await self._database.transaction(lambda connection: _summary(connection, team, run_id))

    async def events(self, team: str, run_id: str, after: int) -> tuple[Run, list[Event]]:
        """The run is read first: if it says that it has ended, the events reach to its end."""

        def read(connection: Connection) -> tuple[Run, list[Event]]:
            run = _summary(connection, team, run_id)
            query = select(events.c.event).where(events.c.run_id == run_id, events.c.sequence > after)
            return run, [Event.FromString(row) for row in connection.scalars(query.order_by(events.c.sequence))]

        return await self._database.transaction(read)

    async def started_by(self, team: str, request: RequestKey) -> str | None:
        """The id of the run that this request started earlier."""
        query = select(runs.c.id, runs.c.request_digest).where(runs.c.team == team, runs.c.request_key == request.key)
        row = await self._database.transaction(lambda connection: connection.execute(query).first())
        if row and row.request_digest != request.digest:
            raise BadInput("this request_id was already used for a different request")
        return row.id if row else None

    async def page(self, team: str, request: ListRequest) -> ListResponse:
        if request.page_size < 0:
            raise BadInput("page_size cannot be negative")
        size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
        query = select(runs.c.created_us, runs.c.id, runs.c.summary).where(runs.c.team == team)
        if request.kind:
            query = query.where(runs.c.kind == request.kind)
        if request.page_token:
            if not (token := re.fullmatch(f"([0-9]{{1,18}})-({_ID})", request.page_token)):
                raise BadInput("page_token must be a next_page_token from an earlier page")
            query = query.where(tuple_(runs.c.created_us, runs.c.id) < (int(token[1]), token[2]))
        query = query.order_by(runs.c.created_us.desc(), runs.c.id.desc()).limit(size + 1)
        rows = await self._database.transaction(lambda connection: connection.execute(query).all())
        return ListResponse(
            runs=[Run.FromString(row.summary) for row in rows[:size]],
            next_page_token=f"{rows[size - 1].created_us}-{rows[size - 1].id}" if len(rows) > size else "",
        )


def _summary(connection: Connection, team: str, run_id: str) -> Run:
    query = select(runs.c.summary).where(runs.c.id == run_id, runs.c.team == team)
    summary = connection.scalar(query) if re.fullmatch(_ID, run_id) else None
    if summary is None:
        raise NotFound("there is no run with this id")
    return Run.FromString(summary)
