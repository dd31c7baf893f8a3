"""The parts of a SARIF 2.1.0 log that are read. The rest is ignored."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Line = Annotated[int, Field(ge=0, lt=2**31)]


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Message(Part):
    text: str = ""
    id: str = ""
    arguments: tuple[str, ...] = ()


class Properties(Part):
    tags: tuple[str, ...] = ()
    security_severity: float | str | None = Field(default=None, alias="security-severity")


class Configuration(Part):
    level: str = "warning"


class Rule(Part):
    id: str = ""
    short_description: Message = Message()
    help_uri: str | None = None
    message_strings: dict[str, Message] = Field(default_factory=dict)
    default_configuration: Configuration = Configuration()
    properties: Properties = Properties()


class Component(Part):
    name: str
    rules: tuple[Rule, ...] = ()


class Tool(Part):
    driver: Component
    extensions: tuple[Component, ...] = ()


class ArtifactLocation(Part):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class Artifact(Part):
    location: ArtifactLocation = ArtifactLocation()


class Region(Part):
    start_line: Line = 1
    end_line: Line = 0


class PhysicalLocation(Part):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region = Region()


class Location(Part):
    physical_location: PhysicalLocation = PhysicalLocation()


class Suppression(Part):
    status: str = "accepted"


class Fix(Part):
    description: Message = Message()


class Result(Part):
    rule_id: str | None = None
    rule_index: int = -1
    kind: str = "fail"
    level: str | None = None
    baseline_state: str = "new"
    message: Message
    locations: tuple[Location, ...] = ()
    suppressions: tuple[Suppression, ...] | None = None
    fixes: tuple[Fix, ...] = ()
    properties: Properties = Properties()


class Invocation(Part):
    execution_successful: bool = True


class Run(Part):
    tool: Tool
    results: tuple[Result, ...] | None = None
    invocations: tuple[Invocation, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    original_uri_base_ids: dict[str, ArtifactLocation] = Field(default_factory=dict)


class Log(Part):
    version: Literal["2.1.0"]
    runs: tuple[Run, ...]
