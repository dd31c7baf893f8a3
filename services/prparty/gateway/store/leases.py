"""Which gateways are alive, and so which runs have been left behind."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, or_, select

from prparty.gateway.store.database import Database
from prparty.gateway.store.tables import gateways, runs


class Unended(NamedTuple):
    team: str
    id: str
    mine: bool


class Lease:
    def __init__(self, database: Database, gateway_id: str, seconds: float) -> None:
        self._database = database
        self.gateway_id = gateway_id
        self.seconds = seconds

    async def renew(self) -> list[Unended]:
        """Returns the unended runs of this gateway, and of those whose lease has run out."""
        now = self._database.now()
        end = {"lease_end": now + self.seconds}
        renewal = self._database.insert(gateways).values(id=self.gateway_id, **end)
        others = select(gateways.c.id).where(gateways.c.lease_end > now, gateways.c.id != self.gateway_id)
        # A range, so that the index on owners is used.
        unended = select(runs.c.team, runs.c.id, runs.c.owner).where(runs.c.owner > "", runs.c.owner.not_in(others))

        def write(connection: Connection) -> list[Unended]:
            connection.execute(renewal.on_conflict_do_update(index_elements=["id"], set_=end))
            return [Unended(row.team, row.id, row.owner == self.gateway_id) for row in connection.execute(unended)]

        return await self._database.transaction(write)

    async def alive(self) -> set[str]:
        """The ids of the gateways whose lease holds."""
        living = select(gateways.c.id).where(gateways.c.lease_end > self._database.now())
        return await self._database.transaction(lambda connection: set(connection.scalars(living)))

    async def give_up(self) -> None:
        gone = delete(gateways).where(
            or_(gateways.c.id == self.gateway_id, gateways.c.lease_end < self._database.now())
        )
        await self._database.transaction(lambda connection: connection.execute(gone))
