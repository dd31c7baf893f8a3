"""Rides out rate limits and outages."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from prparty.runtime.errors import Busy, Unavailable

Result = TypeVar("Result")

_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0)
_LONGEST_PAUSE = 120.0  # a limit that lifts later is the caller's to wait for


async def retrying(work: Callable[[], Awaitable[Result]]) -> Result:
    """A write whose answer was lost may have happened, so `work` must look before it writes."""
    for pause in _PAUSES:
        try:
            return await work()
        except (Busy, Unavailable) as error:
            asked = error.retry_after if isinstance(error, Busy) else pause
            if asked > _LONGEST_PAUSE:
                raise
            await asyncio.sleep(asked)
    return await work()
