"""Deadlines and cancellation that follow a call into stubs, model requests and worker threads."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_ends_at: ContextVar[float | None] = ContextVar("ends_at", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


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


async def in_thread(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Runs blocking work off the event loop. If the caller gives up, the work ends at its next `checkpoint`."""
    abandoned = threading.Event()
    token = _abandoned.set(abandoned)
    try:
        return await asyncio.to_thread(work, *args, **kwargs)
    finally:
        abandoned.set()
        _abandoned.reset(token)


def checkpoint() -> None:
    """Long loops under `in_thread` call this, because a thread cannot be stopped from outside."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise asyncio.CancelledError
