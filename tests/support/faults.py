"""What the tests in tests/faults share."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.gateways import frames
from tests.support.model_server import reviewer
from tests.support.servers import PATIENCE, eventually

DEADLINE = 3
http = httpx.Client(timeout=PATIENCE, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))


class HeldModel:
    """Makes a small remark on each line that says FAULT, so that every service has work and the change passes."""

    def __init__(self):
        self._free = threading.Event()
        self._free.set()

    def __call__(self, request):
        self._free.wait(PATIENCE)
        reply = reviewer(request)
        for finding in reply["findings"] if request.kind == "search" else []:
            finding["severity"] = "low"
        return reply

    @contextmanager
    def held(self):
        self._free.clear()
        try:
            yield
        finally:
            self._free.set()


def new_change(*more_lines):
    """A request that no remembered answer fits."""
    lines = [f"limit = {uuid.uuid4().int}  # FAULT", *more_lines]
    header = f"--- /dev/null\n+++ b/limits.py\n@@ -0,0 +1,{len(lines)} @@\n"
    return {"patch": {"diff": header + "".join(f"+{line}\n" for line in lines)}}


def submit(gateway, kind="reviews", body=None, **headers):
    return http.post(f"{gateway.url}/v1/{kind}", json=body or new_change(), headers=headers)


def start(gateway):
    """The id of a review that runs on."""
    return submit(gateway, prefer="respond-async").json()["id"]


def stored(gateway, run_id, kind="reviews"):
    """The result, once there is one."""
    ask = lambda: http.get(f"{gateway.url}/v1/{kind}/{run_id}")  # noqa: E731
    return eventually(lambda: (answer := ask()).status_code == 200 and answer.json())


def stored_events(gateway, run_id):
    return frames(http.get(f"{gateway.url}/v1/reviews/{run_id}/events").text)


def assert_recovers(gateway):
    eventually(lambda: submit(gateway).json().get("verdict") == "approved")


@contextmanager
def in_background(function, *args, **options):
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit(function, *args, **options)


def peak_mib(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10
