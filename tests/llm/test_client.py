import time
from email.utils import formatdate

import pytest
from pydantic import BaseModel, Field

from prparty.llm.client import ask
from prparty.llm.failures import BAD_ANSWER, BUSY, TIMEOUT, TOO_LARGE, UNUSABLE
from prparty.llm.prompts import Prompt
from prparty.runtime.deadlines import deadline_in
from prparty.validation.model_check import Judgements
from tests.support.model_server import HANG, Error, Stop
from tests.support.provider_contracts import CONTRACTS, KEY


class Part(BaseModel):
    size: int = Field(ge=1, le=10)
    note: str | None = None


class Parts(BaseModel):
    parts: list[Part]


PROMPT = Prompt("List the parts.", "Which are there?", shared="total = price * count\n" * 200)
GOOD = '{"parts": [{"size": 3}]}'
EXPECTED = Parts(parts=[Part(size=3)])


@pytest.mark.parametrize("provider", CONTRACTS)
async def test_each_provider_takes_the_request_and_its_repair(serve_model, provider):
    model = serve_model(lambda request: GOOD if "could not be read" in request.text else "", provider=provider)
    answer = await ask(PROMPT, Parts)
    assert (answer.reply, answer.failure) == (EXPECTED, None)
    assert answer.usage.input_tokens == sum(request.tokens for request in model.requests[-2:])
    assert model.requests[-1].text.startswith(PROMPT.text)
    assert model.sign_ins == (provider == "watsonx")


@pytest.mark.parametrize("provider", CONTRACTS)
async def test_a_wrong_key_is_named(serve_model, monkeypatch, provider):
    serve_model([GOOD], provider=provider)
    monkeypatch.setenv("PRPARTY_MODEL_KEY", "another")
    failure = (await ask(PROMPT, Parts)).failure
    assert failure.cause == UNUSABLE
    assert "PRPARTY_MODEL_KEY" in failure.reason


async def test_a_reasoning_model_gets_its_own_parameters_at_once(serve_model, monkeypatch):
    model = serve_model([GOOD], provider="openai-reasoning")
    monkeypatch.setenv("PRPARTY_MODEL", "gpt-5-mini")
    assert (await ask(PROMPT, Parts)).reply == EXPECTED
    assert [request.body["reasoning_effort"] for request in model.requests] == ["low"]


@pytest.mark.parametrize("text", [f"```json\n{GOOD}\n```", f"<think>{{hm}}</think>\n{GOOD}", f"hm</think>{GOOD}"])
async def test_thoughts_and_fences_need_no_repair(serve_model, text):
    model = serve_model([text])
    assert (await ask(PROMPT, Parts)).reply == EXPECTED
    assert len(model.requests) == 1


async def test_null_stands_for_a_field_that_is_left_out(serve_model):
    serve_model([{"findings": [{"id": "c1", "validated": True, "confidence": 1, "validation_notes": None}]}])
    assert (await ask(PROMPT, Judgements)).reply.findings[0].validation_notes == ""
    serve_model([{"findings": None}] * 2)
    assert "findings: Field required" in (await ask(PROMPT, Judgements)).failure.reason


async def test_a_tag_in_quoted_code_stays(serve_model):
    serve_model([{"parts": [{"size": 1, "note": "</think>"}]}])
    assert (await ask(PROMPT, Parts)).reply.parts[0].note == "</think>"


async def test_the_repair_says_what_was_wrong(serve_model):
    model = serve_model([{"parts": [{"size": 11}]}, GOOD])
    assert (await ask(PROMPT, Parts)).reply == EXPECTED
    assert "parts.0.size" in model.requests[1].text


@pytest.mark.parametrize(
    ("provider", "reply", "cause", "words", "calls"),
    [
        ("compatible", "Looks good to me!", BAD_ANSWER, "no valid JSON", 2),
        ("compatible", GOOD[:12], BAD_ANSWER, "no valid JSON", 2),
        ("compatible", "{}", BAD_ANSWER, "parts: Field required", 2),
        ("compatible", Stop(None), BAD_ANSWER, "no valid JSON", 2),
        ("compatible", Stop(None, refusal="No."), BAD_ANSWER, "refused", 1),
        ("compatible", Stop(GOOD, "content_filter"), BAD_ANSWER, "refused", 1),
        ("compatible", Stop(GOOD, "length"), TOO_LARGE, "PRPARTY_MODEL_OUTPUT", 1),
        ("compatible", Stop(GOOD, input_tokens=512), TOO_LARGE, "PRPARTY_MODEL_WINDOW", 1),
        ("compatible", Error(400, "exceeds the available context size"), TOO_LARGE, "PRPARTY_MODEL_WINDOW", 1),
        ("compatible", Error(500), BAD_ANSWER, "HTTP 500", 3),
        ("compatible", Error(500, headers={"x-should-retry": "false"}), BAD_ANSWER, "HTTP 500", 1),
        ("compatible", Error(429, {"error": {"code": "insufficient_quota", "message": "-"}}), UNUSABLE, "quota", 1),
        ("compatible", Error(429, headers={"retry-after": "3600"}), BAD_ANSWER, "PRPARTY_DEADLINE", 1),
        ("compatible", Error(307, headers={"location": "/elsewhere"}), UNUSABLE, "PRPARTY_MODEL_URL", 1),
        ("compatible", Error(200, b"<html>"), BAD_ANSWER, "PRPARTY_MODEL_URL", 1),
        ("compatible", Error(200, {"choices": []}), BAD_ANSWER, "no chat reply", 1),
        ("compatible", Error(200, b" " * 5_000_000), BAD_ANSWER, "MiB", 1),
        ("gemini", Error(400, [{"error": {"message": "Bad thing"}}]), BAD_ANSWER, "(Bad thing)", 1),
        ("azure", Error(400, {"error": {"code": "content_filter", "message": "-"}}), BAD_ANSWER, "content_filter", 1),
        ("anthropic", Stop(GOOD, "max_tokens"), TOO_LARGE, "PRPARTY_MODEL_OUTPUT", 1),
        ("anthropic", Stop(GOOD, "model_context_window_exceeded"), TOO_LARGE, "PRPARTY_MODEL_WINDOW", 1),
        ("anthropic", Stop(GOOD, "refusal"), BAD_ANSWER, "refused", 1),
        ("anthropic", Stop(GOOD, "something_new"), BAD_ANSWER, "something_new", 1),
        ("anthropic", Error(529), BUSY, "PRPARTY_MODEL_CONCURRENCY", 3),
        ("watsonx", Stop(GOOD, "time_limit"), BAD_ANSWER, "time_limit", 1),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_each_fault_is_a_failure_that_names_its_cause(serve_model, provider, reply, cause, words, calls):
    serve_model([reply], provider=provider)
    with deadline_in(60):
        answer = await ask(PROMPT, Parts)
    assert answer.reply is None
    assert (answer.failure.cause, answer.usage.calls) == (cause, calls)
    assert words in answer.failure.reason
    assert bool(answer.usage.input_tokens) == (not isinstance(reply, Error))


async def test_a_hang_ends_at_the_deadline_and_is_counted(serve_model):
    serve_model([HANG])
    with deadline_in(0.3):
        answer = await ask(PROMPT, Parts)
    assert answer.failure.cause == TIMEOUT
    assert "PRPARTY_DEADLINE" in answer.failure.reason
    assert answer.usage.input_tokens > 1000


@pytest.mark.parametrize("header", ["retry-after-ms", "retry-after", "date"])
async def test_a_retry_waits_as_long_as_it_is_told(serve_model, header):
    until = int(time.time()) + 2 if header == "date" else time.time() + 0.5
    told = {"retry-after-ms": {header: "500"}, "retry-after": {header: "0.5"}}
    serve_model([Error(429, headers=told.get(header, {"retry-after": formatdate(until, usegmt=True)})), GOOD])
    assert (await ask(PROMPT, Parts)).reply == EXPECTED
    assert time.time() >= until - 0.01


async def test_an_echoed_key_is_hidden(serve_model):
    serve_model([Error(401, f"Incorrect key {KEY}\x1b[2J")])
    reason = (await ask(PROMPT, Parts)).failure.reason
    assert KEY not in reason
    assert reason.isprintable()


async def test_the_fallback_answers_and_both_are_paid_for(serve_model):
    first = serve_model([Stop(None, refusal="No.")])
    second = serve_model([GOOD], provider="anthropic", prefix="PRPARTY_FALLBACK_")
    answer = await ask(PROMPT, Parts)
    assert answer.reply == EXPECTED
    assert answer.usage.input_tokens == first.requests[0].tokens + second.requests[0].tokens


@pytest.mark.parametrize("provider", ["compatible", "anthropic"])
async def test_cached_tokens_have_their_own_price(serve_model, monkeypatch, provider):
    serve_model([Stop(GOOD, input_tokens=1500, cached_tokens=1000)], provider=provider)
    for kind, price in {"INPUT": "2", "CACHED": "0.5", "OUTPUT": "10"}.items():
        monkeypatch.setenv(f"PRPARTY_MODEL_{kind}_PRICE", price)
    usage = (await ask(PROMPT, Parts)).usage
    assert usage.cost == pytest.approx((500 * 2 + 1000 * 0.5 + 6 * 10) / 1e6)


@pytest.mark.parametrize("window", [2048, 100_000])
async def test_a_slight_cut_is_told_from_a_prompt_that_happens_to_be_as_long_as_a_window(serve_model, window):
    serve_model(lambda request: Stop(GOOD, input_tokens=min(window, request.tokens)))
    prompt = Prompt("List the parts.", ("total = price * count\n" * 400)[: 2048 * 4 - 17])
    assert ((await ask(prompt, Parts)).reply == EXPECTED) == (window > 2048)


async def test_a_count_like_a_window_is_doubted_only_until_the_server_has_read_more(serve_model, monkeypatch):
    model = serve_model([Stop(GOOD, input_tokens=tokens) for tokens in (2048, 2090, 9000, 2048)])
    monkeypatch.setenv("PRPARTY_MODEL", "unheard-of")
    assert [(await ask(PROMPT, Parts)).usage.calls for _ in range(3)] == [2, 1, 1]
    assert len(model.requests) == 4
