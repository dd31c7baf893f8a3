"""The classification service."""

from prparty.classification.assignment import characters_for
from prparty.classification.dialogues import dialogues_among
from prparty.v1.classification_pb2 import ClassifyRequest, ClassifyResponse


class ClassificationService:
    async def classify(self, request: ClassifyRequest) -> ClassifyResponse:
        response = ClassifyResponse(findings=request.findings)
        for finding in response.findings:
            finding.characters[:] = characters_for(finding)
        response.dialogues.extend(dialogues_among(response.findings))
        return response
