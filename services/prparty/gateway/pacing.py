"""Keeps a burst of runs from using up their deadlines in a service's queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from prparty.v1.stage_pb2 import Stage

# Calls at once, for each stage. One replica ends them all well within a deadline, and several stay busy.
_USUAL_CALLS = 16
_LARGE_CALLS = 6


class _Lane:
    def __init__(self, width: int) -> None:
        self.slots = asyncio.Semaphore(width)
        self.answers = 0


class Pacing:
    """Calls that need a processor wait here, before their clock starts. Large ones never hold up the others."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._lanes: dict[tuple[Stage.ValueType, bool], _Lane] = {}

    @asynccontextmanager
    async def turn(self, stage: Stage.ValueType, *, large: bool) -> AsyncIterator[None]:
        lane = self._lanes.setdefault((stage, large), _Lane(_LARGE_CALLS if large else _USUAL_CALLS))
        has_slot = await self._wait(lane)
        try:
            yield
            lane.answers += 1
        finally:
            if has_slot:
                lane.slots.release()

    async def _wait(self, lane: _Lane) -> bool:
        """Waiting ends after a deadline with no answer, or a stalled service would fail its callers a few at a time."""
        seen = None
        while seen != lane.answers:
            seen = lane.answers
            with suppress(TimeoutError):
                async with asyncio.timeout(self._deadline):
                    return await lane.slots.acquire()
        return False
