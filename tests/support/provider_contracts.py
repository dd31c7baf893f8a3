"""What each provider demands of a request, and the form of its reply, as their documentation gives them."""

import re

KEY = "scripted-model-key"
ACCESS_TOKEN = "scripted-access-token"


class BrokenContract(Exception):
    def __init__(self, message, status):
        super().__init__(message)
        self.status = status


def demand(condition, message, status=400):
    if not condition:
        raise BrokenContract(message, status)


def check_schema(schema, depth=1):
    """Azure's strict subset, which is the narrowest."""
    allowed = {"type", "enum", "description", "anyOf", "items", "properties", "required", "additionalProperties"}
    demand(set(schema) <= allowed, f"unsupported keywords: {set(schema) - allowed}")
    demand(depth > 1 or schema.get("type") == "object", "the root must be an object")
    if schema.get("type") == "object":
        demand(depth <= 5, "nested too deeply")
        demand(schema.get("additionalProperties") is False, "additionalProperties must be false")
        demand(set(schema["required"]) == set(schema["properties"]), "every property must be required")
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), *filter(None, [schema.get("items")])]
    for each in inner:
        check_schema(each, depth + (schema.get("type") == "object"))


class Compatible:
    """vLLM, llama.cpp and Ollama. Ollama reads only max_tokens."""

    provider, base, resource = "openai", "/v1", "/chat/completions"
    credential = ("authorization", f"Bearer {KEY}")
    required = frozenset({"model", "messages", "response_format"})
    optional = frozenset({"max_tokens", "max_completion_tokens", "temperature", "reasoning_effort"})

    def settings(self, origin):
        return {"_URL": origin + self.base, "_PROVIDER": self.provider}

    def check(self, request):
        body = request.body
        demand(request.path.partition("?")[0] == self.base + self.resource, "no such path", 404)
        demand(request.headers.get(self.credential[0]) == self.credential[1], "wrong key", 401)
        demand(set(body) >= self.required, f"missing: {self.required - set(body)}")
        demand(None not in body.values(), "null is not a value")
        for name in set(body) - self.required - self.optional:
            hint = " Use 'max_completion_tokens' instead." if name == "max_tokens" else ""
            demand(False, f"Unsupported parameter: '{name}'.{hint}")
        check_schema(request.schema)
        self.check_details(request)

    def check_details(self, request):
        form = request.body["response_format"]
        demand(form["type"] == "json_schema" and form["json_schema"]["strict"] is True, "not a strict schema")
        demand(re.fullmatch(r"[\w-]{1,64}", form["json_schema"]["name"]), "bad schema name")

    def reply(self, stop, read, written):
        message = {"role": "assistant", "content": stop.text, "refusal": stop.refusal}
        details = {"cached_tokens": stop.cached_tokens} if stop.cached_tokens else None
        return {
            "choices": [{"index": 0, "message": message, "finish_reason": stop.reason or "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "prompt_tokens_details": details},
        }


class Ollama(Compatible):
    required = Compatible.required | {"max_tokens", "temperature"}


class OpenAIReasoning(Compatible):
    optional = frozenset({"max_completion_tokens", "reasoning_effort", "store"})


class Azure(OpenAIReasoning):
    provider, base = "azure", "/openai/v1"
    credential = ("api-key", KEY)


class Gemini(Compatible):
    base = "/v1beta/openai"


class Watsonx(Compatible):
    provider, base, resource = "watsonx", "/ml/v1", "/text/chat"
    credential = ("authorization", f"Bearer {ACCESS_TOKEN}")
    required = frozenset({"model_id", "messages", "response_format", "max_completion_tokens"})
    optional = frozenset({"project_id", "space_id", "temperature", "time_limit"})

    def settings(self, origin):
        return {"_URL": origin, "_PROVIDER": "watsonx", "_PROJECT": "demo", "_TOKEN_URL": f"{origin}/identity/token"}

    def check_details(self, request):
        super().check_details(request)
        demand(re.search(r"\?version=\d{4}-\d\d-\d\d$", request.path), "a version date is required")
        demand(("project_id" in request.body) != ("space_id" in request.body), "give a project or a space")


class Anthropic(Compatible):
    provider, resource = "anthropic", "/messages"
    credential = ("x-api-key", KEY)
    required = frozenset({"model", "messages", "max_tokens", "output_config"})
    optional = frozenset({"system"})

    def check_details(self, request):
        roles = [message["role"] for message in request.body["messages"]]
        demand(request.headers.get("anthropic-version") == "2026-10-21", "unknown version")
        demand("system" not in roles, "system is a top-level field")
        demand(roles[-1] == "user", "prefill is not supported")
        demand(all(message["content"] for message in request.body["messages"]), "empty content")
        demand(request.body["output_config"]["format"]["type"] == "json_schema", "unknown format")
        demand(str(request.body).count("'cache_control'") <= 4, "too many cache breakpoints")

    def reply(self, stop, read, written):
        fresh = (read - stop.cached_tokens) // 4
        return {
            "content": [{"type": "thinking", "thinking": "Let me see."}, {"type": "text", "text": stop.text or ""}],
            "stop_reason": stop.reason or "end_turn",
            "usage": {
                "input_tokens": fresh,
                "cache_creation_input_tokens": read - stop.cached_tokens - fresh,
                "cache_read_input_tokens": stop.cached_tokens,
                "output_tokens": written,
            },
        }


CONTRACTS = {
    "compatible": Compatible(),
    "ollama": Ollama(),
    "openai-reasoning": OpenAIReasoning(),
    "azure": Azure(),
    "gemini": Gemini(),
    "watsonx": Watsonx(),
    "anthropic": Anthropic(),
}
