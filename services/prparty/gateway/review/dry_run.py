"""What a review would send to a model to search, with nothing sent."""

from prparty.gateway.gather import gather, packs_of
from prparty.gateway.review.model_pass import focuses
from prparty.gateway.run import Run
from prparty.llm.pack_text import changed_paths
from prparty.llm.settings import ModelSettings
from prparty.llm.tokens import estimate_tokens
from prparty.llm.usage import priced
from prparty.reports.text import counted
from prparty.runtime.errors import Unavailable
from prparty.search.model_prompt import search_prompt
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.search_pb2 import SearchPackRequest


async def dry_run(run: Run, request: ReviewRequest) -> str:
    """With no model set, it shows what one with the default window would get."""
    model = run.models.main or ModelSettings()
    packs = await packs_of(run, await gather(run, request, for_model=True), model.pack_tokens)
    if run.gaps:
        raise Unavailable(run.gaps[0].reason)
    searches = [SearchPackRequest(pack=pack, focus=focus) for pack in packs for focus in focuses(request.depth)]
    sections, total = [], 0
    for number, search in enumerate(searches, 1):
        text = search_prompt(search).text
        total += (tokens := estimate_tokens(text))
        files = counted(len(changed_paths(search.pack)), "changed file")
        sections.append(f"##### Request {number} of {len(searches)}: {files}, about {tokens:,} tokens\n\n{text}")
    usage = priced(model, total)
    cost = f", costing about {usage.cost:.4f}" if usage.HasField("cost") else ""
    receiver = f"{model.model} at {model.address}" if model.model else "a model, if one were set"
    summary = (
        f"Nothing was sent. The search would send {counted(len(searches), 'request')} of about {total:,} tokens "
        f"in all to {receiver}{cost}, less any that are remembered. "
        "A pack with findings is sent once more, to validate them."
    )
    return "\n\n".join([*sections, summary])
