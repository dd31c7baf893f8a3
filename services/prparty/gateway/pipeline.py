"""The way in for every interface: a request goes in, and numbered events come out."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable

from prparty.gateway.models.memory import AnswerMemory
from prparty.gateway.models.roster import Models
from prparty.gateway.pacing import Pacing
from prparty.gateway.review.flow import review
from prparty.gateway.run import Run
from prparty.gateway.services import Services
from prparty.runtime.observer import observer
from prparty.runtime.settings import Settings, load
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest


class Pipeline:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._settings = load(Settings)
        self._models = Models(self._settings.deadline)
        self._pacing = Pacing(self._settings.deadline)

    def review(
        self, request: ReviewRequest, *, run_id: str, memory: AnswerMemory | None = None
    ) -> AsyncGenerator[Event, None]:
        """Input that can't be reviewed raises before the first event. Closing the stream cancels the work."""
        return self._stream("review", run_id, memory, lambda run: review(run, request))

    def evaluate(
        self, request: EvaluateRequest, *, run_id: str, memory: AnswerMemory | None = None
    ) -> AsyncGenerator[Event, None]:
        """Fails and cancels as `review` does."""
        from prparty.gateway.evaluation.flow import evaluate  # a plain review has no use for it

        return self._stream("evaluation", run_id, memory, lambda run: evaluate(run, request))

    async def dry_run(self, request: ReviewRequest) -> str:
        from prparty.gateway.review.dry_run import dry_run

        return await dry_run(self._run("", None, lambda _: None), request)

    def _run(self, run_id: str, memory: AnswerMemory | None, send: Callable[[Event], None]) -> Run:
        return Run(run_id, self._services, self._settings, self._models, self._pacing, memory, send)

    async def _stream(
        self, kind: str, run_id: str, memory: AnswerMemory | None, work: Callable[[Run], Awaitable[object]]
    ) -> AsyncGenerator[Event, None]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()

        async def produce() -> None:
            with observer().run(kind, run_id):
                await work(self._run(run_id, memory, events.put_nowait))

        # The work has a task of its own, so that a slow reader neither delays it nor eats its deadlines.
        task = asyncio.create_task(produce())
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while (event := await events.get()) is not None:
                yield event
            await task
        finally:
            task.cancel()
            await asyncio.wait([task])
