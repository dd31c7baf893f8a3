"""What evaluating some commits would cost, before any model is asked."""

from contextlib import suppress

from prparty.context.service import read_change
from prparty.domain.council import AGENTS, planned_rounds
from prparty.gateway.evaluation.code import diff_parts
from prparty.llm.settings import ModelSettings
from prparty.llm.usage import priced
from prparty.reports.text import counted
from prparty.runtime.errors import PrPartyError
from prparty.v1.request_pb2 import EvaluateRequest
from prparty.v1.source_pb2 import Source

# Tokens in one call.
_BESIDE_THE_DIFF = 900
_LATER_ROUND = 2800
_REPLY = 300


def estimate(requests: list[EvaluateRequest], model: ModelSettings | None) -> str:
    """Without a model, it is for one with the default window."""
    assumed = model or ModelSettings()
    calls = tokens = 0
    for request in requests:
        with suppress(PrPartyError):  # a commit that can't be read costs nothing, and fails in its turn
            parts = diff_parts(read_change(Source(local=request.local), for_model=False), assumed.pack_tokens)
            later = planned_rounds(request.depth) - 1 if parts else 0
            calls += len(AGENTS) * (len(parts) + later)
            tokens += len(AGENTS) * (sum(part.tokens + _BESIDE_THE_DIFF for part in parts) + later * _LATER_ROUND)
    usage = priced(assumed, tokens, calls * _REPLY)
    cost = f", costing about {usage.cost:.2f}" if usage.HasField("cost") else ""
    return (
        f"{counted(len(requests), 'commit')} to score. With {assumed.model or 'a model'}, that is "
        f"{counted(calls, 'call')} and about {round(tokens, -3):,} tokens in and {usage.output_tokens:,} out{cost}."
    )
