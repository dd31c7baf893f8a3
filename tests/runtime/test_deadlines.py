import asyncio
import threading
import time

from prparty.runtime.deadlines import in_thread


async def test_abandoned_work_ends_even_if_it_has_no_checkpoint():
    started, interrupted = threading.Event(), threading.Event()

    def work():
        try:
            started.set()
            for _ in range(6_000):
                time.sleep(0.01)
        except asyncio.CancelledError:
            interrupted.set()

    task = asyncio.create_task(in_thread(work))
    await asyncio.to_thread(started.wait)
    task.cancel()

    assert await asyncio.to_thread(interrupted.wait, 50)
