"""Shows evaluations in the chosen format."""

import asyncio
from contextlib import ExitStack
from importlib import import_module

from prparty.cli.output import follow, write, write_event, write_json
from prparty.cli.reviewer import evaluator
from prparty.runtime.telemetry import traced_if_asked
from prparty.v1.evaluation_pb2 import Evaluation, RangeEvaluation
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import EvaluateRequest


def show_evaluation(request: EvaluateRequest, server: str | None, form: str) -> Evaluation:
    with traced_if_asked(), ExitStack() as stack:
        show = write_event if form == "jsonl" else None
        if form == "text":
            from prparty.reports.evaluation.terminal import EvaluationView

            show = stack.enter_context(EvaluationView()).show
        result = asyncio.run(follow(evaluator(server)(request), show, "evaluation")).evaluation_complete
    if form == "json":
        write_json(result)
    elif show is None:
        write(import_module(f"prparty.reports.evaluation.{form}").render(result))
    return result


def show_range(result: RangeEvaluation, form: str) -> RangeEvaluation:
    if form == "text":
        from prparty.reports.evaluation.terminal import show_table

        show_table(result)
    elif form == "json":
        write_json(result)
    elif form == "jsonl":
        for number, evaluation in enumerate(result.evaluations, 1):
            write_event(Event(sequence=number, evaluation_complete=evaluation))
    else:
        write(import_module(f"prparty.reports.evaluation.{form}").render_range(result))
    return result
