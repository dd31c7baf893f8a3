"""Shows evaluations in the chosen format."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack, aclosing
from importlib import import_module

from prparty.cli.output import write
from prparty.cli.reviewer import evaluator
from prparty.reports.json_form import event_to_json, to_json
from prparty.runtime.errors import Unavailable
from prparty.v1.evaluation_pb2 import Evaluation, RangeEvaluation
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import EvaluateRequest


def show_evaluation(request: EvaluateRequest, server: str | None, form: str) -> Evaluation:
    with ExitStack() as stack:
        show = _write_event if form == "jsonl" else None
        if form == "text":
            from prparty.reports.evaluation.terminal import EvaluationView

            show = stack.enter_context(EvaluationView()).show
        result = asyncio.run(follow(evaluator(server)(request), show))
    if form == "json":
        write(json.dumps(to_json(result), indent=2))
    elif show is None:
        write(import_module(f"prparty.reports.evaluation.{form}").render(result))
    return result


def show_range(result: RangeEvaluation, form: str) -> RangeEvaluation:
    if form == "text":
        from prparty.reports.evaluation.terminal import show_table

        show_table(result)
    elif form == "json":
        write(json.dumps(to_json(result), indent=2))
    elif form == "jsonl":
        for number, evaluation in enumerate(result.evaluations, 1):
            _write_event(Event(sequence=number, evaluation_complete=evaluation))
    else:
        write(import_module(f"prparty.reports.evaluation.{form}").render_range(result))
    return result


async def follow(events: AsyncGenerator[Event, None], show: Callable[[Event], None] | None = None) -> Evaluation:
    last = Event()
    async with aclosing(events):
        async for last in events:
            if show:
                show(last)
    if not last.HasField("evaluation_complete"):
        raise Unavailable("the evaluation ended without a result")
    return last.evaluation_complete


def _write_event(event: Event) -> None:
    write(json.dumps(event_to_json(event)))
