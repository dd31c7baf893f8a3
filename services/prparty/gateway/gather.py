"""The first step of every run: asking the context service for the change."""

from prparty.domain.secrets import mask
from prparty.gateway.run import Run
from prparty.runtime.errors import BadInput, PastLimit, PermissionDenied, PrPartyError
from prparty.v1.context_pb2 import GatherRequest, GatherResponse
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest
from prparty.v1.source_pb2 import Source
from prparty.v1.stage_pb2 import Gap, Stage


async def gather(run: Run, request: ReviewRequest | EvaluateRequest, *, pack_tokens: int) -> GatherResponse:
    """The caller's own mistakes are raised. Any other failure is a gap, and gives an empty change."""
    kind = request.WhichOneof("source")
    if kind is None:
        raise BadInput("the request has no source: give a patch, a repository or a change")
    asked = GatherRequest(source=Source(**{kind: getattr(request, kind)}), pack_tokens=pack_tokens)
    try:
        response = await run.call(Stage.STAGE_CONTEXT, run.services.context.gather, asked)
    except (BadInput, PastLimit, PermissionDenied):
        raise
    except PrPartyError as error:
        run.gaps.append(Gap(stage=Stage.STAGE_CONTEXT, reason=str(error)))
        return GatherResponse()
    description = response.change.description
    description.title, description.message = mask(description.title), mask(description.message)
    return response
