"""A run's calls to model-backed services: remembered, budgeted, queued for a slot, and counted."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Any, Protocol, TypeVar

from google.protobuf.message import DecodeError, Message

from prparty.domain.secrets import mask
from prparty.domain.words import word
from prparty.gateway.models.memory import AnswerMemory
from prparty.gateway.models.roster import Models
from prparty.llm.failures import BAD_ANSWER, BUDGET, BUSY, TIMEOUT, UNUSABLE, timed_out
from prparty.llm.prompts import prompt_version
from prparty.llm.settings import ModelSettings
from prparty.llm.tokens import estimate_request
from prparty.llm.usage import add_usage
from prparty.runtime.errors import DeadlineExceeded, PrPartyError
from prparty.runtime.observer import observer
from prparty.v1.stage_pb2 import Stage
from prparty.v1.usage_pb2 import ModelFailure, Usage

_ATTEMPTS_IN_A_CROWD = 4
_MEMORY_SECONDS = 3  # a slower memory counts as an empty one

log = logging.getLogger(__name__)


class ModelResponse(Protocol):
    """A response message with these two fields."""

    @property
    def usage(self) -> Usage: ...
    @property
    def failure(self) -> ModelFailure: ...
    def ParseFromString(self, serialized: bytes, /) -> int: ...  # noqa: N802
    def SerializeToString(self) -> bytes: ...  # noqa: N802


Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=ModelResponse)
Call = Callable[[Stage.ValueType, Callable[[Any], Awaitable[Any]], Any], Awaitable[Any]]


class ModelCalls:
    def __init__(self, models: Models, memory: AnswerMemory | None, call: Call, usage: Usage) -> None:
        self._usage = usage
        self._models, self._memory, self._call = models, memory, call
        self._reserved = 0  # tokens, for the calls in flight
        self._outages = {url: slots.outages for url, slots in models.slots.items()}
        self._unusable: dict[ModelSettings, ModelFailure] = {}

    async def ask(
        self,
        stage: Stage.ValueType,
        method: Callable[[Request], Awaitable[Response]],
        request: Request,
        form: type[Response],
        identity: bytes | None = None,
    ) -> Response:
        """Never raises: a response that has a `failure` says what went wrong, and is not remembered.

        An answer is remembered by the whole request, unless `identity` stands for all that matters in it.
        """
        identity = request.DESCRIPTOR.name.encode() + (identity or request.SerializeToString(deterministic=True))
        if (remembered := await self.recall(stage, identity)) is not None:
            response = form()
            try:
                response.ParseFromString(remembered)
                response.usage.Clear()
                return response
            except DecodeError:
                log.warning("a remembered answer is damaged, so the model is asked again")
        response = await self.ask_afresh(stage, method, request, form)
        if not response.failure.cause:
            await self.remember(stage, identity, response.SerializeToString())
        return response

    async def ask_afresh(
        self,
        stage: Stage.ValueType,
        method: Callable[[Request], Awaitable[Response]],
        request: Request,
        form: type[Response],
    ) -> Response:
        model = self._models.for_stage(stage)
        slots = self._models.slots[model.model_url]
        expected = estimate_request(request)
        for _ in range(_ATTEMPTS_IN_A_CROWD):
            async with slots.turn(self) as turn:
                if refusal := self._reason_not_to_ask(model, expected):
                    return _failed(form, refusal)
                response = await self._spend(stage, method, request, form, expected)
                cause = response.failure.cause
                if cause == UNUSABLE:
                    self._unusable[model] = response.failure
                elif not cause:
                    slots.answered(turn)
                if cause not in (TIMEOUT, BUSY) or not await slots.missed(turn, timed_out=cause == TIMEOUT):
                    break
                if stage == Stage.STAGE_VOICE and not slots.answers_during(turn):
                    break  # wording is not worth a second deadline, unless the call merely stood in a queue
        return response

    def _reason_not_to_ask(self, model: ModelSettings, expected: int) -> ModelFailure | None:
        if self._models.slots[model.model_url].outages > self._outages[model.model_url]:
            return ModelFailure(cause=TIMEOUT, reason=str(timed_out(model)))
        budget = self._models.token_budget
        if self._usage.input_tokens + self._usage.output_tokens + self._reserved + expected > budget:
            reason = f"the budget of {budget:,} tokens does not cover this; raise PRPARTY_TOKEN_BUDGET"
            return ModelFailure(cause=BUDGET, reason=reason)
        return self._unusable.get(model)

    async def _spend(
        self,
        stage: Stage.ValueType,
        method: Callable[[Request], Awaitable[Response]],
        request: Request,
        form: type[Response],
        expected: int,
    ) -> Response:
        self._reserved += expected
        try:
            response: Response = await self._call(stage, method, request)
        except PrPartyError as error:
            cause = TIMEOUT if isinstance(error, DeadlineExceeded) else BAD_ANSWER
            return _failed(form, ModelFailure(cause=cause, reason=str(error)))
        finally:
            self._reserved -= expected
        self._count(stage, response.usage)
        if response.failure.cause:
            response.failure.reason = mask(response.failure.reason)
        return response

    def _count(self, stage: Stage.ValueType, usage: Usage) -> None:
        add_usage(self._usage, usage)
        add_usage(self._usage.stages[word(Stage, stage)], usage)

    async def recall(self, stage: Stage.ValueType, identity: bytes) -> bytes | None:
        if self._memory is None:
            return None
        answer = await _best_effort(self._memory.recall(self._key(stage, identity)))
        observer().remembered(word(Stage, stage), hit=bool(answer))
        if answer:
            self._count(stage, Usage(remembered_answers=1))
        return answer or None  # an empty file is a lost answer, never one with no findings

    async def remember(self, stage: Stage.ValueType, identity: bytes, answer: bytes) -> None:
        if self._memory is not None:
            await _best_effort(self._memory.remember(self._key(stage, identity), answer))

    def _key(self, stage: Stage.ValueType, identity: bytes) -> str:
        model = self._models.for_stage(stage)
        asked = (stage, model.model_provider, model.model_url, model.model, model.model_effort, prompt_version())
        return sha256(repr(asked).encode() + identity).hexdigest()


def _failed(form: type[Response], failure: ModelFailure) -> Response:
    response = form()
    response.failure.CopyFrom(failure)
    return response


async def _best_effort(work: Awaitable[bytes | None]) -> bytes | None:
    """Memory only saves money, so a full disk or a lost database must not end a review."""
    try:
        async with asyncio.timeout(_MEMORY_SECONDS):
            return await work
    except Exception as error:
        log.warning("remembered answers are out of reach (%s)", type(error).__name__)
        return None
