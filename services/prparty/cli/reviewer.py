"""Chooses who does the work: this process, or a deployed gateway."""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing

from prparty.gateway.memory import AnswerMemory
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.llm.settings import voice_model
from prparty.runtime.settings import Settings, load
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.source_pb2 import Source


def review_events(request: ReviewRequest, server: str | None = None) -> AsyncGenerator[Event, None]:
    if server:
        return _through_gateway(request, server)
    return Pipeline(embedded()).review(request, run_id=os.urandom(16).hex(), memory=answer_memory())


def answer_memory() -> AnswerMemory | None:
    if voice_model() is None:  # then there is no model at all
        return None
    from prparty.gateway.file_memory import FileMemory

    return FileMemory(load(Settings).home_path / "answers")


async def _through_gateway(request: ReviewRequest, server: str) -> AsyncGenerator[Event, None]:
    from prparty.client import Client
    from prparty.context.service import read_change

    if request.HasField("local"):  # a gateway can't see this machine's files
        request.change.CopyFrom(read_change(Source(local=request.local), for_model=True))
    async with Client(server) as client, aclosing(client.review(request)) as events:
        async for event in events:
            yield event
