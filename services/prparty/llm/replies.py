"""The form of a reply: the schema that is asked for, and the check of what comes back."""

import re
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

Reply = TypeVar("Reply", bound=BaseModel)

_PORTABLE_KEYWORDS = ("type", "enum", "description")


@cache
def portable_schema(form: type[BaseModel]) -> dict[str, Any]:
    """The subset of JSON Schema that every provider's strict mode takes. Bounds are checked here instead."""
    whole = form.model_json_schema()

    def portable(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return portable(whole["$defs"][node["$ref"].rpartition("/")[2]])
        kept = {keyword: node[keyword] for keyword in _PORTABLE_KEYWORDS if keyword in node}
        if "const" in node:
            kept["enum"] = [node["const"]]
        if "anyOf" in node:
            kept["anyOf"] = [portable(choice) for choice in node["anyOf"]]
        if "items" in node:
            kept["items"] = portable(node["items"])
        if "properties" in node:
            kept.pop("description", None)  # a class's docstring is for maintainers
            kept["properties"] = {name: portable(field) for name, field in node["properties"].items()}
            kept |= {"required": list(node["properties"]), "additionalProperties": False}
        return kept

    return portable(whole)


def parse_reply(text: str, form: type[Reply]) -> Reply:
    """Raises ValueError, in words that a model can act on and that quote nothing of the reply."""
    try:
        return form.model_validate(_without_nulls(from_json(_unwrapped(text).encode(errors="replace"))))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc'])) or 'reply'}: {each['msg']}" for each in error.errors()[:5])
        raise ValueError("; ".join(problems)) from None
    except ValueError as error:
        raise ValueError(f"reply: Invalid JSON: {error}") from None


def _without_nulls(value: object) -> object:
    """Models write null for a field that they leave out."""
    if isinstance(value, dict):
        return {name: _without_nulls(field) for name, field in value.items() if field is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _unwrapped(text: str) -> str:
    """Drops leading thoughts and a code fence. Tags further in may be quoted code, so they stay."""
    text = text.strip()
    if not text.startswith(("{", "```")):
        text = text.split("</think>", 1)[-1].strip()
    fenced = re.fullmatch(r"```(?:json)?(.*)```", text, re.DOTALL | re.IGNORECASE)
    return fenced[1] if fenced else text
