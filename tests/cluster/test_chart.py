"""What the chart renders, for the options that one node with no controllers cannot run."""

import json
import re
from collections import defaultdict

import pytest
import yaml

from prparty import __version__
from prparty.gateway import web
from tests.support.cluster import CHART, ROOT, SERVICES, run
from tests.support.programs import program

PRODUCTION = ("-f", CHART / "values-production.yaml")
REASONING = {"search", "validation", "council"}
EVERY_OPTION = {
    "auth": {"existingSecret": "auth", "oidc": {"issuer": "https://id.example.com", "audience": "prparty"}},
    "database": {"existingSecret": "database"},
    "models": {
        "main": {"name": "large", "url": "https://model.example.com", "existingSecret": "main"},
        "voice": {"name": "small", "url": "https://voice.example.com", "existingSecret": "voice"},
    },
    "git": {"allowedHosts": ["git.example.com"], "existingSecret": "git"},
    "webhooks": {"github": {"existingSecret": "github", "appId": 1234567}, "gitlab": {"existingSecret": "gitlab"}},
    "ingress": {"http": {"host": "review.example.com", "tlsSecret": "tls"}, "grpc": {"host": "grpc.example.com"}},
    "global": {"imageRegistry": "mirror.example.com"},
    "proxy": {"url": "http://proxy.example.com:3128"},
    "extraCa": {"configMap": "authority"},
    "settings": {"PRPARTY_TOKEN_BUDGET": 3_000_000, "PRPARTY_RETENTION_DAYS": 0},
    "networkPolicy": {"gatewayFrom": [{"podSelector": {}}], "egress": [{"ports": [{"port": 443}]}]},
    "serviceDefaults": {"nodeSelector": {"pool": "ci"}, "extraEnv": [{"name": "no_proxy", "value": "own"}]},
    "services": {"search": {"autoscaling": {"enabled": False}}},
    "monitoring": {"labels": {"release": "prometheus"}, "alerts": {"slowStageSeconds": 100}},
}


def render(values=None, *arguments, release="prparty"):
    text = run("helm", "template", release, CHART, *arguments, "-f", "-", stdin=json.dumps(values or {}))
    return [each for each in yaml.safe_load_all(text) if each]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def containers(objects):
    pods = (each["spec"]["template"]["spec"] for each in of_kind(objects, "Deployment"))
    return {container["name"]: container for pod in pods for container in pod["containers"]}


def holders(objects):
    """The services that can read each Secret's key."""
    found = defaultdict(set)
    for name, container in containers(objects).items():
        for source in (each["valueFrom"]["secretKeyRef"] for each in container["env"] if "valueFrom" in each):
            found[f"{source['name']}/{source['key']}"].add(name)
    return found


@pytest.fixture(scope="module")
def everything():
    return render(EVERY_OPTION, *PRODUCTION)


def test_it_renders_this_version_with_no_values():
    run("helm", "lint", "--strict", CHART)
    images = {name: container["image"] for name, container in containers(render()).items()}
    assert images == dict.fromkeys(SERVICES, f"prparty:{__version__}")


def test_the_api_server_accepts_every_option_and_the_longest_name(namespace):
    objects = render(EVERY_OPTION, *PRODUCTION, "--namespace", namespace.name, release="a.b" + "c" * 50)
    built_in = [each for each in objects if "coreos" not in each["apiVersion"]]
    answer = namespace.kubectl(
        "create", "--dry-run=server", "--validate=strict", "-f", "-", stdin=yaml.dump_all(built_in)
    )
    assert len(answer.splitlines()) == len(built_in)


def test_a_service_gets_only_the_secrets_that_it_needs(everything):
    at_the_gateway = (
        "auth/api-tokens database/url github/webhook-secret github/app-key gitlab/webhook-secret gitlab/token"
    )
    assert holders(everything) == {key: {"gateway"} for key in at_the_gateway.split()} | {
        "auth/service-token": set(SERVICES),
        "git/credentials": {"context"},
        "main/key": REASONING,
        "voice/key": {"voice"},
    }
    assert not of_kind(everything, "Secret")


def test_the_voice_gets_the_main_key_when_it_has_no_server_of_its_own():
    models = {"main": EVERY_OPTION["models"]["main"], "voice": {"name": "small"}}
    assert holders(render({"models": models}))["main/key"] == REASONING | {"voice"}


def test_settings_reach_the_container_as_they_were_written(everything):
    gateway = containers(everything)["gateway"]
    variables = [(each["name"], each.get("value")) for each in gateway["env"]]
    assert len(variables) == len(dict(variables))
    assert gateway["image"].startswith("mirror.example.com/prparty:")
    assert set(variables) >= {
        ("PRPARTY_TOKEN_BUDGET", "3000000"),
        ("PRPARTY_RETENTION_DAYS", "0"),
        ("PRPARTY_GITHUB_APP_ID", "1234567"),
        ("https_proxy", "http://proxy.example.com:3128"),
        ("no_proxy", "own"),
    }


def test_an_autoscaler_alone_sets_its_replicas(everything):
    scaled = {each["metadata"]["name"] for each in of_kind(everything, "HorizontalPodAutoscaler")}
    unset = {each["metadata"]["name"] for each in of_kind(everything, "Deployment") if "replicas" not in each["spec"]}
    assert scaled == unset == {"prparty-gateway", "prparty-context"}


def test_by_default_only_the_gateway_admits_strangers():
    def component(selector):
        return selector["podSelector"]["matchLabels"].get("app.kubernetes.io/component", "all")

    rules = [
        (component(policy["spec"]), [*map(component, rule.get("from", []))] or "anyone")
        for policy in of_kind(render(), "NetworkPolicy")
        for rule in policy["spec"]["ingress"]
    ]
    assert sorted(rules) == [("all", ["gateway"]), ("gateway", "anyone")]


def test_the_ingress_passes_the_page_and_the_api_but_not_the_metrics(everything):
    [ingress] = [each for each in of_kind(everything, "Ingress") if each["metadata"]["name"] == "prparty-http"]
    rules = ingress["spec"]["rules"][0]["http"]["paths"]

    def passes(path):
        return any(
            path == each["path"] if each["pathType"] == "Exact" else path.startswith(each["path"]) for each in rules
        )

    wanted = [*(route.path for route in web.router().routes), "/v1/reviews", "/webhooks/github", "/openapi.json"]
    assert [path for path in [*wanted, "/metrics"] if not passes(path)] == ["/metrics"]


@pytest.mark.parametrize(
    ("values", "arguments", "complaint"),
    [
        ({}, PRODUCTION, "set auth.existingSecret"),
        ({"auth": {"existingSecret": "auth"}}, PRODUCTION, "set database.existingSecret"),
        ({"mode": "single", "serviceDefaults": {"replicas": 2}}, (), "SQLite serves one replica"),
        ({"settings": {"PRPARTY_MODEL_KEY": "secret"}}, (), "would show a secret"),
        ({"monitoring": {"serviceMonitor": {"enabled": True}}}, (), "networkPolicy.metricsFrom"),
        ({"services": {"search": {"replica": 2}}}, (), "replica.* not allowed"),
    ],
)
def test_values_that_would_do_harm_are_refused(values, arguments, complaint):
    with pytest.raises(AssertionError, match=complaint):
        render(values, *arguments)


def test_alerts_fire():
    assert "SUCCESS" in run(program("promtool"), "test", "rules", ROOT / "tests/cluster/alerts.test.yaml")


def test_every_alert_keeps_to_its_namespace_and_has_a_runbook_entry(everything, tmp_path):
    [spec] = [each["spec"] for each in of_kind(everything, "PrometheusRule")]
    (tmp_path / "rules.yaml").write_text(yaml.dump(spec))
    run(program("promtool"), "check", "rules", tmp_path / "rules.yaml")

    rules = {rule["alert"]: rule for rule in spec["groups"][0]["rules"]}
    assert list(rules) == re.findall(r"^## (PrParty\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert rules["PrPartyStageSlow"]["expr"].endswith("> 100\n")
    for name, rule in rules.items():
        assert rule["annotations"]["runbook_url"].endswith(f"#{name.lower()}")
        assert rule["expr"].count("{") == rule["expr"].count("namespace=")
