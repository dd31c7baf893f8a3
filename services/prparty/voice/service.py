"""The voice service."""

from prparty.domain.party import MEMBERS
from prparty.runtime.errors import BadInput
from prparty.v1.voice_pb2 import SpeakRequest, SpeakResponse
from prparty.voice.templates import template_line


class VoiceService:
    async def speak(self, request: SpeakRequest) -> SpeakResponse:
        if request.character_id not in MEMBERS:
            raise BadInput("character_id names none of the six characters")
        response = SpeakResponse()
        if request.use_model and request.findings:
            from prparty.voice.model_lines import model_lines  # a review with no model loads no HTTP client

            response = await model_lines(request)
        for finding in request.findings:
            if finding.id not in response.lines:
                response.lines[finding.id] = template_line(request.character_id, finding)
        return response
