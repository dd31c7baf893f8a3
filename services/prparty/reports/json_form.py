"""Messages as JSON: snake_case names, zero values present, and enums as bare lower-case words."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from prparty.domain.words import words_of
from prparty.v1.event_pb2 import Event


def to_json(message: Message) -> dict[str, Any]:
    """An optional field that is unset is null; the unset members of a oneof are left out."""
    form: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        if not field.has_presence or message.HasField(field.name):
            form[field.name] = _field(field, getattr(message, field.name))
        elif field.containing_oneof is None or len(field.containing_oneof.fields) == 1:
            form[field.name] = None
    return form


def event_to_json(event: Event) -> dict[str, Any]:
    kind = event.WhichOneof("kind") or ""
    return {"event": kind, "sequence": event.sequence, "data": to_json(getattr(event, kind)) if kind else {}}


def _field(field: Any, value: Any) -> Any:
    if not field.is_repeated:
        return _value(field, value)
    if field.message_type and field.message_type.GetOptions().map_entry:
        return {key: _value(field.message_type.fields_by_name["value"], value[key]) for key in sorted(value)}
    return [_value(field, item) for item in value]


def _value(field: FieldDescriptor, value: Any) -> Any:
    if field.enum_type:
        return words_of(field.enum_type).get(value, "unspecified")
    if isinstance(value, Timestamp):
        return value.ToJsonString()
    return to_json(value) if field.message_type else value
