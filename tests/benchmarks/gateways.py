"""Warm gateways, and timed calls to them."""

import asyncio
import json
import time
from contextlib import ExitStack, aclosing, contextmanager
from typing import NamedTuple

from prparty.client import Client
from prparty.reports.json_form import to_json
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.source_pb2 import Patch
from prparty.v1.stage_pb2 import Stage
from tests.benchmarks.bench import SMALL
from tests.benchmarks.model import scripted_model
from tests.benchmarks.processes import resident
from tests.support.postgres import LocalPostgres
from tests.support.servers import Deployment, Server

_WARM_UP_REVIEWS = 10
_NO_RATE_LIMIT = {"PRPARTY_RUNS_PER_MINUTE": 1_000_000}


class Gateway(NamedTuple):
    front: Server
    inner: list[Server]

    def mebibytes(self, field="VmRSS"):
        return sum(resident(server.process.pid, field) for server in (self.front, *self.inner))

    def run(self, work):
        """Runs `await work(client)`."""

        async def connected():
            async with Client(self.front.grpc) as client:
                return await work(client)

        return asyncio.run(connected())


class Timing(NamedTuple):
    seconds: float
    to_rule_findings: float | None
    result: object


@contextmanager
def warm_gateway(bench, env=None, *, processes=8):
    """Eight processes with PostgreSQL, which syncs each commit to the disk, or one with SQLite."""
    env = _NO_RATE_LIMIT | (env or {})
    with ExitStack() as stack:
        if processes == 1:
            gateway = Gateway(stack.enter_context(Server(env=env)), [])
        else:
            postgres = LocalPostgres(durable=True)
            stack.callback(postgres.remove)
            deployment = stack.enter_context(Deployment(env | {"PRPARTY_DATABASE_URL": f"{postgres.url}/postgres"}))
            gateway = Gateway(deployment.gateway, list(deployment.services.values()))
        requests = [ReviewRequest(change=unseen(bench).whole) for _ in range(_WARM_UP_REVIEWS)]
        gateway.run(lambda client: asyncio.gather(*(over_grpc(client, request) for request in requests)))
        yield gateway


def slow_gateway(bench):
    """Eight processes with the slow model. The rows that need it share it."""
    if bench.slow_gateway is None:
        model = bench.enter_context(scripted_model(delay=bench.options.delay, speed=bench.options.speed))
        bench.slow_gateway = bench.enter_context(warm_gateway(bench, model))
    return bench.slow_gateway


def unseen(bench, size=SMALL):
    return bench.project.change(*size, next(bench.numbers))


def unseen_patches(bench, count, size=SMALL):
    """Up to a hundred different changes, each under a new folder whenever it comes round again."""
    for number in range(count):
        diff = bench.project.change(*size, number % 100).diff_moved(f"copy{next(bench.numbers)}")
        yield ReviewRequest(patch=Patch(diff=diff))


async def over_grpc(client, request):
    """Checks that the events come in order, and that a review is complete."""
    is_review = isinstance(request, ReviewRequest)
    started, to_rule_findings, sequences = time.perf_counter(), None, []
    async with aclosing(client.review(request) if is_review else client.evaluate(request)) as events:
        async for event in events:
            sequences.append(event.sequence)
            if event.stage_complete.stage == Stage.STAGE_RULES:
                to_rule_findings = time.perf_counter() - started
    seconds = time.perf_counter() - started
    result = event.review_complete if is_review else event.evaluation_complete
    assert sequences == list(range(1, len(sequences) + 1)), sequences
    assert result.complete, result.gaps
    return Timing(seconds, to_rule_findings, result)


def over_http(http, gateway, request):
    """Seconds for the whole result."""
    body = json.dumps(to_json(request))
    url = f"{gateway.front.url}/v1/{'reviews' if isinstance(request, ReviewRequest) else 'evaluations'}"
    started = time.perf_counter()
    response = http.post(url, content=body, headers={"content-type": "application/json"}, timeout=600)
    seconds = time.perf_counter() - started
    assert response.json().get("complete"), response.text[:2000]
    return seconds
