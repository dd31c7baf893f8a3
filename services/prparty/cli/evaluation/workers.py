"""Who evaluates a range's commits: processes when the work is computing, and tasks when it is waiting."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache

from prparty.cli.output import follow
from prparty.cli.reviewer import evaluator
from prparty.domain.council import AGENTS
from prparty.llm.settings import ModelSettings
from prparty.v1.evaluation_pb2 import Evaluation
from prparty.v1.request_pb2 import EvaluateRequest

Worker = Callable[[EvaluateRequest], Awaitable[Evaluation]]

_AT_ONCE_THROUGH_A_GATEWAY = 4
_MOST_PROCESSES = 8
_COMMITS_PER_PROCESS = 8  # fewer do not repay a process's start


@contextmanager
def workers(server: str | None, model: ModelSettings | None, commits: int) -> Iterator[list[Worker]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes = min(cores, _MOST_PROCESSES, commits // _COMMITS_PER_PROCESS)
    if server or model or processes < 2:
        at_once = model.model_concurrency // len(AGENTS) + 1 if model else _AT_ONCE_THROUGH_A_GATEWAY if server else 1
        yield [_in_this_process(server)] * at_once
        return
    with ProcessPoolExecutor(processes, initializer=_follow_parent) as pool:

        async def in_pool(request: EvaluateRequest) -> Evaluation:
            return Evaluation.FromString(await asyncio.wrap_future(pool.submit(_work, request.SerializeToString())))

        yield [in_pool] * (processes + 1)  # one more keeps the queue from running dry


def _in_this_process(server: str | None) -> Worker:
    events = evaluator(server)

    async def evaluate(request: EvaluateRequest) -> Evaluation:
        return (await follow(events(request), None, "evaluation")).evaluation_complete

    return evaluate


@cache
def _own_worker() -> tuple[asyncio.AbstractEventLoop, Worker]:
    return asyncio.new_event_loop(), _in_this_process(None)


def _work(request: bytes) -> bytes:
    loop, worker = _own_worker()
    return loop.run_until_complete(worker(EvaluateRequest.FromString(request))).SerializeToString()


def _follow_parent() -> None:
    """The parent handles Ctrl-C. If it is killed outright, its workers would otherwise wait for ever."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
