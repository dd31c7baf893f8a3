"""Shares one model server among the runs of a gateway, and finds out how many calls it can take at once."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

_SILENCES_FOR_AN_OUTAGE = 2
_CALM_DEADLINES = 10  # after so long without trouble, the server is tried with more calls again


@dataclass(frozen=True)
class Turn:
    started: float
    answers_before: int


class ModelSlots:
    """A server that answers one call at a time makes the others miss their deadlines in its queue.

    So when calls fail in a crowd, the limit falls to half of what the server got through meanwhile, and
    it climbs back as answers come quickly.
    """

    def __init__(self, ceiling: int, deadline: float) -> None:
        self._ceiling = self._limit = ceiling
        self._deadline = deadline
        self._busy = 0
        self._waiting: dict[object, deque[asyncio.Future[None]]] = {}
        self._answers = self._silences = 0
        self._pace = 0.0  # seconds for each answer, when the server was last crowded
        self._answered_at = self._crowded_at = self._troubled_at = self._backlog_ends = float("-inf")
        self.outages = 0  # how often the server has stopped answering altogether

    @asynccontextmanager
    async def turn(self, owner: object) -> AsyncIterator[Turn]:
        """Owners take turns, so a small review waits for one call of a huge one and not for all."""
        if not self._busy and self._is_calm():
            self._limit = self._ceiling
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append(granted)
        self._admit()
        try:
            await granted
            yield Turn(_now(), self._answers)
        finally:
            if not granted.cancelled():
                if self._busy > 1:
                    self._crowded_at = _now()
                self._busy -= 1
                self._admit()

    def _is_calm(self) -> bool:
        return _now() > self._troubled_at + _CALM_DEADLINES * self._deadline

    def _admit(self) -> None:
        while self._waiting and self._busy < self._limit:
            owner = next(iter(self._waiting))
            queue = self._waiting.pop(owner)
            granted = queue.popleft()
            if queue:
                self._waiting[owner] = queue
            if not granted.cancelled():
                self._busy += 1
                granted.set_result(None)

    def answered(self, turn: Turn) -> None:
        now = _now()
        self._answers += 1
        self._silences, self._answered_at = 0, now
        if now - turn.started < self._deadline / 3 and now > self._troubled_at + self._deadline:
            self._limit = min(self._ceiling, self._limit + 1)
        elif self._limit < self._ceiling and self._is_calm():
            # Slow answers may be the model's own pace, which only a trial can show.
            self._limit, self._troubled_at = min(self._ceiling, self._limit * 2), now

    def answers_during(self, turn: Turn) -> int:
        return self._answers - turn.answers_before

    async def missed(self, turn: Turn, *, timed_out: bool) -> bool:
        """The call timed out, or the server was busy. Says whether other calls may be to blame."""
        now = _now()
        answers = self.answers_during(turn)
        in_a_crowd = self._busy > 1 or self._crowded_at > (turn.started + now) / 2
        behind_backlog = turn.started < self._backlog_ends
        if in_a_crowd:
            self._limit, self._troubled_at = max(1, min(self._limit, answers // 2)), now
        if timed_out and (behind_backlog or (in_a_crowd and answers)):
            # Some servers carry on with a call that was abandoned, and later calls queue behind it.
            self._pace = (self._answered_at - turn.started) / answers if answers else self._pace
            self._backlog_ends = max(self._backlog_ends, now) + self._pace
            if behind_backlog:
                await asyncio.sleep(self._backlog_ends - now)  # in the slot, so that no call adds to it
        elif timed_out and not answers:
            self._silences = max(self._silences, 1) if in_a_crowd else self._silences + 1
        if self._silences >= _SILENCES_FOR_AN_OUTAGE:
            self._silences, self._limit = 0, self._ceiling  # fewer calls did not help
            self.outages += 1
        return in_a_crowd or behind_backlog


def _now() -> float:
    return asyncio.get_running_loop().time()
