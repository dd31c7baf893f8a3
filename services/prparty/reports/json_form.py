"""Messages as JSON: snake_case names, zero values present, and enums as bare lower-case words."""

from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from prparty.domain.words import words_of
from prparty.runtime.errors import BadInput
from prparty.v1.event_pb2 import Event

Target = TypeVar("Target", bound=Message)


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


def from_json(target: Target, form: object) -> Target:
    """Fills `target` from what `to_json` gives, or from protobuf's standard JSON. Raises BadInput, naming the field."""
    from google.protobuf.json_format import ParseDict, ParseError

    try:
        return ParseDict(_standard(target.DESCRIPTOR, form, "the request"), target)
    except ParseError as error:
        raise BadInput(str(error).partition("\n")[0][:300]) from None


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


def _standard(message: Any, form: object, place: str) -> Any:
    """Protobuf's standard JSON for the same message, which differs in its enums."""
    if message.full_name == Timestamp.DESCRIPTOR.full_name:
        return form
    if not isinstance(form, dict):
        raise BadInput(f"{place} must be a JSON object")
    standard = {}
    for name, value in form.items():
        field = (
            message.fields_by_name.get(name) or message.fields_by_camelcase_name.get(name) if name.isascii() else None
        )
        if field is None:
            raise BadInput(f"{place} has no field {name[:50]!r}; it has {', '.join(message.fields_by_name)}")
        standard[field.name] = None if value is None else _standard_field(field, value)
    return standard


def _standard_field(field: Any, value: Any) -> Any:
    if field.message_type and field.message_type.GetOptions().map_entry:
        if not isinstance(value, dict):
            raise BadInput(f"`{field.name}` must be a JSON object")
        return {key: _standard_value(field.message_type.fields_by_name["value"], item) for key, item in value.items()}
    if not field.is_repeated:
        return _standard_value(field, value)
    if not isinstance(value, list):
        raise BadInput(f"`{field.name}` must be a JSON array")
    return [_standard_value(field, item) for item in value]


def _standard_value(field: Any, value: object) -> Any:
    if field.message_type:
        return _standard(field.message_type, value, f"`{field.name}`")
    if not field.enum_type:
        return value
    words = words_of(field.enum_type)
    for number, word in words.items():
        if isinstance(value, str) and value.lower() in (word, field.enum_type.values_by_number[number].name.lower()):
            return number
    raise BadInput(f"`{field.name}` must be one of {', '.join(list(words.values())[1:])}")
