"""Large jobs in processes of their own.

Threads share one interpreter, so a large job in a thread would slow every other call, and use one core. A process
also ends at once when its caller gives up, and gives its memory back.
"""

import asyncio
import math
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakKeyDictionary

from prparty.runtime.deadlines import in_thread, time_left
from prparty.runtime.errors import PrPartyError

Request = TypeVar("Request")
Response = TypeVar("Response")

# A worker takes a few hundred mebibytes. More replicas are the way to more of them.
_WORKERS = 2
_SWITCH_SECONDS = 0.0005


class _Workers:
    def __init__(self) -> None:
        self.service = ""  # its name, in a server
        self.own_thread_is_busy = False
        self.slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


_workers = _Workers()


def keep_responsive(service: str) -> None:
    """A server sends every large job away. A command does one itself, since no other caller waits on it."""
    _workers.service = service
    # After each system call, the event loop waits this long for a busy thread, and a request makes dozens of them.
    sys.setswitchinterval(_SWITCH_SECONDS)


async def run_job(work: Callable[[Request], Response], request: Request, *, large: bool) -> Response:
    """Runs blocking work off the event loop. `work` is a module's own function, and needs nothing but its request."""
    if not large:
        return await in_thread(work, request)
    if _workers.service or _workers.own_thread_is_busy:
        return await run_apart(work, request)
    _workers.own_thread_is_busy = True
    try:
        return await in_thread(work, request)
    finally:
        _workers.own_thread_is_busy = False


async def run_apart(work: Callable[[Request], Response], request: Request) -> Response:
    """Always in a process: for a job that may crash, or stay in native code where nothing can interrupt it."""
    async with _workers.slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_WORKERS)):
        return await _in_process(work, request)


async def _in_process(work: Callable[[Request], Response], request: Request) -> Response:
    left = time_left()
    lifetime = 0 if left is None else math.ceil(left) + 1
    # -P keeps the current directory, which may be the repository under review, off the import path.
    command = (sys.executable, "-P", "-m", "prparty.runtime.worker", str(lifetime), _workers.service)
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        process_group=0,  # Ctrl-C is for the caller, which may want the job finished first
    )
    try:
        answer, _ = await process.communicate(pickle.dumps((work, request)))
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise PrPartyError(f"a worker process ended with status {process.returncode}")
    outcome: Response | PrPartyError = pickle.loads(answer)
    if isinstance(outcome, PrPartyError):
        raise outcome
    return outcome
