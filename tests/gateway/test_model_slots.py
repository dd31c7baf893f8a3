"""Model calls under load, on a clock that jumps, so that the real 30 s deadline takes no time."""

import asyncio
import selectors

import pytest

from prparty.gateway.models.roster import Models
from prparty.gateway.run import Run
from prparty.llm.failures import BUSY
from prparty.runtime.settings import Settings
from prparty.v1.search_pb2 import SearchPackRequest, SearchPackResponse
from prparty.v1.stage_pb2 import Stage
from prparty.v1.usage_pb2 import ModelFailure

DEADLINE = Settings().deadline


class JumpingClock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(0)


class JumpingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = JumpingClock()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


@pytest.fixture
def simulate(monkeypatch):
    """Runs reviews of so many calls each, and gives each one's failed calls and seconds."""
    monkeypatch.setenv("PRPARTY_MODEL", "simulated")
    monkeypatch.setenv("PRPARTY_MODEL_URL", "http://127.0.0.1:1")

    async def review(models, server, calls, stage):
        run = Run("test", None, Settings(), models, None, None, None)
        asked = [run.ask_model(stage, server, SearchPackRequest(), SearchPackResponse) for _ in range(calls)]
        failed = sum(response.HasField("failure") for response in await asyncio.gather(*asked))
        return failed, asyncio.get_running_loop().time()

    async def reviews(server, sizes, stage):
        models = Models(DEADLINE)
        return await asyncio.gather(*(review(models, server, calls, stage) for calls in sizes))

    def run(server, *sizes, stage=Stage.STAGE_SEARCH):
        with asyncio.Runner(loop_factory=JumpingLoop) as runner:
            return runner.run(reviews(server, sizes, stage))

    return run


def taking(seconds):
    return lambda request: asyncio.sleep(seconds, SearchPackResponse())


@pytest.mark.parametrize("calls", [2, 6, 40])
@pytest.mark.parametrize("seconds", [1, 4, 12, 20, 27])
@pytest.mark.parametrize("manner", ["drops abandoned calls", "finishes abandoned calls", "refuses when busy"])
def test_a_server_that_answers_one_call_at_a_time_works_with_default_settings(simulate, manner, seconds, calls):
    turn = asyncio.Lock()

    async def work(request):
        async with turn:
            return await taking(seconds)(request)

    async def server(request):
        if manner == "refuses when busy" and turn.locked():
            return await asyncio.sleep(0.6, SearchPackResponse(failure=ModelFailure(cause=BUSY)))
        return await (asyncio.shield(work(request)) if manner == "finishes abandoned calls" else work(request))

    [(failed, _)] = simulate(server, calls)
    assert failed == 0


def test_calls_run_side_by_side_and_a_wait_for_a_slot_is_not_on_the_clock(simulate):
    assert simulate(taking(20), 16) == [(0, 20)]
    assert simulate(taking(20), 64) == [(0, 80)]


def test_a_small_review_is_not_starved_by_a_huge_one(simulate):
    _, small = simulate(taking(2), 400, 1)
    assert small == (0, 4)


def test_a_server_that_hangs_costs_two_deadlines_however_much_is_waiting(simulate):
    for failed, seconds in simulate(taking(10_000), 100, 100, 100):
        assert failed == 100
        assert seconds <= 2 * DEADLINE


def test_six_slow_voices_cost_one_deadline(simulate):
    assert simulate(taking(10_000), 6, stage=Stage.STAGE_VOICE) == [(6, pytest.approx(DEADLINE))]
