from prparty.runtime.deadlines import in_thread
from prparty.v1.validation_pb2 import (
    GroundRequest,
    GroundResponse,
    MergeRequest,
    MergeResponse,
    VerifyRequest,
    VerifyResponse,
)
from prparty.validation.duplicates import identify, merge_duplicates
from prparty.validation.grounding import ground


class ValidationService:
    async def ground(self, request: GroundRequest) -> GroundResponse:
        accepted, dismissed = list(request.accepted), set(request.dismissed_fingerprints)
        findings, dropped = await in_thread(ground, request.candidates, request.code, accepted, dismissed)
        return GroundResponse(findings=findings, dropped=dropped)

    async def verify(self, request: VerifyRequest) -> VerifyResponse:
        from prparty.validation.model_check import verify  # a review with no model loads no HTTP client

        return await verify(request)

    async def merge(self, request: MergeRequest) -> MergeResponse:
        accepted = list(request.accepted)
        # An unvalidated finding deals no damage, so it must not take the place of a validated one.
        sure, repeats = merge_duplicates([each for each in request.findings if each.validated], accepted)
        unsure, more = merge_duplicates([each for each in request.findings if not each.validated], accepted + sure)
        identify(sure + unsure, accepted)
        return MergeResponse(findings=sure + unsure, dropped=repeats + more)
