"""The two collections of the HTTP API, which have the same operations."""

from typing import NamedTuple

from google.protobuf.message import Message

from prparty.v1.evaluation_pb2 import Evaluation
from prparty.v1.gateway_pb2 import RunKind
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest
from prparty.v1.review_pb2 import ReviewResult


class Resource(NamedTuple):
    noun: str
    kind: RunKind.ValueType
    request: type[ReviewRequest] | type[EvaluateRequest]
    result: type[Message]

    @property
    def path(self) -> str:
        return f"/v1/{self.noun}s"


RESOURCES = (
    Resource("review", RunKind.RUN_KIND_REVIEW, ReviewRequest, ReviewResult),
    Resource("evaluation", RunKind.RUN_KIND_EVALUATION, EvaluateRequest, Evaluation),
)
