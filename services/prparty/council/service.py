"""The council service. Every review builds it and few use it, so its methods import what they need."""

from importlib import import_module

from prparty.runtime.deadlines import in_thread
from prparty.v1.council_pb2 import DeliberateRequest, DeliberateResponse, MeasureRequest, MeasureResponse


class CouncilService:
    def warm_up(self) -> None:
        """A server loads it all before its first call."""
        for module in ("advice", "evidence", "turns"):
            import_module(f"prparty.council.{module}")

    async def measure(self, request: MeasureRequest) -> MeasureResponse:
        from prparty.council.advice import advice
        from prparty.council.evidence import measure

        evidence = await in_thread(measure, request.change, list(request.findings))
        return MeasureResponse(evidence=evidence, recommendations=advice(evidence))

    async def deliberate(self, request: DeliberateRequest) -> DeliberateResponse:
        from prparty.council.turns import take_turn

        return await take_turn(request)
