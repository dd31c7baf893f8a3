"""Counts and prices what models use."""

from prparty.llm.settings import ModelSettings
from prparty.v1.usage_pb2 import Usage


def add_usage(total: Usage, part: Usage) -> None:
    total.calls += part.calls
    total.input_tokens += part.input_tokens
    total.output_tokens += part.output_tokens
    total.cached_input_tokens += part.cached_input_tokens
    total.remembered_answers += part.remembered_answers
    if part.HasField("cost"):
        total.cost += part.cost
    for stage, spent in part.stages.items():
        add_usage(total.stages[stage], spent)


def priced(model: ModelSettings, input_tokens: int, output_tokens: int = 0, cached_tokens: int = 0) -> Usage:
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cached_input_tokens=cached_tokens)
    if model.model_input_price is not None or model.model_output_price is not None:
        input_price = model.model_input_price or 0
        cached_price = input_price if model.model_cached_price is None else model.model_cached_price
        reading = (input_tokens - cached_tokens) * input_price + cached_tokens * cached_price
        usage.cost = (reading + output_tokens * (model.model_output_price or 0)) / 1e6
    return usage
