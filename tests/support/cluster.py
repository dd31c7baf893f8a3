"""A namespace of its own in the cluster under test, and a release of the chart in it."""

import base64
import json
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/prparty"
SERVICES = ("gateway", "context", "search", "validation", "classification", "voice", "scoring", "council")
VERDICTS = {"upload": "blocked", "user-posts": "changes_required", "format-date": "approved"}


def run(*command, stdin=None, env=None):
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}"
    return done.stdout


def eventually(look, what, seconds=180):
    """The first true value that `look` returns."""
    give_up, pause = time.monotonic() + seconds, 0.1
    while not (found := look()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(pause := min(2 * pause, 1))
    return found


def image_values(image):
    repository, _, tag = image.rpartition(":")
    return {"repository": repository, "tag": tag}


class Namespace:
    """Enforces the `restricted` Pod Security standard."""

    def __init__(self, context, image, postgresql_image):
        self.context, self.image = context, image
        self.name = f"prparty-test-{uuid.uuid4().hex[:6]}"
        self._images = {"image": image_values(image), "postgresql": {"image": image_values(postgresql_image)}}
        self._volume_folder = None

    def __enter__(self):
        self.create("Namespace", self.name, labels={"pod-security.kubernetes.io/enforce": "restricted"})
        eventually(lambda: self.get("serviceaccounts"), "the default service account")
        return self

    def __exit__(self, *_):
        # The pods go last and by hand, since their owners would give them time to drain.
        for owners in ("deployments", "replicasets,statefulsets"):
            self.kubectl("delete", owners, "--all", "--cascade=orphan")
        self.kubectl("delete", "pods", "--all", "--grace-period=1")
        self.kubectl("delete", "namespace", self.name, "--wait=false")
        if self._volume_folder:
            self.kubectl("delete", "persistentvolume", self.name, "--wait=false")
            shutil.rmtree(self._volume_folder, ignore_errors=True)

    def command(self, *arguments):
        return ["kubectl", "--context", self.context, "--namespace", self.name, *arguments]

    def kubectl(self, *arguments, stdin=None):
        return run(*self.command(*arguments), stdin=stdin)

    def helm(self, *arguments, stdin=None):
        return run("helm", "--kube-context", self.context, "--namespace", self.name, *arguments, stdin=stdin)

    def get(self, kind, *arguments):
        return json.loads(self.kubectl("get", kind, "-o", "json", *arguments))["items"]

    def create(self, kind, name, labels=None, **fields):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}, **fields}
        self.kubectl("create", "-f", "-", stdin=json.dumps(manifest))

    def deploy(self, values=None):
        """Installs or upgrades the release `prparty`, and returns what Helm prints."""
        self._offer_volume()
        everything = json.dumps(self._images | (values or {}))
        return self.helm("upgrade", "--install", "prparty", CHART, "-f", "-", "--wait", stdin=everything)

    def pods(self, *components):
        """Of the given services, or of all eight. Those that are stopping count too."""
        return self.get("pods", "-l", f"app.kubernetes.io/component in ({','.join(components or SERVICES)})")

    def settle(self, replicas):
        """Waits until there are exactly so many pods of the services, all of them ready."""

        def settled():
            pods = self.pods()
            return len(pods) == replicas and all(map(is_ready, pods)) and pods

        return eventually(settled, f"{replicas} ready pods", 300)

    def secret(self, name):
        [secret] = self.get("secrets", "--field-selector", f"metadata.name={name}")
        return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}

    @contextmanager
    def forward(self, target, port):
        """A loopback address that leads to a pod's port."""
        command = self.command("port-forward", "--address=127.0.0.1", target, f":{port}")
        with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                yield eventually(lambda: re.search(r"127\.0\.0\.1:\d+", Path(log.name).read_text()), target, 60)[0]
            finally:
                process.terminate()

    @contextmanager
    def api(self):
        """An HTTP client of the gateway, signed in."""
        with (
            self.forward("service/prparty", 8080) as address,
            api_client(address, self.secret("prparty-auth")["api-tokens"]) as client,
        ):
            yield client

    def describe(self):
        """What helps to explain a failure."""
        logs = ("logs", "-l", "app.kubernetes.io/instance=prparty", "--prefix", "--tail=25", "--ignore-errors")
        events = ("get", "events", "--field-selector=type=Warning,reason!=Unhealthy")
        for arguments in (("get", "pods"), events, logs):
            output = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=60).stdout
            yield from (line for line in output.splitlines() if '"level": "info"' not in line)

    def _offer_volume(self):
        """A cluster with no storage class is taken to be one node on this machine, and is given a folder."""
        if self._volume_folder or self.get("storageclasses"):
            return
        self._volume_folder = tempfile.mkdtemp(prefix=self.name)
        any_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        spec = {
            "capacity": {"storage": "8Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": self._volume_folder},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}},
        }
        self.create("PersistentVolume", self.name, spec=spec)


def name_of(pod):
    return pod["metadata"]["name"]


def component_of(pod):
    return pod["metadata"]["labels"]["app.kubernetes.io/component"]


def is_ready(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def api_client(address, token):
    # No connection is reused: a port-forward does not pass on that the server closed one.
    headers = {"authorization": f"Bearer {token}", "connection": "close"}
    return httpx.Client(base_url=f"http://{address}", headers=headers, timeout=120, trust_env=False)


def review_fixture(api, name):
    change = api.get(f"/demos/{name}").raise_for_status().json()
    return api.post("/v1/reviews", json={"change": change}).raise_for_status().json()
