"""A pod beside the release that plays the outside world: a model, a trace collector and callers."""

import json

from tests.support.cluster import ROOT
from tests.support.provider_contracts import KEY

_FILES = (
    "support/model_server.py",
    "support/provider_contracts.py",
    "cluster/programs/peers.py",
    "cluster/programs/load.py",
)
_LABELS = {"app": "peers"}


def start_peers(namespace, tls_secret=None):
    """Returns the values that point the chart at them. With a TLS Secret, the model speaks HTTPS."""
    sources = [ROOT / "tests" / file for file in _FILES]
    namespace.create("ConfigMap", "peers", data={source.name: source.read_text() for source in sources})
    namespace.create("Secret", "model", stringData={"key": KEY})
    ports = [{"name": "model", "port": 8000}, {"name": "otlp", "port": 4317}]
    namespace.create("Service", "peers", spec={"selector": _LABELS, "ports": ports})
    container = {
        "name": "peers",
        "image": namespace.image,
        "command": ["python3", "-u", "-m", "tests.cluster.programs.peers"],
        "workingDir": "/peers",
        # With no request, pods that are starting would take all its CPU, and the model would answer late.
        "resources": {"requests": {"cpu": "200m"}},
        "readinessProbe": {"tcpSocket": {"port": 8000}, "periodSeconds": 2, "failureThreshold": 30},
        "volumeMounts": [{"name": "code", "mountPath": "/peers/tests"}, {"name": "tls", "mountPath": "/tls"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    items = [{"key": source.name, "path": file} for source, file in zip(sources, _FILES, strict=True)]
    spec = {
        "containers": [container],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [
            {"name": "code", "configMap": {"name": "peers", "items": items}},
            {"name": "tls", **({"secret": {"secretName": tls_secret}} if tls_secret else {"emptyDir": {}})},
        ],
    }
    namespace.create("Pod", "peers", _LABELS, spec=spec)
    namespace.kubectl("wait", "--for=condition=Ready", "pod/peers", "--timeout=180s")

    host = f"peers.{namespace.name}.svc.cluster.local"
    url = f"{'https' if tls_secret else 'http'}://{host}:8000/v1"
    return {
        "models": {"main": {"name": "scripted", "url": url, "existingSecret": "model"}},
        "settings": {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{host}:4317", "OTEL_BSP_SCHEDULE_DELAY": 500},
    }


def received_spans(namespace):
    lines = namespace.kubectl("logs", "peers").splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]
