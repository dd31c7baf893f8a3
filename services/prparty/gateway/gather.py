"""The first step of every run: asking the context service for the change."""

from prparty.domain.changes import is_large
from prparty.domain.secrets import mask
from prparty.gateway.run import Run
from prparty.runtime.errors import BadInput, PastLimit, PermissionDenied, PrPartyError
from prparty.v1.change_pb2 import Change
from prparty.v1.context_pb2 import BuildPacksRequest, GatherRequest
from prparty.v1.pack_pb2 import Pack
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest
from prparty.v1.source_pb2 import Source
from prparty.v1.stage_pb2 import Gap, Stage


async def gather(run: Run, request: ReviewRequest | EvaluateRequest, *, for_model: bool) -> Change:
    """The caller's own mistakes are raised. Any other failure is a gap, and gives an empty change."""
    kind = request.WhichOneof("source")
    if kind is None:
        raise BadInput("the request has no source: give a patch, a repository or a change")
    asked = GatherRequest(source=Source(**{kind: getattr(request, kind)}), for_model=for_model)
    try:
        response = await run.call(Stage.STAGE_CONTEXT, run.services.context.gather, asked)
    except (BadInput, PastLimit, PermissionDenied):
        raise
    except PrPartyError as error:
        run.gaps.append(Gap(stage=Stage.STAGE_CONTEXT, reason=str(error)))
        return Change()
    description = response.change.description
    description.title, description.message = mask(description.title), mask(description.message)
    return response.change


async def packs_of(run: Run, change: Change, pack_tokens: int) -> list[Pack]:
    """A failure is a gap, and gives no packs."""
    if not change.files:
        return []
    request = BuildPacksRequest(change=change, pack_tokens=pack_tokens)
    response = await run.attempt(Stage.STAGE_CONTEXT, run.services.context.build_packs, request, large=is_large(change))
    return list(response.packs) if response else []
