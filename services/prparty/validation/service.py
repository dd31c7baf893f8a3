from prparty.runtime.deadlines import in_thread
from prparty.v1.validation_pb2 import GroundRequest, GroundResponse
from prparty.validation.grounding import ground


class ValidationService:
    async def ground(self, request: GroundRequest) -> GroundResponse:
        findings, dropped = await in_thread(ground, request.candidates, request.code, list(request.accepted))
        return GroundResponse(findings=findings, dropped=dropped)
