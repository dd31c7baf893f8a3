"""A real Prometheus and an OTLP receiver watch a release that has a model, a private authority and mutual TLS."""

import json
import math
import re
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.cluster.programs.load import faulty_patch
from tests.support.cluster import CHART, SERVICES, component_of, eventually, name_of, review_fixture, run
from tests.support.cluster_peers import received_spans, start_peers
from tests.support.programs import program

PANELS = [panel for file in sorted(CHART.glob("dashboards/*.json")) for panel in json.loads(file.read_text())["panels"]]


def issue_certificate(namespace, folder):
    new = ("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1")
    authority, authority_key, certificate, key = (folder / name for name in ("ca.crt", "ca.key", "tls.crt", "tls.key"))
    run(*new, "-subj", "/CN=authority", "-out", authority, "-keyout", authority_key, "-addext", "keyUsage=keyCertSign")
    names = f"subjectAltName=DNS:*.{namespace.name}.svc.cluster.local"
    signed = ("-CA", authority, "-CAkey", authority_key, "-addext", names, "-addext", "basicConstraints=CA:FALSE")
    run(*new, *signed, "-subj", "/CN=prparty", "-out", certificate, "-keyout", key)
    namespace.create(
        "Secret", "tls", stringData={file.name: file.read_text() for file in (authority, certificate, key)}
    )
    namespace.create("ConfigMap", "authority", data={"ca.crt": authority.read_text()})


@pytest.fixture(scope="module")
def api(namespace, tmp_path_factory):
    issue_certificate(namespace, tmp_path_factory.mktemp("tls"))
    trust = {"serviceTls": {"existingSecret": "tls"}, "extraCa": {"configMap": "authority"}}
    namespace.deploy(start_peers(namespace, "tls") | trust)
    with namespace.api() as client:
        yield client


@pytest.fixture(scope="module")
def prometheus(namespace, api, tmp_path_factory):
    """A function from a query to its samples that are numbers. Targets are labelled as the ServiceMonitor does it."""
    folder = tmp_path_factory.mktemp("prometheus")
    with ExitStack() as stack:
        targets = [
            {
                "targets": [stack.enter_context(namespace.forward(name_of(pod), 8080))],
                "labels": {"namespace": namespace.name, "pod": name_of(pod), "component": component_of(pod)},
            }
            for pod in namespace.pods()
        ]
        config = {
            "global": {"scrape_interval": "3s", "evaluation_interval": "3s"},
            "rule_files": [str(CHART / "alerts.yaml")],
            "scrape_configs": [{"job_name": "prparty", "static_configs": targets}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        log = folder / "log"
        command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        command.append("--web.listen-address=127.0.0.1:0")
        server = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=stack.enter_context(log.open("w"))))
        stack.callback(server.terminate)
        eventually(lambda: "ready to receive web requests" in log.read_text(), "Prometheus")
        address = eventually(lambda: re.search(r"127\.0\.0\.1:[1-9]\d*", log.read_text()), "its address")[0]

        def query(text):
            text = text.replace("$namespace", namespace.name).replace("$__rate_interval", "10m")
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": text}, timeout=60).raise_for_status()
            samples = [(each["metric"], float(each["value"][1])) for each in answer.json()["data"]["result"]]
            return [(labels, value) for labels, value in samples if not math.isnan(value)]

        eventually(lambda: len(query("up == 1")) == len(SERVICES), "a scrape of every service")
        yield query


def review(api, body, **options):
    return api.post("/v1/reviews", json=body, **options).raise_for_status().json()


def test_one_review_is_one_trace_through_every_service(namespace, api):
    trace, caller = uuid.uuid4().hex, "00f067aa0ba902b7"
    result = review(api, {**faulty_patch(), "council": True}, headers={"traceparent": f"00-{trace}-{caller}-01"})
    assert (result["verdict"], result["complete"], result["gaps"]) == ("changes_required", True, [])

    def whole_trace():
        spans = [span for span in received_spans(namespace) if span["trace"] == trace]
        unknown_parents = {span["parent"] for span in spans} - {span["id"] for span in spans}
        services = {span["service"] for span in spans}
        return unknown_parents == {caller} and services == {f"prparty-{name}" for name in SERVICES} and spans

    spans = eventually(whole_trace, "a connected trace with a span from every service", 60)
    logs = namespace.kubectl("logs", "-l", "app.kubernetes.io/instance=prparty", "--tail=-1")
    assert trace in logs
    assert "prices" not in logs + json.dumps(spans) + api.get("/metrics").text
    print(f"one trace of {len(spans)} spans from {len(SERVICES)} services")


def test_every_dashboard_query_returns_data(api, prometheus):
    queries = [target["expr"] for panel in PANELS for target in panel["targets"]]

    def all_have_data():
        review_fixture(api, "upload")
        review(api, {**faulty_patch("invented"), "council": True})
        api.post("/v1/reviews", json={"patch": {"diff": "not a diff"}})
        empty[:] = [query for query in queries if not prometheus(query)]
        return not empty

    empty = []
    try:
        eventually(all_have_data, "data", 90)
    finally:
        assert not empty
    print(f"{len(queries)} queries of {len(PANELS)} panels return data")


def test_a_slow_stage_tops_the_latency_panel_and_trips_its_alert(api, prometheus):
    with ThreadPoolExecutor(8) as callers:
        results = list(callers.map(lambda _: review(api, faulty_patch("slow_voice")), range(8)))
    assert {result["verdict"] for result in results} == {"changes_required"}

    # It fires a quarter of an hour later, which alerts.test.yaml covers.
    alerts = eventually(lambda: prometheus('ALERTS{alertname="PrPartyStageSlow"}'), "the alert", 60)
    assert [labels["stage"] for labels, _ in alerts] == ["voice"]
    [panel] = [panel for panel in PANELS if panel["title"].startswith("Stage latency")]
    latency = {labels["stage"]: round(value, 2) for labels, value in prometheus(panel["targets"][0]["expr"])}
    assert max(latency, key=latency.get) == "voice"
    print(f"95th percentile by stage, in seconds: {latency}")
