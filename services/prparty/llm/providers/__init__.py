"""Each provider's form of one exchange. A provider is a module with `async def complete(model, chat)`."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

from prparty.llm.prompts import Prompt


class Chat(NamedTuple):
    prompt: Prompt
    schema_name: str
    schema: dict[str, Any]
    follow_up: tuple[dict[str, str], ...] = ()  # messages after the prompt, to repair a reply


class Completion(NamedTuple):
    text: str
    stop: str  # "stop" for a whole reply, "length", "window", or the provider's word for anything else
    input_tokens: int  # 0 when the server does not say
    output_tokens: int
    cached_tokens: int


def endpoint(url: str, base_path: str, resource: str) -> str:
    """People give the bare host, the API's base, or the whole endpoint."""
    parts = urlsplit(url)
    base = parts.path.rstrip("/").removesuffix(resource) or base_path
    return parts._replace(path=base + resource).geturl()
