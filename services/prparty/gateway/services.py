"""The gateway's view of the other services.

Each protocol mirrors a service in proto/, with its methods in snake case. A service's own class and a
gRPC stub both fit, so one orchestration serves both topologies.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from prparty.v1.classification_pb2 import ClassifyRequest, ClassifyResponse
from prparty.v1.context_pb2 import BuildPacksRequest, BuildPacksResponse, GatherRequest, GatherResponse
from prparty.v1.council_pb2 import DeliberateRequest, DeliberateResponse, MeasureRequest, MeasureResponse
from prparty.v1.scoring_pb2 import (
    ScoreEvaluationRequest,
    ScoreEvaluationResponse,
    ScoreReviewRequest,
    ScoreReviewResponse,
)
from prparty.v1.search_pb2 import RunRulesRequest, RunRulesResponse, SearchPackRequest, SearchPackResponse
from prparty.v1.validation_pb2 import (
    GroundRequest,
    GroundResponse,
    MergeRequest,
    MergeResponse,
    VerifyRequest,
    VerifyResponse,
)
from prparty.v1.voice_pb2 import SpeakRequest, SpeakResponse


class Context(Protocol):
    async def gather(self, request: GatherRequest) -> GatherResponse: ...

    async def build_packs(self, request: BuildPacksRequest) -> BuildPacksResponse: ...


class Search(Protocol):
    async def run_rules(self, request: RunRulesRequest) -> RunRulesResponse: ...

    async def search_pack(self, request: SearchPackRequest) -> SearchPackResponse: ...


class Validation(Protocol):
    async def ground(self, request: GroundRequest) -> GroundResponse: ...

    async def verify(self, request: VerifyRequest) -> VerifyResponse: ...

    async def merge(self, request: MergeRequest) -> MergeResponse: ...


class Classification(Protocol):
    async def classify(self, request: ClassifyRequest) -> ClassifyResponse: ...


class Voice(Protocol):
    async def speak(self, request: SpeakRequest) -> SpeakResponse: ...


class Scoring(Protocol):
    async def score_review(self, request: ScoreReviewRequest) -> ScoreReviewResponse: ...

    async def score_evaluation(self, request: ScoreEvaluationRequest) -> ScoreEvaluationResponse: ...


class Council(Protocol):
    async def measure(self, request: MeasureRequest) -> MeasureResponse: ...

    async def deliberate(self, request: DeliberateRequest) -> DeliberateResponse: ...


@dataclass(frozen=True)
class Services:
    context: Context
    search: Search
    validation: Validation
    classification: Classification
    voice: Voice
    scoring: Scoring
    council: Council


SERVICE_NAMES = tuple(Services.__annotations__)


def local_service(name: str) -> Any:
    """Service `voice` is `VoiceService` in `prparty.voice.service`, as it is in `voice.proto`."""
    return getattr(import_module(f"prparty.{name}.service"), f"{name.title()}Service")()


def embedded() -> Services:
    return Services(**{name: local_service(name) for name in SERVICE_NAMES})
