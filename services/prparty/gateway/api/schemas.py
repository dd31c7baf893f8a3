"""OpenAPI schemas for the JSON form of messages, with the comments of their .proto files as descriptions."""

import ast
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from prparty.domain.words import words_of

Schema = dict[str, Any]

_SCALARS = {
    FieldDescriptor.CPPTYPE_STRING: "string",
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
    FieldDescriptor.CPPTYPE_FLOAT: "number",
}
# A server refuses the first, and over HTTP the second is always true.
_NOT_OVER_HTTP = {
    f"prparty.v1.{request}Request.{name}" for request in ("Review", "Evaluate") for name in ("local", "detach")
}
# Only the command line makes one, and its schema would be most of what an agent reads about the tool.
_OPAQUE = "prparty.v1.Change"


class Schemas:
    """Collects the schemas of the messages that are referred to."""

    def __init__(self) -> None:
        self.by_name: dict[str, Schema] = {}
        self._open: list[str] = []

    def reference(self, message: Any) -> Schema:
        # A message that holds itself is cut short too: tools that inline references would never finish.
        if message.full_name == _OPAQUE or message.name in self._open:
            return {"type": "object", "description": f"A {message.full_name} message."}
        if message.name not in self.by_name:
            self._open.append(message.name)
            comments = _comments(message.file.name)
            properties = {
                field.name: _described(self._field(field), comments.get((message.name, field.name)))
                for field in message.fields
                if field.full_name not in _NOT_OVER_HTTP
            }
            schema = {"type": "object", "properties": properties}
            self.by_name[self._open.pop()] = _described(schema, comments.get((message.name, "")))
        return {"$ref": f"#/components/schemas/{message.name}"}

    def _field(self, field: Any) -> Schema:
        if field.message_type and field.message_type.GetOptions().map_entry:
            return {"type": "object", "additionalProperties": self._value(field.message_type.fields_by_name["value"])}
        value = self._value(field)
        if field.is_repeated:
            return {"type": "array", "items": value}
        if not field.has_presence:
            return value
        # In OpenAPI 3.0 `nullable` has no effect beside a reference, so the message is written out.
        return (self.by_name[field.message_type.name] if "$ref" in value else value) | {"nullable": True}

    def _value(self, field: Any) -> Schema:
        if field.enum_type:
            return {"type": "string", "enum": list(words_of(field.enum_type).values())}
        if field.message_type is None:
            return {"type": _SCALARS.get(field.cpp_type, "integer")}
        if field.message_type.full_name == "google.protobuf.Timestamp":
            return {"type": "string", "format": "date-time"}
        return self.reference(field.message_type)


def _described(schema: Schema, description: str | None) -> Schema:
    return schema | {"description": description} if description and "$ref" not in schema else schema


@cache
def _comments(proto_file: str) -> dict[tuple[str, str], str]:
    """By message and field. Descriptors drop comments, but the generated type stubs keep them as docstrings."""
    stub = files("prparty").joinpath(proto_file.removeprefix("prparty/").replace(".proto", "_pb2.pyi"))
    found: dict[tuple[str, str], str | None] = {}
    for message in ast.parse(stub.read_text("utf-8")).body:
        if not isinstance(message, ast.ClassDef):
            continue
        found[message.name, ""] = ast.get_docstring(message)
        for previous, node in pairwise(message.body):
            match previous, node:
                case _, ast.FunctionDef(name=name) as getter:
                    found[message.name, name] = ast.get_docstring(getter)
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[message.name, name] = text
    return {place: " ".join(text.split()) for place, text in found.items() if text}
