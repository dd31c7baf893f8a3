"""Deadlines and cancellation that follow a call into stubs, model requests and worker threads."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_ends_at: ContextVar[float | None] = ContextVar("ends_at", default=None)
_job: ContextVar["_Job | None"] = ContextVar("job", default=None)

_SECONDS_TO_A_CHECKPOINT = 1


def time_left() -> float | None:
    """Seconds until the current call's deadline, if it has one."""
    ends_at = _ends_at.get()
    return None if ends_at is None else max(0.0, ends_at - time.monotonic())


@contextmanager
def deadline_in(seconds: float | None) -> Iterator[None]:
    """Announces a deadline to the code within. It can shorten the one in force, never extend it."""
    limits = [limit for limit in (seconds, time_left()) if limit is not None]
    token = _ends_at.set(time.monotonic() + min(limits) if limits else None)
    try:
        yield
    finally:
        _ends_at.reset(token)


class _Job:
    """Blocking work in a thread."""

    def __init__(self) -> None:
        self.abandoned = False
        self._thread: int | None = None
        self._lock = threading.Lock()

    def run(self, work: Callable[[], Result]) -> Result:
        self._thread = threading.get_ident()
        try:
            return work()
        finally:
            with self._lock:
                self._thread = None

    def abandon(self) -> None:
        self.abandoned = True
        if self._thread:
            timer = threading.Timer(_SECONDS_TO_A_CHECKPOINT, self._interrupt)
            timer.daemon = True
            timer.start()

    def _interrupt(self) -> None:
        """Raises in the thread, wherever it is. Otherwise it would keep its processor, and a command from exiting."""
        import ctypes

        with self._lock:
            if self._thread:
                error = ctypes.py_object(asyncio.CancelledError)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread), error)


async def in_thread(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Runs blocking work off the event loop. If the caller gives up, the work ends at its next `checkpoint`."""
    job = _Job()
    token = _job.set(job)
    try:
        return await asyncio.to_thread(job.run, partial(work, *args, **kwargs))
    finally:
        job.abandon()
        _job.reset(token)


def checkpoint() -> None:
    """Long loops under `in_thread` call this, to end at a place of their own choosing."""
    job = _job.get()
    if job is not None and job.abandoned:
        raise asyncio.CancelledError
