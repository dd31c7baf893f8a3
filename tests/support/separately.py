"""Work for a spawned process, which must be able to import it by name."""

import asyncio

from prparty.gateway.store.database import Database


def open_database_with_others(url, barrier):
    barrier.wait()
    asyncio.run(Database.open(url)).close()
