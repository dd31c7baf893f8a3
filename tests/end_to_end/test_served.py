"""Real processes. They are costly to start, so each test takes its own through several steps."""

import asyncio
import json
import socket

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from prparty.client import Client
from prparty.demos import change_of, demo_named
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import SERVICE_NAMES, embedded
from prparty.reports.json_form import event_to_json, to_json
from prparty.runtime.addresses import Address
from prparty.v1.gateway_pb2 import RunState
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import Verdict
from tests.support.collector import Collector
from tests.support.gateways import DIFF, collect, frames, kinds, review_request, running_gateway, until
from tests.support.postgres import new_postgres_database
from tests.support.repositories import prparty
from tests.support.servers import PATIENCE, Deployment, Server, eventually

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
TRACEPARENT = f"00-{TRACE_ID}-00f067aa0ba902b7-01"


def timeless(form, run_id):
    """Without what differs from one run to the next."""
    if isinstance(form, dict):
        return {
            key: timeless(value, run_id) for key, value in form.items() if key not in ("duration_ms", "create_time")
        }
    if isinstance(form, list | tuple):
        return [timeless(item, run_id) for item in form]
    return "the id" if form == run_id else form


async def demo_request(name, **options):
    return ReviewRequest(change=await change_of(demo_named(name)), **options)


async def test_eight_processes_review_as_one_does_and_never_approve_when_broken():
    token = {"PRPARTY_SERVICE_TOKEN": "s" * 16}
    with Collector() as collector, Deployment(collector.over_grpc | token) as deployment:
        upload = await demo_request("upload", council=True)
        await assert_same_events_as_embedded(deployment.gateway, upload)
        assert_one_trace(deployment.gateway, collector)
        assert_measured(deployment)

        with deployment.add_gateway({"PRPARTY_DEADLINE": 3}) as impatient:
            await assert_a_stalled_voice_loses_no_finding(impatient, deployment.services["voice"])
        await assert_dead_services_never_approve(deployment)


async def assert_same_events_as_embedded(gateway, request):
    forms = map(event_to_json, await collect(Pipeline(embedded()).review(request, run_id="embedded")))
    expected = [(form["sequence"], form["event"], form["data"]) for form in forms]
    headers = {"Accept": "text/event-stream", "traceparent": TRACEPARENT}
    async with httpx.AsyncClient(base_url=gateway.url, timeout=PATIENCE) as http:
        served = frames((await http.post("/v1/reviews", json=to_json(request), headers=headers)).text)
    assert timeless(served, served[0][2]["id"]) == timeless(expected, "embedded")
    assert served[-1][2]["total_damage"] == 133


def assert_one_trace(gateway, collector):
    everyone = {f"prparty-{name}" for name in ("gateway", *SERVICE_NAMES)}
    eventually(lambda: {name for name, _ in collector.trace(TRACE_ID)} == everyone)
    eventually(lambda: {"review", "POST /v1/reviews"} <= {span.name for _, span in collector.trace(TRACE_ID)})
    spans = [span for _, span in collector.spans]
    assert {span.trace_id.hex() for span in spans} == {TRACE_ID}
    roots = [span.name for span in spans if span.parent_span_id not in {other.span_id for other in spans}]
    assert roots == ["POST /v1/reviews"]
    assert gateway.logged("review ended")["trace_id"] == TRACE_ID
    assert "upload" not in str(spans) + "".join(gateway.lines)


def assert_measured(deployment):
    gateway = deployment.gateway
    for stage in ("context", "rules", "validation", "classification", "voice", "scoring", "council"):
        assert gateway.metric("prparty_stage_duration_seconds_count", stage=stage) >= 1
    assert gateway.metric("prparty_reviews_total", verdict="blocked") == 1
    assert gateway.metric("prparty_first_finding_seconds_count") == 1
    assert gateway.metric("prparty_runs_in_flight") == gateway.metric("prparty_stage_errors_total") == 0
    for service in deployment.services.values():
        assert service.metric("prparty_requests_total", code="OK") >= 1
        assert all(json.loads(line) for line in service.lines)


async def assert_a_stalled_voice_loses_no_finding(gateway, voice):
    request = await demo_request("upload")
    voice.pause()
    async with Client(gateway.grpc) as client:
        events = await collect(client.review(request))
    voice.resume()
    assert kinds(events).count("character_timeout") == kinds(events).count("finding") == 3
    assert (events[-1].review_complete.verdict, events[-1].review_complete.total_damage) == (
        Verdict.VERDICT_BLOCKED,
        133,
    )
    assert gateway.metric("prparty_character_timeouts_total") == 3
    assert gateway.metric("prparty_stage_errors_total", stage="voice", code="DEADLINE_EXCEEDED") == 3


async def assert_dead_services_never_approve(deployment):
    clean = await demo_request("format-date")
    async with Client(deployment.gateway.grpc) as client:
        assert (await collect(client.review(clean)))[-1].review_complete.verdict == Verdict.VERDICT_APPROVED
        for name in ("search", "context"):
            deployment.services[name].kill()
            result = (await collect(client.review(clean)))[-1].review_complete
            assert (result.verdict, result.complete) == (Verdict.VERDICT_INCOMPLETE, False)
            assert f"the {name} service is unavailable" in [gap.reason for gap in result.gaps]
    assert deployment.gateway.metric("prparty_runs_incomplete_total") == 2


async def test_a_client_resumes_on_another_gateway_when_its_own_is_killed(monkeypatch):
    settings = {"PRPARTY_DATABASE_URL": new_postgres_database(), "PRPARTY_LEASE": "3"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with Server("voice") as voice, Server(env=settings | {"PRPARTY_VOICE_ADDRESS": voice.grpc}) as doomed:
        voice.pause()
        async with running_gateway() as survivor, Client(doomed.grpc) as client:
            stream = client.review(review_request(detach=True))
            events = await until(stream, "character_start")
            doomed.kill()
            rest = await collect(survivor.client.resume(events[0].id, events[-1].sequence))
            assert (await survivor.client.get(events[0].id)).run.state == RunState.RUN_STATE_INTERRUPTED
            # Once its address answers again, as behind a load balancer, the client resumes by itself.
            with Server(env=settings, grpc=doomed.grpc) as replacement:
                replacement.logged("listening")
                assert await collect(stream) == rest
            events += rest
            assert await collect(survivor.client.resume(events[0].id)) == events
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert events[-1].review_complete.verdict == Verdict.VERDICT_INCOMPLETE
    assert [finding.file for finding in events[-1].review_complete.findings] == ["orders.py"]


def listens(address):
    with socket.socket() as probe:
        return probe.connect_ex(Address.parse(address, "the address")) == 0


async def test_sigterm_fails_readiness_and_then_finishes_what_is_under_way():
    with socket.socket() as dead_collector, Server("voice") as voice:
        dead_collector.bind(("127.0.0.1", 0))
        settings = {
            "PRPARTY_VOICE_ADDRESS": voice.grpc,
            "PRPARTY_DRAIN_PAUSE": 3,
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{dead_collector.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": 10 * PATIENCE,  # a shutdown that waited for it would fail the test
        }
        with Server(env=settings) as gateway:
            async with (
                Client(gateway.grpc) as client,
                grpc.aio.insecure_channel(gateway.grpc) as channel,
                httpx.AsyncClient(base_url=gateway.url) as http,
            ):
                health = aiter(HealthStub(channel).Watch(HealthCheckRequest()))
                assert (await anext(health)).status == HealthCheckResponse.SERVING
                for server in (gateway, voice):
                    assert (await http.get(f"{server.url}/healthz")).status_code == 200
                voice.pause()
                stream = client.review(review_request())
                await until(stream, "character_start")

                gateway.terminate()
                assert (await anext(health)).status == HealthCheckResponse.NOT_SERVING
                assert (await http.get("/healthz")).status_code == 503
                eventually(lambda: not listens(gateway.http))
                voice.resume()
                events = await collect(stream)
            assert events[-1].review_complete.complete
            assert "character_timeout" not in kinds(events)
            assert gateway.wait() == 0


async def test_the_command_reviews_through_a_server_as_it_does_alone_and_traces_itself(repo):
    repo.commit({"README.md": "# Shop\n"})
    repo.write({"orders.py": "\n".join(line[1:] for line in DIFF.splitlines()[3:])})
    with Collector() as collector:
        alone = repo.review(env=collector.over_http | {"TRACEPARENT": TRACEPARENT})
    assert {"review", "context", "rules"} <= {span.name for _, span in collector.trace(TRACE_ID)}
    async with running_gateway() as gateway:
        served = await asyncio.to_thread(repo.review, "--server", gateway.grpc)
    assert alone["findings"]
    assert timeless(served, served["id"]) == timeless(alone, alone["id"])


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["--target", "bard"], "--target must be one of all, gateway, context"),
        (["--grpc", "8080"], "--grpc must be HOST:PORT"),
        (["--target", "voice", "--grpc", "192.0.2.1:0"], "set PRPARTY_SERVICE_TOKEN"),
    ],
)
def test_bad_usage_of_serve_gets_one_line(arguments, why):
    done = prparty("serve", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert why in done.stderr
