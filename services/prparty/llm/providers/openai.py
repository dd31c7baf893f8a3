"""OpenAI's chat completions, which Azure, Gemini, vLLM, Ollama and llama.cpp also speak."""

import re
from collections import defaultdict
from typing import Any

from prparty.llm.failures import Rejected
from prparty.llm.providers import Chat, Completion, endpoint
from prparty.llm.settings import ModelSettings
from prparty.llm.transport import post

_REASONING_MODEL = r"o\d|gpt-([5-9]|\d\d(?!-turbo))"
_WHOLE = (None, "", "stop", "eos", "eos_token", "end_turn")  # compatible servers differ
_DISPENSABLE = ("max_tokens", "temperature", "reasoning_effort", "store", "response_format")

# A name tells little about what stands behind a gateway, so each server's refusals are learned.
_refused: defaultdict[tuple[str, str], set[str]] = defaultdict(set)


async def complete(model: ModelSettings, chat: Chat) -> Completion:
    azure = model.model_provider == "azure" or model.host.endswith(".azure.com")
    url = endpoint(model.model_url, "/openai/v1" if azure else "/v1", "/chat/completions")
    credential = {"api-key": model.model_key} if azure else {"authorization": f"Bearer {model.model_key}"}
    refused = _refused[model.model_url, model.model]
    while True:
        body = {"model": model.model, **chat_fields(chat), **_tuning(model, azure=azure)}
        if "max_tokens" in refused:
            body["max_completion_tokens"] = model.output_tokens
        body = {name: value for name, value in body.items() if name not in refused}
        try:
            return read_completion(await post(model, url, credential if model.model_key else {}, json=body))
        except Rejected as rejection:
            named = {name for name in _DISPENSABLE if name in body and re.search(rf"\b{name}\b", rejection.complaint)}
            if "max_completion_tokens" not in rejection.complaint:
                named.discard("max_tokens")  # its value is at fault, and the other name might be ignored
            if not named:
                raise
            refused |= named


def _tuning(model: ModelSettings, *, azure: bool) -> dict[str, Any]:
    at_openai = model.host == "api.openai.com"
    reasons = bool(re.match(_REASONING_MODEL, model.model))
    # Ollama reads only max_tokens, and OpenAI's reasoning models reject it.
    cap = "max_completion_tokens" if at_openai or azure or reasons else "max_tokens"
    tuning: dict[str, Any] = {cap: model.output_tokens}
    if model.model_effort or reasons or model.host == "generativelanguage.googleapis.com":
        tuning["reasoning_effort"] = model.model_effort or "low"  # more seldom fits the deadline
    else:
        tuning["temperature"] = 0.1
    if at_openai:
        tuning["store"] = False
    return tuning


def chat_fields(chat: Chat) -> dict[str, Any]:
    user = "\n\n".join(filter(None, (chat.prompt.shared, chat.prompt.user)))
    opening = [{"role": "system", "content": chat.prompt.system}, {"role": "user", "content": user}]
    form = {"name": chat.schema_name, "schema": chat.schema, "strict": True}
    return {"messages": [*opening, *chat.follow_up], "response_format": {"type": "json_schema", "json_schema": form}}


def read_completion(body: Any) -> Completion:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = choice["message"]
    stop = "stop" if choice.get("finish_reason") in _WHOLE else choice["finish_reason"]
    return Completion(
        text=message.get("content") or "",
        stop="refusal" if message.get("refusal") else stop,
        input_tokens=int(usage.get("prompt_tokens") or 0),
        output_tokens=int(usage.get("completion_tokens") or 0),
        cached_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
    )
