"""One review or evaluation in progress: its calls, its events, and what went wrong on the way."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from prparty.domain.secrets import mask
from prparty.domain.words import word
from prparty.gateway.models.memory import AnswerMemory
from prparty.gateway.models.roster import Models
from prparty.gateway.pacing import Pacing
from prparty.gateway.services import Services
from prparty.runtime.deadlines import deadline_in, time_left
from prparty.runtime.errors import DeadlineExceeded, PrPartyError
from prparty.runtime.observer import observer
from prparty.runtime.settings import Settings
from prparty.v1.event_pb2 import Event
from prparty.v1.stage_pb2 import Gap, Stage
from prparty.v1.usage_pb2 import Usage

Request = TypeVar("Request")
Response = TypeVar("Response")

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        run_id: str,
        services: Services,
        settings: Settings,
        models: Models,
        pacing: Pacing,
        memory: AnswerMemory | None,
        send: Callable[[Event], None],
    ) -> None:
        self.id, self.services, self.settings, self.models = run_id, services, settings, models
        self.gaps: list[Gap] = []
        self.usage = Usage()
        if models.slots:
            from prparty.gateway.models.calls import ModelCalls  # a run with no model starts sooner without it

            self.model_calls = ModelCalls(models, memory, self.call, self.usage)
            self.ask_model = self.model_calls.ask
        self._pacing = pacing
        self._send = send
        self._sequence = 0

    def emit(self, event: Event) -> None:
        self._sequence += 1
        event.sequence, event.id = self._sequence, self.id
        observer().event(event)
        self._send(event)

    async def call(
        self, stage: Stage.ValueType, method: Callable[[Request], Awaitable[Response]], request: Request
    ) -> Response:
        """One call to a service, within the deadline. Every failure is raised as a PrPartyError."""
        name = word(Stage, stage)
        with observer().call(name), deadline_in(self.settings.deadline):
            seconds = time_left()
            try:
                async with asyncio.timeout(seconds):
                    return await method(request)
            except TimeoutError:
                raise DeadlineExceeded(f"{name} did not answer within {seconds:.3g} s (PRPARTY_DEADLINE)") from None
            except PrPartyError as error:
                error.args = (mask(str(error)),)  # it may quote the change, and will reach a report
                raise
            except Exception as error:
                log.exception("%s failed", name)
                raise PrPartyError(f"{name} failed with an internal error") from error

    async def attempt(
        self,
        stage: Stage.ValueType,
        method: Callable[[Request], Awaitable[Response]],
        request: Request,
        paths: Iterable[str] = (),
        *,
        large: bool = False,
    ) -> Response | None:
        """Like `call`, but it waits its turn, and a failure is a gap, which keeps the result from being an approval."""
        try:
            async with self._pacing.turn(stage, large=large):
                return await self.call(stage, method, request)
        except PrPartyError as error:
            self.add_gap(stage, str(error), paths)
            return None

    def add_gap(self, stage: Stage.ValueType, reason: str, paths: Iterable[str] = ()) -> None:
        """One cause is told once, with all the files that it touched."""
        reason = mask(reason)
        gap = next((gap for gap in self.gaps if (gap.stage, gap.reason) == (stage, reason)), None)
        if gap is None:
            self.gaps.append(gap := Gap(stage=stage, reason=reason))
        gap.paths[:] = sorted({*gap.paths, *paths})


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.monotonic()

    @property
    def milliseconds(self) -> int:
        return round((time.monotonic() - self._started) * 1000)
