"""Asks a model for a typed reply, with retries, one repair and a fallback, all within the call's deadline."""

import asyncio
import random
import time
from dataclasses import dataclass
from typing import Generic

from prparty.llm import failures
from prparty.llm.failures import BAD_ANSWER, UNUSABLE, ModelError
from prparty.llm.prompts import Prompt, render
from prparty.llm.providers import Chat, Completion, anthropic, openai, watsonx
from prparty.llm.replies import Reply, parse_reply, portable_schema
from prparty.llm.settings import ModelSettings, fallback_model, main_model
from prparty.llm.tokens import estimate_tokens, is_a_window_size, is_far_too_few
from prparty.llm.usage import add_usage, priced
from prparty.runtime.deadlines import deadline_in, time_left
from prparty.runtime.observer import observer
from prparty.v1.usage_pb2 import ModelFailure, Usage

_PROVIDERS = {
    "openai": openai.complete,
    "azure": openai.complete,
    "anthropic": anthropic.complete,
    "watsonx": watsonx.complete,
}
_ATTEMPTS = 3
_FIRST_PAUSE = 0.25  # seconds; doubles with each retry
_SHARE_BEFORE_FALLBACK = 2 / 3  # of the deadline, so that a hang leaves the fallback some time
_TIME_TO_REPORT = 0.5  # seconds before the deadline, so that the cause and the usage reach the gateway
_PADDING = "\n" + " ".join(map(str, range(30)))  # enough tokens to move a count clear of a window's size
_REPAIR_QUOTE = 8000  # characters of a bad reply that are shown back to the model
_WINDOW_TRUSTED_SECONDS = 60  # a server can be restarted with a smaller one

_most_read: dict[ModelSettings, tuple[int, float]] = {}  # tokens, and until when that counts


@dataclass(frozen=True)
class Answer(Generic[Reply]):
    """Holds a reply or a failure, and always what it cost."""

    reply: Reply | None
    usage: Usage
    failure: ModelFailure | None = None


async def ask(prompt: Prompt, form: type[Reply], model: ModelSettings | None = None) -> Answer[Reply]:
    """Asks the main model unless another is given. A model's failure is returned, never raised."""
    model = model or main_model()
    if model is None:
        return Answer(None, Usage(), ModelFailure(cause=UNUSABLE, reason="PRPARTY_MODEL is not set for this service"))
    fallback = fallback_model()
    left = time_left()
    with deadline_in(left * _SHARE_BEFORE_FALLBACK if fallback and left else None):
        first = await ask_only(prompt, form, model)
    if first.failure is None or fallback is None:
        return first
    second = await ask_only(prompt, form, fallback)
    add_usage(second.usage, first.usage)
    if second.failure is not None:
        second.failure.cause = second.failure.cause if first.failure.cause == UNUSABLE else first.failure.cause
        second.failure.reason = f"{first.failure.reason}. The fallback failed too: {second.failure.reason}"
    return second


async def ask_only(prompt: Prompt, form: type[Reply], model: ModelSettings) -> Answer[Reply]:
    """As `ask`, with no fallback."""
    usage, left = Usage(), time_left()
    try:
        async with asyncio.timeout(left and left - min(_TIME_TO_REPORT, left / 10)):
            return Answer(await _typed_reply(model, prompt, form, usage), usage)
    except TimeoutError:
        failure = failures.timed_out(model)
    except ModelError as error:
        failure = error
    return Answer(None, usage, ModelFailure(cause=failure.cause, reason=str(failure)))


async def _typed_reply(model: ModelSettings, prompt: Prompt, form: type[Reply], usage: Usage) -> Reply:
    if estimate_tokens(prompt.text) + model.output_tokens > model.model_window:
        raise failures.overflowed(model)
    chat = Chat(prompt, form.__name__, portable_schema(form))
    text = await _text_with_retries(model, chat, usage)
    try:
        return parse_reply(text, form)
    except ValueError as problem:
        said = {"role": "assistant", "content": text[:_REPAIR_QUOTE].strip() or "(nothing)"}
        repair = {"role": "user", "content": render("repair.md", problem=problem)}
    text = await _text_with_retries(model, chat._replace(follow_up=(said, repair)), usage)
    try:
        return parse_reply(text, form)
    except ValueError as problem:
        raise ModelError(BAD_ANSWER, f"{model.model} twice gave no valid JSON reply ({problem})") from None


async def _text_with_retries(model: ModelSettings, chat: Chat, usage: Usage) -> str:
    for attempt in range(1, _ATTEMPTS):
        try:
            return await _text(model, chat, usage)
        except ModelError as error:
            if error.retry_after is None:
                raise
            pause = max(error.retry_after, _FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.5, 1))
            left = time_left()
            if left is not None and pause >= left:
                reason = f"{error}. A retry after {pause:.1f} s would pass PRPARTY_DEADLINE"
                raise ModelError(BAD_ANSWER, reason) from None
            await asyncio.sleep(pause)
    return await _text(model, chat, usage)


async def _text(model: ModelSettings, chat: Chat, usage: Usage) -> str:
    completion = await _complete(model, chat, usage)
    was_cut = is_far_too_few(completion.input_tokens, chat.prompt.text)
    if not was_cut and _may_be_at_its_limit(model, completion.input_tokens):
        # Chance, or a cut at the server's limit. Only by chance does a longer prompt count for more.
        longer = chat.prompt._replace(system=chat.prompt.system + _PADDING)
        completion = await _complete(model, chat._replace(prompt=longer), usage)
        was_cut = is_a_window_size(completion.input_tokens)
    if was_cut:
        raise failures.overflowed(model, f"the server cut the prompt: only {completion.input_tokens} tokens fit")
    _check_whole(model, completion)
    return completion.text


def _may_be_at_its_limit(model: ModelSettings, tokens_read: int) -> bool:
    """Not if it has just read far more, as in the council's first round. That spares a second call."""
    now = time.monotonic()
    most, until = _most_read.get(model, (0, now))
    if tokens_read >= most or now >= until:
        most, _ = _most_read[model] = tokens_read, now + _WINDOW_TRUSTED_SECONDS
    return is_a_window_size(tokens_read) and most < 1.1 * tokens_read


async def _complete(model: ModelSettings, chat: Chat, usage: Usage) -> Completion:
    sent = chat.prompt.text
    usage.calls += 1
    with observer().model_request(model.model_provider, model.model):
        try:
            completion = await _PROVIDERS[model.model_provider](model, chat)
            spent = priced(
                model,
                completion.input_tokens or estimate_tokens(sent),
                completion.output_tokens or estimate_tokens(completion.text),
                completion.cached_tokens,
            )
        except asyncio.CancelledError:
            add_usage(usage, priced(model, estimate_tokens(sent)))  # an abandoned prompt is still billed
            raise
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            advice = f"check {model.variable('URL')} and {model.variable('PROVIDER')}"
            raise ModelError(BAD_ANSWER, f"{model.address} sent no chat reply; {advice}") from None
        add_usage(usage, spent)
        observer().model_tokens(spent.input_tokens, spent.output_tokens, spent.cached_input_tokens)
    return completion


def _check_whole(model: ModelSettings, completion: Completion) -> None:
    """All of these arrive with status 200."""
    if completion.stop == "window":
        raise failures.overflowed(model)
    if completion.stop == "length":
        raise failures.cut_short(model)
    if completion.stop in ("refusal", "content_filter"):
        raise ModelError(BAD_ANSWER, f"{model.model} refused to answer ({completion.stop})")
    if completion.stop != "stop" or not isinstance(completion.text, str):
        raise ModelError(BAD_ANSWER, f"{model.model} stopped without a whole reply ({completion.stop!r:.40})")
