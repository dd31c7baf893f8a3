"""Anthropic's Messages API."""

from typing import Any

from prparty.llm.providers import Chat, Completion, endpoint
from prparty.llm.settings import ModelSettings
from prparty.llm.transport import post

_VERSION = "2026-10-21"
_STOPS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "window",
}


async def complete(model: ModelSettings, chat: Chat) -> Completion:
    shared = [_cached(chat.prompt.shared)] if chat.prompt.shared else []
    effort = {"effort": model.model_effort} if model.model_effort else {}
    request = {
        "model": model.model,
        "max_tokens": model.output_tokens,
        "system": [_cached(chat.prompt.system)],
        "messages": [
            {"role": "user", "content": [*shared, {"type": "text", "text": chat.prompt.user}]},
            *chat.follow_up,
        ],
        "output_config": {"format": {"type": "json_schema", "schema": chat.schema}, **effort},
    }
    headers = {"x-api-key": model.model_key, "anthropic-version": _VERSION}
    body = await post(model, endpoint(model.model_url, "/v1", "/messages"), headers, json=request)
    usage = body.get("usage") or {}
    fresh, written, cached, output = (
        int(usage.get(f"{kind}_tokens") or 0)
        for kind in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
    stop = str(body["stop_reason"])
    return Completion(text, _STOPS.get(stop, stop), fresh + written + cached, output, cached)


def _cached(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
