import subprocess
import sys

import pytest
from prometheus_client import REGISTRY

from prparty.gateway.services import SERVICE_NAMES
from prparty.runtime.observer import install, observer
from prparty.runtime.telemetry.recorder import Recorder
from tests.support.gateways import BODY, DIFF
from tests.support.model_server import ModelServer


@pytest.fixture
def recorder():
    previous = observer()
    install(Recorder())
    yield
    install(previous)


def total(name, **labels):
    samples = [sample for family in REGISTRY.collect() for sample in family.samples if sample.name == f"prparty_{name}"]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


async def test_model_use_and_remembered_answers_are_counted(serve, recorder, monkeypatch):
    def figures():
        return [
            total("model_request_duration_seconds_count", model="scripted", code="OK"),
            total("model_tokens_total", model="scripted", type="input"),
            total("cache_lookups_total", result="hit"),
        ]

    with ModelServer() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        http, before = (await serve()).http, figures()
        body = {"patch": {"diff": DIFF.replace("request):", "request):  # FAULT")}}
        usages = [(await http.post("/v1/reviews", json=body)).json()["usage"] for _ in range(2)]
    reported = [sum(usage[name] for usage in usages) for name in ("calls", "input_tokens", "remembered_answers")]
    assert [now - then for now, then in zip(figures(), before, strict=True)] == reported
    assert all(reported)


async def test_a_caller_cannot_add_a_label(serve):
    http = (await serve()).http
    await http.post("/v1/reviews", json=BODY | {"request_id": "marker"})
    for path in ("/v1/reviews/marker", "/v1/reviews/marker/events", "/marker"):
        await http.get(path)
    exposed = (await http.get("/metrics")).text
    assert 'code="NOT_FOUND",method="GET /v1/reviews/{id}"' in exposed
    assert "marker" not in exposed


def test_inner_services_load_no_web_framework_and_no_database_library():
    imports = ", ".join(["sys", "prparty.serving.inner", *(f"prparty.{name}.service" for name in SERVICE_NAMES)])
    done = subprocess.run(
        [sys.executable, "-c", f"import {imports}; print(*sys.modules)"], capture_output=True, check=True
    )
    assert not {b"fastapi", b"uvicorn", b"sqlalchemy"} & set(done.stdout.split())
