"""A service's methods, as its .proto file declares them."""

import re
from importlib import import_module
from typing import Any, NamedTuple

from google.protobuf.message_factory import GetMessageClass


class Method(NamedTuple):
    service: str  # "prparty.v1.SearchService"
    name: str  # "RunRules"
    request: Any  # the message classes
    response: Any
    streams: bool

    @property
    def path(self) -> str:
        return f"{self.service}/{self.name}"

    @property
    def python_name(self) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", self.name).lower()


def methods_of(name: str) -> list[Method]:
    """Service `voice` is `VoiceService` in `voice.proto`."""
    service = import_module(f"prparty.v1.{name}_pb2").DESCRIPTOR.services_by_name[f"{name.title()}Service"]
    return [
        Method(
            service.full_name,
            method.name,
            GetMessageClass(method.input_type),
            GetMessageClass(method.output_type),
            method.server_streaming,
        )
        for method in service.methods
    ]
