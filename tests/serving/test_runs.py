"""A served run from start to end."""

import asyncio
import sqlite3
from contextlib import closing

import grpc
import pytest

from prparty.client import Client
from prparty.gateway.lifecycle.limits import Admission, Limits
from prparty.runtime.errors import BadInput, Busy, NotFound, PastLimit, Unavailable
from prparty.v1.gateway_pb2 import ResumeRequest, RunState
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import Verdict
from tests.support.gateways import BODY, DIFF, collect, kinds, review_request, until
from tests.support.model_server import ModelServer
from tests.support.postgres import LocalPostgres


async def events_in(call):
    async for response in call:
        yield response.event


def assert_cut_short(events, why):
    result = events[-1].review_complete
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert (result.verdict, result.complete) == (Verdict.VERDICT_INCOMPLETE, False)
    assert why in result.gaps[0].reason
    assert [finding.file for finding in result.findings] == ["orders.py"]


async def test_a_run_can_be_followed_on_another_replica_and_replayed(serve, database_url, voice):
    first, second = await serve(voice=voice), await serve()
    stream = first.client.review(review_request(council=True))
    events = await until(stream, "character_start")
    run_id = events[0].id
    running = await second.client.get(run_id)
    assert (running.run.state, running.WhichOneof("result")) == (RunState.RUN_STATE_RUNNING, None)

    elsewhere = second.client.resume(run_id, 2)
    followed = [await anext(elsewhere)]
    voice.gate.set()
    events += await collect(stream)
    assert followed + await collect(elsewhere) == events[2:]
    assert await collect(first.client.resume(run_id)) == events
    assert await collect(first.client.resume(run_id, len(events))) == []
    assert kinds(events)[-2:] == ["evaluation_complete", "review_complete"]
    found = await second.client.get(run_id)
    assert found.review == events[-1].review_complete
    assert (found.run.state, found.run.verdict) == (RunState.RUN_STATE_FINISHED, found.review.verdict)
    assert found.run.overall_score == found.review.evaluation.overall_score > 0


async def test_a_request_id_gives_one_run_even_when_replicas_race(serve, database_url):
    gateways, request = [await serve(), await serve()], review_request(request_id="build 7")
    streams = await asyncio.gather(*(collect(gateway.client.review(request)) for gateway in gateways * 2))
    assert all(events == streams[0] for events in streams)
    again = await gateways[0].http.post("/v1/reviews", json=BODY | {"request_id": "build 7"})
    assert [run.id for run in (await gateways[0].client.list()).runs] == [again.json()["id"]] == [streams[0][0].id]
    with pytest.raises(BadInput, match="different request"):
        await collect(gateways[0].client.review(review_request(request_id="build 7", verbose=True)))


@pytest.mark.parametrize("where", ["here", "elsewhere"])
async def test_cancel_stops_the_work_and_keeps_what_was_found(serve, database_url, voice, where):
    gateway = await serve(voice=voice, LEASE=2)
    stream = gateway.client.review(review_request())
    events = await until(stream, "character_start")
    canceller = gateway if where == "here" else await serve()
    run = await canceller.client.cancel(events[0].id)
    assert run.state == RunState.RUN_STATE_CANCELLED
    assert_cut_short(events + await collect(stream), "cancelled")
    await voice.cancelled.wait()
    assert await canceller.client.cancel(run.id) == run


async def test_leaving_cancels_a_run_and_frees_its_request_id(serve, voice):
    gateway, request = await serve(voice=voice), review_request(request_id="once")
    call = gateway.stub.Review(request)
    run_id = (await until(events_in(call), "character_start"))[0].id
    call.cancel()
    await voice.cancelled.wait()
    assert_cut_short(await collect(gateway.client.resume(run_id)), "its caller left")
    voice.gate.set()
    retried = await collect(events_in(gateway.stub.Review(request)))
    assert retried[-1].review_complete.complete


async def test_a_detached_run_outlives_its_connection_and_its_callers_deadline(serve, voice):
    gateway = await serve(voice=voice)
    request = review_request(detach=True, request_id="once")
    with pytest.raises(grpc.aio.AioRpcError, match="DEADLINE_EXCEEDED"):
        await collect(gateway.stub.Review(request, timeout=1))
    voice.gate.set()
    events = await collect(gateway.client.review(request))
    assert not voice.cancelled.is_set()
    assert events[-1].review_complete.complete
    assert "character_timeout" not in kinds(events)


async def test_the_client_cancels_what_it_stops_reading(serve, voice):
    gateway = await serve(voice=voice)
    async with Client(gateway.grpc) as client:
        stream = client.review(review_request())
        run_id = (await until(stream, "character_start"))[0].id
    assert (await gateway.client.get(run_id)).run.state == RunState.RUN_STATE_CANCELLED


async def test_a_run_that_outlasts_the_drain_ends_as_incomplete(serve, voice):
    gateway = await serve(voice=voice)
    stream = gateway.client.review(review_request())
    events = await until(stream, "character_start")
    await gateway.stop(grace=0)
    assert_cut_short(events + await collect(stream), "shut down")


async def test_a_restart_of_the_database_loses_no_event(serve, voice):
    postgres = LocalPostgres()
    try:
        gateway = await serve(voice=voice, DATABASE_URL=f"{postgres.url}/postgres")
        stream = gateway.client.review(review_request())
        events = await until(stream, "character_start")
        postgres.stop()
        voice.gate.set()
        following = asyncio.ensure_future(anext(stream))
        with pytest.raises(Unavailable, match="database is unavailable"):
            await gateway.client.list()
        assert not (await asyncio.wait([following], timeout=0.3))[0], "an event was sent before it was stored"
        postgres.start()
        events += [await following, *await collect(stream)]
        assert events[-1].review_complete.complete
        assert await collect(gateway.client.resume(events[0].id)) == events
        await gateway.stop()
    finally:
        postgres.remove()


async def test_bad_input_is_refused_before_any_event_and_is_not_stored(serve):
    gateway = await serve()
    for request, why in [(ReviewRequest(), "needs a source"), (ReviewRequest(patch={"diff": "hi"}), "not a unified")]:
        with pytest.raises(BadInput, match=why):
            await anext(gateway.client.review(request))
    for run_id in ("0" * 32, "\0", ""):
        with pytest.raises(NotFound):
            await gateway.client.get(run_id)
    with pytest.raises(grpc.aio.AioRpcError, match="INVALID_ARGUMENT"):
        await collect(gateway.stub.Resume(ResumeRequest(id="0" * 32, after_sequence=-1)))
    assert not (await gateway.client.list()).runs


async def test_a_secret_in_the_code_never_reaches_the_store(serve, tmp_path):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    diff = f'Subject: Use {secret}\n\n--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+TOKEN = "{secret}"\n'
    gateway = await serve(DATABASE_URL=f"sqlite:///{tmp_path}/store.db")
    request = ReviewRequest(patch={"diff": diff}, include_diff=True, verbose=True, council=True, request_id=secret)
    assert (await collect(gateway.client.review(request)))[-1].review_complete.findings
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        stored = repr([database.execute(f"SELECT * FROM {table}").fetchall() for table in ("runs", "events")])
    assert "TOKEN = " in stored
    assert secret not in stored


async def test_a_team_reuses_only_its_own_model_answers(serve):
    with ModelServer() as model:
        settings = {name.removeprefix("PRPARTY_"): value for name, value in model.env.items()}
        gateway = await serve(API_TOKENS=f"web:{'w' * 16},mobile:{'m' * 16}", **settings)
        searches = []
        for token in ("w" * 16, "w" * 16, "m" * 16):
            await gateway.http.post("/v1/reviews", json=BODY, headers={"Authorization": f"Bearer {token}"})
            searches.append(len(model.asked("search")))
    assert searches == [1, 1, 2]


async def test_past_the_limit_of_runs_a_caller_is_told_when_to_return(serve, voice):
    gateway = await serve(voice=voice, MAX_RUNS=2)
    stream = gateway.client.review(review_request())
    await until(stream, "character_start")
    with pytest.raises(Busy, match="PRPARTY_MAX_TEAM_RUNS") as refusal:
        await anext(gateway.client.review(review_request()))
    assert refusal.value.retry_after == 2
    refused = await gateway.http.post("/v1/reviews", json=BODY)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
    voice.gate.set()
    await collect(stream)
    assert (await gateway.http.post("/v1/reviews", json=BODY)).status_code == 200


def test_large_requests_wait_for_each_other_but_small_ones_pass():
    admission, large = Admission(Limits(max_request_mb=1)), 1_000_000
    for _ in range(4):
        admission.enter("web", large)
    with pytest.raises(Busy, match="large changes"):
        admission.enter("web", large)
    admission.enter("web", 1000)
    admission.leave("web", large)
    admission.enter("web", large)


async def test_rate_and_size_are_limited(serve):
    gateway = await serve(RUNS_PER_MINUTE=1, MAX_REQUEST_MB=1)
    large = DIFF + "x" * 2**20
    with pytest.raises(PastLimit, match="PRPARTY_MAX_REQUEST_MB"):
        await anext(gateway.client.review(ReviewRequest(patch={"diff": large})))

    async def in_chunks():
        yield large.encode()

    for content in (large, in_chunks()):
        assert (await gateway.http.post("/v1/reviews", content=content)).status_code == 413
    answers = await asyncio.gather(*(gateway.http.post("/v1/reviews", json=BODY) for _ in range(2)))
    allowed, refused = sorted(answers, key=lambda answer: answer.status_code)
    assert (allowed.status_code, refused.status_code) == (200, 429)
    assert 0 < int(refused.headers["Retry-After"]) <= 60
