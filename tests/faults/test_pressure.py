"""One gateway under too much load, with careless callers, and with a full disk."""

import asyncio
import json
import resource
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import httpx
import pytest

from prparty.v1.request_pb2 import ReviewRequest
from tests.support.faults import assert_recovers, http, new_change, peak_mib, stored, submit
from tests.support.servers import Server, eventually

RUNS = 8
REQUEST_MIB = 8


@pytest.fixture(scope="module")
def gateway(model):
    limits = {"PRPARTY_MAX_RUNS": RUNS, "PRPARTY_MAX_TEAM_RUNS": RUNS, "PRPARTY_MAX_REQUEST_MB": REQUEST_MIB}
    with Server(env=model.env | limits) as server:
        assert_recovers(server)
        yield server
        assert server.process.poll() is None


def posting(gateway, length, start):
    """A connection that has sent the start of a request, and reads nothing."""
    host, port = gateway.http.split(":")
    connection = socket.create_connection((host, int(port)))
    head = f"POST /v1/reviews HTTP/1.1\r\nHost: {gateway.http}\r\nAccept: text/event-stream\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + start)
    return connection


def runs(gateway):
    return http.get(f"{gateway.url}/v1/reviews?page_size=100").json()["runs"]


def test_ten_times_the_allowed_load(gateway, model):
    with model.answer.held(), ThreadPoolExecutor(10 * RUNS) as threads:
        answers = list(threads.map(lambda _: submit(gateway, prefer="respond-async"), range(10 * RUNS)))
        assert http.get(f"{gateway.url}/healthz").status_code == 200

    assert Counter(answer.status_code for answer in answers) == {202: RUNS, 429: 9 * RUNS}
    assert all("retry-after" in answer.headers for answer in answers if answer.status_code == 429)
    assert {stored(gateway, each.json()["id"])["verdict"] for each in answers if each.is_success} == {"approved"}


@pytest.mark.parametrize("reader", ["stalls", "vanishes"])
def test_a_review_does_not_depend_on_its_reader(gateway, model, reader):
    body = json.dumps(new_change(*[f"# {'word ' * 100}"] * 100) | {"include_diff": True}).encode()
    known = len(runs(gateway))
    with ExitStack() as connections:
        with model.answer.held():
            connection = connections.enter_context(posting(gateway, len(body), body))
            eventually(lambda: len(runs(gateway)) > known)
            if reader == "vanishes":
                connection.close()
        assert stored(gateway, runs(gateway)[0]["id"])["verdict"] == "approved"


def test_uploads_that_stall_take_bounded_memory_and_let_small_requests_pass(gateway):
    before, size = peak_mib(gateway.process), REQUEST_MIB * 2**20
    with ExitStack() as connections:
        for _ in range(60):
            connections.enter_context(posting(gateway, size, b" " * (size - 1)))
        assert submit(gateway).json()["verdict"] == "approved"
    assert peak_mib(gateway.process) - before < 15 * REQUEST_MIB


async def test_many_large_calls_take_bounded_memory(gateway):
    before = peak_mib(gateway.process)
    request = ReviewRequest(request_id="x" * (REQUEST_MIB * 2**20 - 100)).SerializeToString()
    async with grpc.aio.insecure_channel(gateway.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        review = channel.unary_stream("/prparty.v1.GatewayService/Review")
        codes = await asyncio.gather(*(review(request).code() for _ in range(100)))
    assert set(codes) == {grpc.StatusCode.INVALID_ARGUMENT}
    assert peak_mib(gateway.process) - before < 40 * REQUEST_MIB


def test_a_full_disk_refuses_new_reviews_and_keeps_the_stored_ones(gateway):
    earlier = submit(gateway).json()
    unlimited = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    try:
        assert submit(gateway).status_code == httpx.codes.SERVICE_UNAVAILABLE
        assert stored(gateway, earlier["id"]) == earlier
    finally:
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert_recovers(gateway)
