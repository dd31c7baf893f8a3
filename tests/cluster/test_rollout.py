"""Two replicas of each service under steady load, through an upgrade and the loss of pods."""

import json
import statistics
from contextlib import ExitStack, contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cluster import SERVICES, VERDICTS, component_of, eventually, name_of
from tests.support.cluster_peers import start_peers

EXPECTED = VERDICTS | {"faulty": "changes_required"}
PODS = 2 * len(SERVICES)


@contextmanager
def steady_load(namespace):
    """Gives a function that returns the outcomes so far. The load runs detached, since a long `exec` can break."""

    def shell(script):
        return namespace.kubectl("exec", "peers", "--", "sh", "-c", script)

    load = f"python3 -m tests.cluster.programs.load {namespace.secret('prparty-auth')['api-tokens']} /tmp/stop"
    shell(f"touch /tmp/outcomes /tmp/status; ({load}; echo $? >/tmp/status) </dev/null >/tmp/outcomes 2>/tmp/errors &")
    yield lambda: [json.loads(line) for line in shell("cat /tmp/outcomes").split("\n")[:-1]]
    assert not shell("cat /tmp/status; touch /tmp/stop"), shell("cat /tmp/errors")
    assert eventually(lambda: shell("cat /tmp/status"), "the load to end") == "0\n", shell("cat /tmp/errors")


def await_calls_to_every_pod(namespace):
    def has_served(address):
        families = text_string_to_metric_families(httpx.get(f"http://{address}/metrics", timeout=60).text)
        samples = [sample for family in families if family.name == "prparty_requests" for sample in family.samples]
        return any(sample.labels["code"] == "OK" and sample.value for sample in samples)

    pods = namespace.settle(PODS)
    with ExitStack() as forwards:
        for name in map(name_of, pods):
            address = forwards.enter_context(namespace.forward(name, 8080))
            eventually(lambda address=address: has_served(address), f"a call to {name}")
    assert not [name_of(pod) for pod in pods if pod["status"]["containerStatuses"][0]["restartCount"]]
    return pods


def test_no_review_is_lost(namespace):
    # This cluster's DNS is quick, and a short delay is the harder case.
    values = start_peers(namespace) | {"serviceDefaults": {"replicas": 2, "stopDelaySeconds": 10}}
    # With a webhook on, the gateways also share a queue of jobs, which has to start and drain with them.
    namespace.create("Secret", "forge", stringData={"webhook-secret": "signs-each-delivery", "token": "unused"})
    values["webhooks"] = {"gitea": {"existingSecret": "forge", "url": "http://peers:8000"}}
    namespace.deploy(values)
    secrets, [database] = namespace.secret("prparty-auth"), namespace.pods("postgresql")

    with steady_load(namespace) as outcomes:
        before = await_calls_to_every_pod(namespace)
        counts = [len(outcomes())]

        values["settings"]["PRPARTY_RETENTION_DAYS"] = 30
        namespace.deploy(values)
        upgraded = await_calls_to_every_pod(namespace)
        counts.append(len(outcomes()))

        one_of_each = {component_of(pod): name_of(pod) for pod in upgraded}
        namespace.kubectl("delete", "pods", *one_of_each.values())
        await_calls_to_every_pod(namespace)
    done = outcomes()

    assert not {*map(name_of, before)} & {*map(name_of, upgraded)}
    assert 0 < counts[0] < counts[1] < len(done)
    assert not [each for each in done if (each.get("verdict"), each.get("complete")) != (EXPECTED[each["name"]], True)]
    assert namespace.secret("prparty-auth") == secrets
    assert [pod["metadata"]["uid"] for pod in namespace.pods("postgresql")] == [database["metadata"]["uid"]]
    with namespace.api() as api:
        for each in done:
            assert api.get(f"/v1/reviews/{each['id']}").json()["verdict"] == each["verdict"]
        assert api.post("/webhooks/gitea", json={}).status_code == 401

    seconds = [each["seconds"] for each in done if each["name"] in VERDICTS]
    print(f"{len(done)} reviews, none lost: {counts[1] - counts[0]} in the upgrade, {len(done) - counts[1]} after it")
    print(f"a fixture took {statistics.median(seconds):.2f} s at the median and {max(seconds):.2f} s at most")
