"""Deletes what has been kept for long enough."""

import time

from sqlalchemy import ColumnElement, Table, delete, select, tuple_

from prparty.gateway.store.database import Database
from prparty.gateway.store.tables import answers, runs

_ANSWER_DAYS = 30  # by then their pull requests have merged
_ROWS_AT_ONCE = 200  # keeps each transaction short


async def delete_expired(database: Database, retention_days: float) -> None:
    """A retention of 0 keeps runs for ever."""
    await _delete(database, answers, _older_than(answers, min(retention_days or _ANSWER_DAYS, _ANSWER_DAYS)))
    if retention_days:
        await _delete(database, runs, _older_than(runs, retention_days) & runs.c.owner.is_(None))


def _older_than(table: Table, days: float) -> ColumnElement[bool]:
    return table.c.created_us < max(0, round((time.time() - days * 86_400) * 1e6))


async def _delete(database: Database, table: Table, expired: ColumnElement[bool]) -> None:
    some = select(*table.primary_key).where(expired).limit(_ROWS_AT_ONCE)
    statement = delete(table).where(tuple_(*table.primary_key).in_(some))
    while await database.transaction(lambda connection: connection.execute(statement).rowcount):
        pass
