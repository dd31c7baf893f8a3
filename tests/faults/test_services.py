"""Eight processes, PostgreSQL and a model, with one of them killed or stalled in mid-review."""

from concurrent.futures import wait
from contextlib import ExitStack

import psycopg
import pytest

from prparty.gateway.services import SERVICE_NAMES
from tests.support.faults import assert_recovers, http, in_background, new_change, start, stored, stored_events, submit
from tests.support.servers import Server, eventually

SECRET = "ghp_" + "x7Kq2Lm9" * 5


def test_a_review_and_an_evaluation_pass_through_every_process_and_leak_no_secret(deployment, model, settings):
    gateway = deployment.gateway
    assert_recovers(gateway)
    body = new_change(f'TOKEN = "{SECRET}"  # FAULT')

    review = submit(gateway, body=body | {"include_diff": True, "verbose": True, "council": True}).json()
    evaluation = submit(gateway, "evaluations", body).json()
    refusal = submit(gateway, body={"patch": {"diff": f"diff --git a/{SECRET} b/{SECRET}\n"}})

    assert review["complete"]
    assert {finding["source"] for finding in review["findings"]} == {"rule", "model"}
    assert evaluation["complete"]
    assert evaluation["rounds"]
    assert (stored(gateway, review["id"]), stored(gateway, evaluation["id"], "evaluations")) == (review, evaluation)
    assert refusal.status_code == 400
    with psycopg.connect(settings["PRPARTY_DATABASE_URL"]) as connection:
        rows = [connection.execute(f"SELECT * FROM {table}").fetchall() for table in ("runs", "events", "answers")]
    logs = [server.lines for server in (gateway, *deployment.services.values())]
    for place in (review, evaluation, refusal.text, rows, logs, model.requests):
        assert SECRET[4:] not in repr(place)
    assert "[masked]" in repr(rows)
    assert "[masked]" in repr(model.requests)


@pytest.mark.parametrize("fault", ["stalled", "killed"])
@pytest.mark.parametrize("name", SERVICE_NAMES)
def test_a_broken_service_never_approves_and_is_used_again_once_it_is_back(deployment, settings, name, fault):
    gateway, service = deployment.gateway, deployment.services[name]
    kind = "evaluations" if name == "council" else "reviews"
    assert_recovers(gateway)
    service.pause()
    try:
        with in_background(submit, gateway, kind) as answer:
            if fault == "killed":
                wait([answer], timeout=0.5)  # by then the review waits for it
                service.kill()
            result = answer.result().json()
    finally:
        service.resume()
        if fault == "killed":
            deployment.services[name] = deployment.enter_context(Server(name, settings, grpc=service.grpc))

    if name == "voice":  # only the wording is lost
        assert (result["verdict"], len(result["findings"])) == ("approved", 1)
        assert any(character["timed_out"] for character in result["characters"])
    else:
        assert (result["complete"], result.get("verdict", "incomplete")) == (False, "incomplete")
        assert any(gap["reason"] for gap in result["gaps"])
    assert stored(gateway, result["id"], kind) == result
    eventually(lambda: submit(gateway, kind).json()["complete"])


@pytest.mark.parametrize("fault", ["stalled", "killed"])
def test_a_long_outage_of_the_database_loses_no_stored_review(deployment, database, model, fault):
    gateway = deployment.gateway
    earlier = submit(gateway).json()
    with ExitStack() as outage:
        with model.answer.held():
            running = start(gateway)
            outage.enter_context(getattr(database, fault)())
        refusal = submit(gateway)
        assert http.get(f"{gateway.url}/healthz").status_code == 200

    assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
    assert stored(gateway, earlier["id"]) == earlier
    assert_whole(stored_events(gateway, running))
    eventually(lambda: "running" not in {run["state"] for run in http.get(f"{gateway.url}/v1/reviews").json()["runs"]})
    assert_recovers(gateway)


@pytest.mark.parametrize("fault", ["stalled", "killed"])
def test_the_review_of_a_broken_gateway_ends_once(deployment, model, fault):
    broken = deployment.add_gateway()
    with model.answer.held():
        running = start(broken)
        broken.pause() if fault == "stalled" else broken.kill()
    result = stored(deployment.gateway, running)
    if fault == "stalled":
        broken.resume()
        assert_recovers(broken)
        assert stored_events(broken, running) == stored_events(deployment.gateway, running)
        broken.kill()

    assert result["verdict"] == "incomplete"
    assert_whole(stored_events(deployment.gateway, running))
    assert stored(deployment.gateway, running) == result


def assert_whole(events):
    assert [number for number, _, _ in events] == list(range(1, len(events) + 1))
    assert [name for _, name, _ in events].index("review_complete") == len(events) - 1
