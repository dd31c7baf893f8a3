"""Model answers that one team's earlier runs paid for."""

import time
from contextlib import suppress

from sqlalchemy import select

from prparty.gateway.store.database import Database
from prparty.gateway.store.tables import answers
from prparty.runtime.errors import Unavailable


class TeamMemory:
    """An AnswerMemory. When the database fails it forgets, which costs only another request to the model."""

    def __init__(self, database: Database, team: str) -> None:
        self._database = database
        self._team = team

    async def recall(self, key: str) -> bytes | None:
        query = select(answers.c.answer).filter_by(team=self._team, key=key)
        try:
            answer: bytes | None = await self._database.transaction(lambda connection: connection.scalar(query))
        except Unavailable:
            return None
        return answer

    async def remember(self, key: str, answer: bytes) -> None:
        content = {"answer": answer, "created_us": time.time_ns() // 1000}
        statement = self._database.insert(answers).values(team=self._team, key=key, **content)
        upsert = statement.on_conflict_do_update(index_elements=["team", "key"], set_=content)
        with suppress(Unavailable):
            await self._database.transaction(lambda connection: connection.execute(upsert))
