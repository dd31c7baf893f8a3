"""The connection to SQLite or PostgreSQL, and the little that differs between them."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Executable,
    Row,
    Table,
    cast,
    create_engine,
    event,
    func,
    make_url,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError

from prparty.gateway.store.migrations import migrate
from prparty.runtime.errors import BadInput, Unavailable
from prparty.runtime.settings import Settings, load
from prparty.runtime.telemetry.metrics import STORE_ERRORS, STORE_SECONDS

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_TRANSACTION_SECONDS = 15
_START_SECONDS = 60  # a database that is deployed with the gateway may start after it
_CONNECTIONS = 5


class Conflict(Exception):
    """A row with the same key was written first."""


@dataclass(frozen=True)
class DatabaseSettings:
    database_url: str = field(default="", repr=False)


class Database:
    """Transactions are plain functions, run on the database's own threads so that analysis never delays them."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(url) if self._is_sqlite else _postgresql_engine(url)
        self._autocommitting = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._threads = ThreadPoolExecutor(_CONNECTIONS, thread_name_prefix="store")

    @classmethod
    async def open(cls, url: str | None = None) -> Self:
        """Connects, by default to PRPARTY_DATABASE_URL, and migrates."""
        database = cls(_parse(url or load(DatabaseSettings).database_url))
        give_up = asyncio.get_running_loop().time() + _START_SECONDS
        while True:
            try:
                database._run(migrate)  # nothing else runs yet, and Alembic's state is global
                return database
            except DBAPIError as error:
                why = _first_line(error)
                passing = isinstance(error, OperationalError) and (not database._is_sqlite or "locked" in why)
                if not passing or "authentication failed" in why or asyncio.get_running_loop().time() > give_up:
                    database.close()
                    raise Unavailable(f"cannot open the database (PRPARTY_DATABASE_URL): {why}") from None
                log.warning("waiting for the database", extra={"why": why})
                await asyncio.sleep(0.5)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()

    async def transaction(self, work: Callable[[Connection], Result], engine: Engine | None = None) -> Result:
        """Raises Conflict or Unavailable. After Unavailable the work may or may not have been committed."""
        try:
            with STORE_SECONDS.time():
                async with asyncio.timeout(_TRANSACTION_SECONDS):
                    return await asyncio.wrap_future(self._threads.submit(self._run, work, engine))
        except IntegrityError:
            raise Conflict from None
        except (DBAPIError, TimeoutError) as error:
            STORE_ERRORS.inc()
            log.error("transaction failed", extra={"why": _first_line(error)})
            raise Unavailable("the gateway's database is unavailable") from None

    async def statement(self, statement: Executable, **values: object) -> Row[Any] | None:
        """One statement and its first row, without the round trips that begin and commit a transaction."""

        def run(connection: Connection) -> Row[Any] | None:
            result = connection.execute(statement, values)
            return result.first() if result.returns_rows else None

        return await self.transaction(run, self._autocommitting)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that offers ON CONFLICT."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def now(self) -> ColumnElement[float]:
        """The database's clock, in seconds."""
        seconds = func.julianday("now") * 86_400 if self._is_sqlite else func.extract("epoch", func.now())
        return cast(seconds, Double)

    def _run(self, work: Callable[[Connection], Result], engine: Engine | None = None) -> Result:
        with (engine or self._engine).begin() as connection:
            return work(connection)


def _parse(text: str) -> URL:
    if not text:
        return URL.create("sqlite", database=str(load(Settings).home_path / "prparty.db"))
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = URL.create("none")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise BadInput("PRPARTY_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")


def _sqlite_engine(url: URL) -> Engine:
    file = Path(url.database or "")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists():  # closing a descriptor of an open database would drop this process's locks on it
            file.touch(mode=0o600)
    except OSError as error:
        raise BadInput(f"cannot create {file}: {error.strerror}; set PRPARTY_HOME or PRPARTY_DATABASE_URL") from None
    engine = create_engine(url, pool_size=_CONNECTIONS, hide_parameters=True, connect_args={"timeout": 10})

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")  # readers and the writer do not wait for each other
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    # Without these, a thread waits a quarter of an hour on a server that has vanished.
    limits = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10", "keepalives_interval": "5"}
    url = url.update_query_dict({name: value for name, value in limits.items() if name not in url.query})
    return create_engine(url, pool_size=_CONNECTIONS, pool_pre_ping=True, hide_parameters=True)


def _first_line(error: Exception) -> str:
    """The driver's own words. The lines after the first can quote a row."""
    return str(getattr(error, "orig", "no answer in time")).partition("\n")[0]
