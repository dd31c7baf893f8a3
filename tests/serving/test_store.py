"""Each test runs on SQLite and on PostgreSQL."""

import asyncio
import multiprocessing
import time
import uuid
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text, update

from prparty.gateway.store import tables
from prparty.gateway.store.answers import TeamMemory
from prparty.gateway.store.database import Conflict, Database
from prparty.gateway.store.journal import Entry, Journal
from prparty.gateway.store.leases import Lease
from prparty.gateway.store.migrations import VERSION_TABLE
from prparty.gateway.store.retention import delete_expired
from prparty.gateway.store.runs import RunReader
from prparty.runtime.errors import BadInput
from prparty.v1.event_pb2 import Event
from prparty.v1.gateway_pb2 import ListRequest, Run, RunKind, RunState
from tests.support.separately import open_database_with_others


@pytest.fixture
async def database(database_url):
    with closing(await Database.open()) as opened:
        yield opened


def entry(team="web", *, days_ago=0, state=RunState.RUN_STATE_FINISHED, kind=RunKind.RUN_KIND_REVIEW):
    run = Run(id=uuid.uuid4().hex, kind=kind, state=state, title="Holds a \0 and a ☃")
    run.create_time.FromSeconds(int(time.time()) // 3600 * 3600 - days_ago * 86_400)
    return Entry(team, run, [Event(id=run.id, sequence=1)])


async def count(database, table):
    return await database.transaction(lambda connection: connection.scalar(select(func.count()).select_from(table)))


async def test_the_migrations_build_the_declared_tables(database):
    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        return compare_metadata(context, tables.metadata)

    assert await database.transaction(differences) == []


def test_replicas_can_migrate_at_the_same_moment(database_url):
    spawn = multiprocessing.get_context("spawn")
    barrier = spawn.Barrier(2)
    replicas = [spawn.Process(target=open_database_with_others, args=[database_url, barrier]) for _ in range(2)]
    for replica in replicas:
        replica.start()
    for replica in replicas:
        replica.join()
    assert [replica.exitcode for replica in replicas] == [0, 0]


async def test_a_release_still_starts_on_the_schema_of_a_later_one(database):
    stored = entry()
    await Journal(database, "a").append(stored)
    await database.transaction(lambda db: db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = 'later'")))
    with closing(await Database.open()) as rolled_back:
        assert await RunReader(rolled_back).summary("web", stored.run.id) == stored.run


async def test_a_conflict_fails_only_its_own_entry_of_a_batch(database):
    journal, first = Journal(database, "a"), entry()
    await journal.append(first)
    rival = Entry("web", first.run, [Event(id=first.run.id, sequence=1, review_start={"files": 9})])
    outcomes = await asyncio.gather(*map(journal.append, [entry(), rival, entry(), first]), return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [type(None), Conflict, type(None), type(None)]
    assert await count(database, tables.events) == 3


async def test_pages_hold_each_of_a_teams_runs_once_even_when_their_times_are_equal(database):
    ours = [entry(days_ago=number // 3) for number in range(7)]
    others = [entry("mobile"), entry(kind=RunKind.RUN_KIND_EVALUATION)]
    await asyncio.gather(*map(Journal(database, "a").append, ours + others))
    request, listed = ListRequest(kind=RunKind.RUN_KIND_REVIEW, page_size=2), []
    for _ in range(4):
        page = await RunReader(database).page("web", request)
        listed += page.runs
        request.page_token = page.next_page_token
    assert listed == sorted((each.run for each in ours), key=lambda run: (run.create_time.seconds, run.id))[::-1]
    assert request.page_token == ""


async def test_answers_are_remembered_for_one_team(database):
    await TeamMemory(database, "web").remember("key", b"first")
    await TeamMemory(database, "web").remember("key", b"\0second")
    assert await TeamMemory(database, "web").recall("key") == b"\0second"
    assert await TeamMemory(database, "mobile").recall("key") is None


async def test_retention_deletes_only_what_is_old_and_ended(database):
    kept = [entry(days_ago=3, state=RunState.RUN_STATE_RUNNING), entry(days_ago=1)]
    await asyncio.gather(*map(Journal(database, "a").append, kept + [entry(days_ago=400) for _ in range(250)]))
    memory = TeamMemory(database, "web")
    await memory.remember("old", b"x")
    await database.transaction(lambda connection: connection.execute(update(tables.answers).values(created_us=1)))
    await memory.remember("new", b"y")

    await delete_expired(database, 0)
    assert await count(database, tables.runs) == 252
    assert [await memory.recall("old"), await memory.recall("new")] == [None, b"y"]
    await delete_expired(database, 2)
    assert list((await RunReader(database).page("web", ListRequest())).runs) == [kept[1].run, kept[0].run]
    assert await count(database, tables.events) == 2


async def test_only_a_lapsed_lease_leaves_runs_to_others(database):
    running = entry(state=RunState.RUN_STATE_RUNNING)
    await Lease(database, "a", 600).renew()
    await asyncio.gather(*map(Journal(database, "a").append, [running, entry()]))
    assert await Lease(database, "b", 600).renew() == []
    assert await Lease(database, "a", -1).renew() == [("web", running.run.id, True)]
    assert await Lease(database, "b", 600).renew() == [("web", running.run.id, False)]


@pytest.mark.parametrize("url", ["mysql://user:hunter2@db/x", "hunter2", "sqlite://"])
async def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(BadInput, match="PRPARTY_DATABASE_URL") as refusal:
        await Database.open(url)
    assert "hunter2" not in str(refusal.value)
