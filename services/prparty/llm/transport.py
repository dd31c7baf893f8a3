"""One HTTP request to a model's server."""

import json
from contextlib import suppress
from typing import Any

from prparty.llm.failures import BAD_ANSWER, UNUSABLE, ModelError, from_status
from prparty.llm.settings import ModelSettings
from prparty.runtime.http import client_for, httpx, retry_after

_LARGEST_REPLY = 4 * 2**20  # bytes; a full reply is a few dozen kilobytes


async def post(model: ModelSettings, url: str, headers: dict[str, str], **body: Any) -> Any:
    """The JSON of a successful response. The caller sets the time limit.

    Each request has its own connection. A handshake is nothing beside a model's answer, and httpx's pool
    slows with the square of the requests in flight.
    """
    try:
        async with (
            client_for(url) as client,
            client.stream("POST", url, headers=headers, **body) as response,
        ):
            content = await _read(model, response)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
        reason = f"cannot reach {model.address} ({str(error) or 'timed out'}); check {model.variable('URL')}"
        raise ModelError(UNUSABLE, reason, retry_after=0) from None
    except httpx.HTTPError as error:
        reason = f"the connection to {model.address} broke ({type(error).__name__})"
        raise ModelError(BAD_ANSWER, reason, retry_after=0) from None

    if not response.is_success:
        raise from_status(model, response.status_code, _complaint(model, content), _retry_after(response.headers))
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        reason = f"{model.address} did not answer in JSON; check {model.variable('URL')}"
        raise ModelError(BAD_ANSWER, reason) from None


async def _read(model: ModelSettings, response: httpx.Response) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _LARGEST_REPLY:
            raise ModelError(BAD_ANSWER, f"{model.address} sent more than {_LARGEST_REPLY // 2**20} MiB")
    return bytes(content)


def _complaint(model: ModelSettings, content: bytes) -> str:
    """An error body as one line. Providers wrap the message in objects and arrays in several ways."""
    text = content.decode(errors="replace")
    with suppress(ValueError, LookupError, AttributeError, RecursionError):
        body = json.loads(text)
        body = body[0] if isinstance(body, list) else body
        error = body.get("error") or body.get("errors", [body])[0]
        if isinstance(error, dict):
            error = ": ".join(str(part) for part in (error.get("code") or error.get("type"), error["message"]) if part)
        text = str(error)
    if model.model_key:
        text = text.replace(model.model_key, "[key]")
    return "".join(filter(str.isprintable, " ".join(text[:2000].split())))


def _retry_after(headers: httpx.Headers) -> float | None:
    if headers.get("x-should-retry") == "false":
        return None
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    return retry_after(headers) or 0.0
