import asyncio
from contextlib import suppress

from prparty.gateway.pacing import Pacing
from prparty.v1.stage_pb2 import Stage


class Service:
    """Counts the calls that have reached it, and answers when let."""

    def __init__(self, deadline):
        self.pacing, self.reached, self.answering = Pacing(deadline), 0, asyncio.Event()

    async def call(self, large=False):
        async with self.pacing.turn(Stage.STAGE_RULES, large=large):
            self.reached += 1
            await self.answering.wait()

    async def burst(self, count, large=False):
        calls = asyncio.gather(*(self.call(large) for _ in range(count)))
        await asyncio.sleep(0)
        return calls


async def test_a_burst_reaches_a_service_a_few_at_a_time():
    service = Service(deadline=600)
    calls = await service.burst(500)
    assert service.reached == 16
    service.answering.set()
    await calls
    assert service.reached == 500


async def test_large_calls_hold_up_no_small_one():
    service = Service(deadline=600)
    calls = await service.burst(50, large=True), await service.burst(1)
    assert service.reached == 6 + 1
    service.answering.set()
    await asyncio.gather(*calls)


async def test_nobody_keeps_queueing_for_a_service_that_has_stalled():
    service = Service(deadline=0.01)
    calls = await service.burst(100)
    async with asyncio.timeout(60):
        while service.reached < 100:
            await asyncio.wait([calls], timeout=0.01)
    calls.cancel()
    with suppress(asyncio.CancelledError):
        await calls
