"""What a gateway does in the background for as long as it serves."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from prparty.gateway.lifecycle.manager import RunManager
from prparty.gateway.store.database import Database
from prparty.gateway.store.retention import delete_expired
from prparty.runtime.errors import BadInput, Unavailable

log = logging.getLogger(__name__)

_RETENTION_INTERVAL = 3600


@dataclass(frozen=True)
class UpkeepSettings:
    lease: float = 15.0  # seconds of silence after which a gateway counts as dead
    retention_days: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.lease <= 3600:
            raise BadInput("PRPARTY_LEASE must be from 1 to 3600 seconds")
        if not 0 <= self.retention_days <= 36_500:
            raise BadInput("PRPARTY_RETENTION_DAYS must be a number of days, or 0 to keep runs for ever")


class Upkeep:
    def __init__(self, manager: RunManager, database: Database, retention_days: float) -> None:
        self._manager = manager
        self._database = database
        self._retention_days = retention_days
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        await self._manager.lease.renew()  # before the first run, or another gateway would take that for an orphan
        self._tasks = [asyncio.create_task(self._reconcile()), asyncio.create_task(self._retain())]

    async def fail_readiness(self) -> None:
        """Runs are still taken while the load balancers catch up."""

    async def stop(self, grace: float) -> None:
        await self._manager.drain(grace)
        for task in self._tasks:
            task.cancel()
        with suppress(Unavailable):
            await self._manager.lease.give_up()

    async def _reconcile(self) -> None:
        lease = self._manager.lease.seconds
        # An outage of the database lets every lease run out. The others then get time to renew theirs.
        judge_from = 0.0
        while True:
            try:
                await self._manager.reconcile(close_orphans=time.monotonic() > judge_from)
            except Exception as error:
                judge_from = time.monotonic() + lease
                if not isinstance(error, Unavailable):
                    log.exception("upkeep failed")
            await asyncio.sleep(min(1.0, lease / 5))

    async def _retain(self) -> None:
        while True:
            with suppress(Unavailable):
                await delete_expired(self._database, self._retention_days)
            await asyncio.sleep(_RETENTION_INTERVAL)
