"""IBM watsonx.ai, which serves Granite."""

import asyncio
import time
from dataclasses import replace
from weakref import WeakKeyDictionary

from prparty.llm.failures import UNUSABLE, ModelError, Rejected
from prparty.llm.providers import Chat, Completion, endpoint
from prparty.llm.providers.openai import chat_fields, read_completion
from prparty.llm.settings import ModelSettings
from prparty.llm.transport import post

_VERSION = "2026-11-12"
_RENEW_EARLY = 15 * 60  # seconds, as IBM's own client does

_tokens: dict[tuple[str, str], tuple[str, float]] = {}
_signing_in: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


async def complete(model: ModelSettings, chat: Chat) -> Completion:
    place = {"project_id": model.model_project} if model.model_project else {"space_id": model.model_space}
    tuning = {"max_completion_tokens": model.output_tokens, "temperature": 0.1}
    request = {"model_id": model.model, **place, **chat_fields(chat), **tuning}
    url = endpoint(model.model_url, "/ml/v1", "/text/chat")
    headers = {"authorization": f"Bearer {await _access_token(model)}"}
    try:
        return read_completion(await post(model, url, headers, json=request, params={"version": _VERSION}))
    except ModelError as error:
        if error.cause == UNUSABLE:
            _tokens.pop((model.model_token_url, model.model_key), None)  # it may have been revoked
        raise


async def _access_token(model: ModelSettings) -> str:
    account = (model.model_token_url, model.model_key)
    async with _signing_in.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        if account not in _tokens or _tokens[account][1] < time.time():
            form = {"grant_type": "urn:ibm:params:oauth:grant-type:apikey", "apikey": model.model_key}
            try:
                granted = await post(replace(model, model_url=account[0]), account[0], {}, data=form)
            except Rejected as rejection:
                raise ModelError(UNUSABLE, f"{rejection}; check {model.variable('KEY')}") from None
            _tokens[account] = granted["access_token"], time.time() + granted.get("expires_in", 3600) - _RENEW_EARLY
        return _tokens[account][0]
