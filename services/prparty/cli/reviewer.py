"""Chooses who does the work: this process, or a deployed gateway."""

import os
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from prparty.gateway.models.memory import AnswerMemory
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.llm.settings import voice_model
from prparty.runtime.deadlines import in_thread
from prparty.runtime.settings import Settings, load
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest
from prparty.v1.source_pb2 import Source


def review_events(request: ReviewRequest, server: str | None = None) -> AsyncGenerator[Event, None]:
    if server:
        return _through_gateway(request, server)
    from prparty.search.engine.registry import built_in_rules
    from prparty.syntax.document import keep_more_trees

    threading.Thread(target=built_in_rules, daemon=True).start()  # they load while context waits for git
    keep_more_trees()
    return Pipeline(embedded()).review(request, run_id=os.urandom(16).hex(), memory=answer_memory())


def evaluator(server: str | None = None) -> Callable[[EvaluateRequest], AsyncGenerator[Event, None]]:
    """The evaluations that it starts share the model's slots."""
    if server:
        return lambda request: _through_gateway(request, server)
    pipeline, memory = Pipeline(embedded()), answer_memory()
    return lambda request: pipeline.evaluate(request, run_id=os.urandom(16).hex(), memory=memory)


def answer_memory() -> AnswerMemory | None:
    if voice_model() is None:  # then there is no model at all
        return None
    from prparty.gateway.models.file_memory import FileMemory

    return FileMemory(load(Settings).home_path / "answers")


async def _through_gateway(request: ReviewRequest | EvaluateRequest, server: str) -> AsyncGenerator[Event, None]:
    from prparty.client import Client
    from prparty.context.service import read_change

    if request.HasField("local"):  # a gateway can't see this machine's files
        request.change.CopyFrom(await in_thread(read_change, Source(local=request.local), for_model=True))
    async with Client(server) as client:
        events = client.review(request) if isinstance(request, ReviewRequest) else client.evaluate(request)
        async with aclosing(events):
            async for event in events:
                yield event
