"""Times the council. Run from the repository's root.

python -m tests.benchmarks.council range DIR [COUNT]   one range against a run for each commit, with no model
python -m tests.benchmarks.council rounds DIR REV      a warm gateway, with a model that takes 2 s for each call
"""

import json
import os
import resource
import sys
import tempfile
import time
from functools import partial

from tests.support.evaluations import talkative
from tests.support.model_server import ModelServer
from tests.support.repositories import prparty
from tests.support.servers import Server

DELAY = 2.0


def timed(work):
    """The result, the seconds on the clock, and the processor seconds of the commands that it ran."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, before = time.monotonic(), spent()
    return work(), time.monotonic() - started, spent() - before


def evaluate(repository, *arguments):
    return json.loads(prparty("evaluate", "--repo", repository, "--format", "json", *arguments).stdout)


def time_range(repository, count="200"):
    result, wall, processor = timed(lambda: evaluate(repository, "--count", count, "--first-parent"))
    commits = [each["description"]["head"] for each in result["evaluations"]]
    singles, walls, processors = timed(lambda: [evaluate(repository, commit) for commit in commits])
    assert [each["metrics"] for each in singles] == [each["metrics"] for each in result["evaluations"]]
    _, again, _ = timed(lambda: evaluate(repository, "--count", count, "--first-parent"))
    print(f"{len(commits)} commits as a range: {wall:.1f} s, {processor:.1f} s of processor; resumed: {again:.2f} s")
    print(f"one by one: {walls:.1f} s, {processors:.1f} s of processor")
    print(f"the range takes {wall / walls:.2f} of the time, and {processor / processors:.2f} of the processor")


def time_rounds(repository, revision):
    with (
        ModelServer(talkative("A remark of some length. " * 7, ""), delay=DELAY) as model,
        Server(env=model.env) as gateway,
    ):
        arguments = (repository, revision, "--server", gateway.grpc)
        evaluate(*arguments)
        for hours in (1, 2, 3):  # a new question each time, so that no answer is remembered
            result, wall, _ = timed(partial(evaluate, *arguments, "--actual-hours", hours))
            inside, calls = result["duration_ms"] / 1000, result["usage"]["calls"]
            print(f"{calls} calls: {inside / DELAY:.2f} T in the gateway, {wall / DELAY:.2f} T with the client")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["PRPARTY_HOME"] = home
        {"range": time_range, "rounds": time_rounds}[sys.argv[1]](*sys.argv[2:])
