"""The rows that time a warm gateway, from a client that is already running."""

import asyncio
import time
from copy import deepcopy
from dataclasses import replace
from statistics import median
from types import SimpleNamespace

import httpx

from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.source_pb2 import Patch
from tests.benchmarks.bench import HUGE, LONG, SMALL, USUAL, Figure
from tests.benchmarks.gateways import over_grpc, slow_gateway, unseen, unseen_patches, warm_gateway
from tests.benchmarks.model import QUIET, scripted_model

_STREAMS = 500
_ROOM_FOR_ALL = {"PRPARTY_MAX_RUNS": 2 * _STREAMS, "PRPARTY_MODEL_CONCURRENCY": 2 * _STREAMS}
_HEALTH_SECONDS = 1  # Kubernetes' default for a probe
_TINY = (17, 1)
_FLAT = 0.05


def warm(bench):
    """A small review through eight processes and PostgreSQL, with an instant model, beside PR-Agent."""
    ours, theirs = {"the same patch": [], "whole files": []}, []

    async def take_turns(client):
        for _ in range(bench.options.rounds):
            for _ in range(5):
                patched, whole = unseen(bench), unseen(bench)
                requests = ReviewRequest(patch=Patch(diff=patched.diff)), ReviewRequest(change=whole.whole)
                for times, request in zip(ours.values(), requests, strict=True):
                    timing = await over_grpc(client, request)
                    assert timing.result.usage.calls, timing.result.files
                    times.append(timing.seconds)
            theirs.extend([bench.pr_agent.improve(patched).seconds] if bench.pr_agent else [])

    with warm_gateway(bench, bench.instant_model) as gateway:
        gateway.run(take_turns)
    for source, times in ours.items():
        measure, result = f"Small change, warm gateway, an instant model, {source}", f"{median(times) * 1000:.0f} ms"
        if theirs:
            ratio = median(theirs) / median(times)
            yield Figure(measure, f"{result}: {ratio:.0f} times as fast as PR-Agent", "50 times", ratio >= 50)
        else:
            yield Figure(measure, result)


def slow_model(bench):
    """Up to 2,000 lines with a model that takes T for a call."""
    delay, gateway, sizes = bench.options.delay, slow_gateway(bench), (SMALL, USUAL, LONG)

    async def each_size(client):
        return [await over_grpc(client, ReviewRequest(change=unseen(bench, size).whole)) for size in sizes]

    timings = gateway.run(each_size)
    shares = [timing.to_rule_findings / delay for timing in timings]
    yield _in_delays(f"T = {delay:g} s; 100, 400 and 2,000 lines: rule findings", shares, 0.25)
    yield _in_delays("… done", [timing.seconds / delay for timing in timings], 3.3)
    timings = gateway.run(lambda client: _without_findings(bench, client, sizes))
    yield _in_delays("… done, when nothing is found", [timing.seconds / delay for timing in timings], 1.25)


async def _without_findings(bench, client, sizes):
    """The rules all run, and whatever they find has been dismissed, as on a pull request's second push."""
    timings = []
    for size in sizes:
        request = ReviewRequest(change=unseen(bench, size).whole)
        request.change.config.guidance.add(text=QUIET)
        await _dismiss_everything(request)
        timings.append(await over_grpc(client, request))
        assert not timings[-1].result.findings
    return timings


async def _dismiss_everything(request):
    """Dismissing a finding can uncover its repeats, so this takes several reviews. The rules run only in the first."""
    services, answers = embedded(), []

    async def run_rules(asked):
        if not answers:
            answers.append(await services.search.run_rules(asked))
        return deepcopy(answers[0])

    pipeline = Pipeline(replace(services, search=SimpleNamespace(run_rules=run_rules)))
    while findings := [event async for event in pipeline.review(request, run_id="bench")][-1].review_complete.findings:
        request.dismissed_fingerprints.extend(finding.fingerprint for finding in findings)


def _in_delays(measure, shares, limit):
    return Figure(measure, ", ".join(f"{share:.2f} T" for share in shares), f"{limit} T", max(shares) <= limit)


def streams(bench):
    """500 streams at once on eight processes, with the slow model."""
    requests = list(unseen_patches(bench, _STREAMS))

    async def load(client):
        reviews = asyncio.gather(*(over_grpc(client, request) for request in requests))
        return await asyncio.gather(reviews, _slowest_health_check(gateway, reviews))

    with (
        scripted_model(delay=bench.options.delay, speed=bench.options.speed) as model,
        warm_gateway(bench, model | _ROOM_FOR_ALL) as gateway,
    ):
        timings, health = gateway.run(load)
        peak = gateway.mebibytes("VmHWM")
    yield Figure(
        f"{_STREAMS} streams at once",
        f"all complete and in order within {max(timing.seconds for timing in timings):.0f} s; {peak:.0f} MiB; "
        f"the slowest health check took {health:.2f} s",
        "under 1.5 GiB; health checks answered",
        peak < 1536 and health <= _HEALTH_SECONDS,
    )


async def _slowest_health_check(gateway, until):
    urls = [f"{server.url}/healthz" for server in (gateway.front, *gateway.inner)]

    def keep_checking():  # in a thread, so that the streams' own client does not delay it
        slowest = 0.0
        with httpx.Client(timeout=60, trust_env=False) as http:
            while not until.done():
                answers = [http.get(url).raise_for_status() for url in urls]
                slowest = max(slowest, *(answer.elapsed.total_seconds() for answer in answers))
                time.sleep(0.25)
        return slowest

    return await asyncio.to_thread(keep_checking)


def neighbour(bench):
    """Small reviews alone, and then for as long as a 100,000-line one lasts."""
    largest = ReviewRequest(change=bench.large_project.change(*HUGE).whole)
    requests = [ReviewRequest(change=unseen(bench).whole) for _ in range(40)]

    async def compare(client):
        alone = [(await over_grpc(client, request)).seconds for request in requests]
        huge, ratios = asyncio.create_task(over_grpc(client, largest)), []
        while not huge.done():
            await asyncio.sleep(0.2)
            number = len(ratios) % len(requests)  # by the time one comes round again, no cache holds it
            ratios.append((await over_grpc(client, requests[number])).seconds / alone[number])
        return median(alone), sorted(ratios), huge.result().seconds

    with warm_gateway(bench) as gateway:
        alone, ratios, huge = gateway.run(compare)
    most = ratios[int(0.9 * len(ratios))]
    yield Figure(
        "A small review beside a 100,000-line one",
        f"{median(ratios):.1f} times its {alone * 1000:.0f} ms alone; nine in ten within {most:.1f} times, the worst "
        f"{ratios[-1]:.0f}; the large one took {huge:.0f} s",
        "at most 3 times",
        most <= 3,
    )


def in_a_row(bench):
    """Memory over 10,000 reviews of 17-line patches, on eight processes."""
    tenth = bench.options.reviews // 10

    async def each_tenth(client):
        async def work_through(requests):
            for request in requests:
                await over_grpc(client, request)

        levels = []
        for _ in range(10):
            requests = unseen_patches(bench, tenth, _TINY)
            await asyncio.gather(*(work_through(requests) for _ in range(8)))
            levels.append(gateway.mebibytes())
        return levels

    with warm_gateway(bench) as gateway:
        levels = gateway.run(each_tenth)
    yield Figure(
        f"{10 * tenth:,} reviews in a row",
        f"{levels[1]:.0f} MiB after {2 * tenth:,}, {levels[4]:.0f} after {5 * tenth:,}, {levels[-1]:.0f} at the end",
        f"flat: within {_FLAT:.0%}",
        levels[-1] <= (1 + _FLAT) * levels[1],
    )
