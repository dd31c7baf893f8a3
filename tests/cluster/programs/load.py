"""Runs in a pod: steady reviews through the gateway's Service, with no retry. Prints the outcome of each.

Its arguments are the token, and a file whose appearance stops the load.
"""

import asyncio
import itertools
import json
import sys
import time
import uuid
from pathlib import Path

import httpx

from prparty.client import Client
from prparty.demos import NAMES, change_of, demo_named
from prparty.reports.json_form import from_json, to_json
from prparty.v1.request_pb2 import ReviewRequest

PAUSE_SECONDS = 1.5


def faulty_patch(name="average"):
    """Only the scripted model finds its fault. No two are alike, so no answer is remembered."""
    path = f"{name}_{uuid.uuid4().hex[:8]}.py"
    added = "+prices = []\n+mean = sum(prices) / len(prices)  # FAULT\n"
    return {"patch": {"diff": f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,2 @@\n{added}"}}


async def main(token, stop):
    fixtures = {name: {"change": to_json(await change_of(demo_named(name)))} for name in NAMES}
    headers = {"authorization": f"Bearer {token}", "connection": "close"}

    async with (
        Client("prparty:50051", token=token, patience=0) as client,
        httpx.AsyncClient(base_url="http://prparty:8080", headers=headers, timeout=120) as http,
    ):

        async def by_grpc(body):
            events = [event async for event in client.review(from_json(ReviewRequest(), body))]
            return to_json(events[-1].review_complete)

        async def by_http(body):
            return (await http.post("/v1/reviews", json=body)).raise_for_status().json()

        async def keep_calling(send, names):
            for name in itertools.takewhile(lambda _: not stop.exists(), itertools.cycle(names)):
                started = time.monotonic()
                try:
                    result = await send(fixtures.get(name) or {**faulty_patch(), "council": True})
                    outcome = {field: result[field] for field in ("id", "verdict", "complete", "gaps")}
                except Exception as error:
                    outcome = {"error": f"{send.__name__}: {error!r}"}
                print(json.dumps({"name": name, "seconds": time.monotonic() - started, **outcome}), flush=True)
                await asyncio.sleep(PAUSE_SECONDS)

        await asyncio.gather(
            *itertools.starmap(keep_calling, itertools.product((by_grpc, by_http), (NAMES, ["faulty"])))
        )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2])))
