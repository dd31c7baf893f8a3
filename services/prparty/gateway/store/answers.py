"""Model answers that one team's earlier runs paid for."""

import time
from contextlib import suppress
from functools import lru_cache

from sqlalchemy import Executable, bindparam, select

from prparty.gateway.store.database import Database
from prparty.gateway.store.tables import answers
from prparty.runtime.errors import Unavailable

_RECALL = select(answers.c.answer).filter_by(team=bindparam("team"), key=bindparam("key"))


class TeamMemory:
    """An AnswerMemory. When the database fails it forgets, which costs only another request to the model."""

    def __init__(self, database: Database, team: str) -> None:
        self._database = database
        self._team = team

    async def recall(self, key: str) -> bytes | None:
        try:
            row = await self._database.statement(_RECALL, team=self._team, key=key)
        except Unavailable:
            return None
        return row.answer if row else None

    async def remember(self, key: str, answer: bytes) -> None:
        content = {"answer": answer, "created_us": time.time_ns() // 1000}
        with suppress(Unavailable):
            await self._database.statement(_upsert(self._database), team=self._team, key=key, **content)


@lru_cache(maxsize=1)
def _upsert(database: Database) -> Executable:
    """Building a statement takes as long as running it."""
    insert = database.insert(answers)
    newer = {name: insert.excluded[name] for name in ("answer", "created_us")}
    return insert.on_conflict_do_update(index_elements=["team", "key"], set_=newer)
