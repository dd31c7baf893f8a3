"""Evaluations through the embedded services, and a scripted council."""

import asyncio
import re
import tempfile

from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.v1.request_pb2 import EvaluateRequest
from prparty.v1.source_pb2 import LocalRepository
from tests.support.model_server import example_of
from tests.support.reviews import make_bare_repository

CART = """
    def total(prices, discount):
        if discount > 1:
            raise ValueError("discount")
        return sum(prices) * (1 - discount)
"""
CART_TEST = """
    import pytest
    from cart import total

    def test_total():
        assert total([2, 2], 0.5) == 2
        with pytest.raises(ValueError):
            total([], 2)
"""


def evaluation_of(before, after, services=None, **options):
    return evaluation_events(before, after, services, **options)[-1].evaluation_complete


def evaluation_events(before, after, services=None, **options):
    async def collect(request):
        return [event async for event in Pipeline(services or embedded()).evaluate(request, run_id="test")]

    with tempfile.TemporaryDirectory() as folder:
        make_bare_repository(folder, before, after)
        return asyncio.run(collect(EvaluateRequest(local=LocalRepository(path=folder, commit="head"), **options)))


def seat_of(request):
    """The agent and the round that a model's request is for."""
    return re.findall(r"^# You are (\w+)", request.text, re.M)[-1], int(
        re.findall(r"^# Round (\d): ", request.text, re.M)[-1]
    )


def council(replies=None):
    """Answers 5 to everything. `replies` holds the fields that differ, or a whole other reply, by (agent, round)."""

    def answer(request):
        if request.kind != "other":
            return example_of(request.schema)
        given = (replies or {}).get(seat_of(request), {})
        return example_of(request.schema) | given if isinstance(given, dict) else given

    return answer


def talkative(words, file, line=2):
    """A council that fills every field that it is asked for with `words`."""

    def fill(schema, name=""):
        if "properties" in schema:
            return {field: fill(each, field) for field, each in schema["properties"].items()}
        if schema.get("type") == "array":
            return [fill(schema["items"])] * {"observations": 3, "concerns": 2, "recommendations": 2}.get(name, 1)
        if name in ("file", "line"):
            return file if name == "file" else line
        return words if schema == {"type": "string"} else example_of(schema)

    return lambda request: fill(request.schema)
