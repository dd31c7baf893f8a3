"""Real `prparty serve` processes, on free ports of loopback."""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack

import httpx
from prometheus_client.parser import text_string_to_metric_families

from prparty.gateway.services import SERVICE_NAMES
from tests.support.repositories import PRPARTY

PATIENCE = 120  # seconds; only a failing test waits this long


def eventually(check):
    """Polls until `check()` is true, and returns what it gave."""
    give_up = time.monotonic() + PATIENCE
    while not (result := check()):
        assert time.monotonic() < give_up, "it never came true"
        time.sleep(0.02)
    return result


class Server:
    """Starts at once, so that several start side by side. Its addresses wait until it is ready."""

    def __init__(self, target="all", env=None, grpc="127.0.0.1:0", http="127.0.0.1:0"):
        self._home = tempfile.TemporaryDirectory(prefix="prparty-")
        outside = {name: value for name, value in os.environ.items() if not name.startswith(("PRPARTY_", "OTEL_"))}
        settings = {"PRPARTY_HOME": self._home.name} | {name: str(value) for name, value in (env or {}).items()}
        self.process = subprocess.Popen(
            [PRPARTY, "serve", "--target", target, "--grpc", grpc, "--http", http],
            env=outside | settings,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stderr:
            for line in self.process.stderr:
                self.lines.append(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._home.cleanup()

    def logged(self, message):
        """Waits for a log record with this message."""

        def find():
            ended = not self._reader.is_alive()
            records = [json.loads(line) for line in self.lines if f'"message": "{message}"' in line]
            assert records or not ended, f"the server ended without logging {message!r}:\n{''.join(self.lines)}"
            return records

        return eventually(find)[0]

    @property
    def grpc(self):
        return self.logged("listening")["grpc"]

    @property
    def http(self):
        return self.logged("listening")["http"]

    @property
    def url(self):
        return f"http://{self.http}"

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics", timeout=PATIENCE, verify=False).text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def pause(self):
        """Stalls it: connections stay open, and nothing is answered."""
        self.logged("listening")
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def terminate(self):
        self.logged("listening")
        self.process.terminate()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        """Its exit status."""
        status = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return status


class Deployment(ExitStack):
    """Every service as its own process. `services` holds the inner ones by name."""

    def __init__(self, env=None):
        super().__init__()
        self._env = env or {}

    def __enter__(self):
        with ExitStack() as starting:
            self.services = {name: starting.enter_context(Server(name, self._env)) for name in SERVICE_NAMES}
            self.gateway = self.add_gateway()
            self.push(starting.pop_all())
        return self

    def add_gateway(self, env=None):
        addresses = {f"PRPARTY_{name.upper()}_ADDRESS": server.grpc for name, server in self.services.items()}
        return self.enter_context(Server("gateway", self._env | addresses | (env or {})))
