"""The checks of `prparty doctor`. They send what a review sends, since a ping proves little."""

import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable
from typing import Literal, NamedTuple

from prparty.domain.secrets import mask
from prparty.gateway.run import Stopwatch
from prparty.llm.client import ask_only
from prparty.llm.failures import BAD_ANSWER
from prparty.llm.pack_text import CHANGED, make_pack
from prparty.llm.settings import Budget, ModelSettings, fallback_model, main_model, voice_model
from prparty.runtime.deadlines import deadline_in
from prparty.runtime.settings import Settings, load
from prparty.search.model_prompt import search_prompt
from prparty.search.model_search import Candidates
from prparty.v1.finding_pb2 import Category, Character, Finding, FindingSource
from prparty.v1.pack_pb2 import Excerpt, Pack, Passage, PassageKind
from prparty.v1.search_pb2 import SearchPackRequest
from prparty.v1.validation_pb2 import VerifyRequest
from prparty.v1.voice_pb2 import SpeakRequest
from prparty.validation.model_check import verify
from prparty.voice.model_lines import model_lines

_USUAL_PACK = 6000  # tokens
_FILLER_TOKENS = 20  # for each function that pads the sample
_SAMPLE = 'def last_price(prices):\n    """The newest price in a list."""\n    return prices[len(prices)]'
_FAULT = Finding(
    id="sample",
    source=FindingSource.FINDING_SOURCE_MODEL,
    file="prices.py",
    line_start=3,
    line_end=3,
    category=Category.CATEGORY_CORRECTNESS,
    subcategory="logic",
    code_snippet="    return prices[len(prices)]",
    title="The index is past the end of the list",
    explanation="`prices[len(prices)]` raises IndexError for every list.",
    suggested_fix="Return `prices[-1]`.",
)

Verdict = tuple[Literal["ok", "warn", "FAIL"], str]


class Check(NamedTuple):
    subject: str
    outcome: Literal["ok", "warn", "FAIL"]
    detail: str


async def check_up() -> AsyncIterator[Check]:
    settings, _ = load(Settings), load(Budget)
    main, voice, fallback = main_model(), voice_model(), fallback_model()

    async def timed(subject: str, model: ModelSettings, work: Awaitable[Verdict]) -> Check:
        watch = Stopwatch()
        with deadline_in(settings.deadline):
            outcome, detail = await work
        return Check(f"{subject} ({model.model})", outcome, f"{mask(detail)} [{watch.milliseconds / 1000:.1f} s]")

    yield Check("git", *_git())
    yield Check("home", *_home(settings))
    if main is None:
        yield Check("model", "ok", "none is set, so the rules work alone; PRPARTY_MODEL_URL and PRPARTY_MODEL add one")
    else:
        yield (search := await timed("search", main, _search(main)))
        if search.outcome != "FAIL":
            yield await timed("validation", main, _validation())
            yield await timed("window", main, _window(main))
        elif voice == main:
            voice = None  # it would fail in the same way
    if voice:
        yield await timed("voice", voice, _voice())
    if fallback:
        yield await timed("fallback", fallback, _search(fallback))


def _git() -> Verdict:
    try:
        return "ok", subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "FAIL", "git does not run; install it, or put it on PATH"


def _home(settings: Settings) -> Verdict:
    try:
        settings.home_path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.home_path).close()
    except OSError as error:
        return "warn", f"can't write to {settings.home_path} ({error.strerror}), so nothing is kept; set PRPARTY_HOME"
    return "ok", str(settings.home_path)


def _sample_pack(tokens: int = 0) -> Pack:
    filler = (f"def tax_{n}(price):\n    return price * {n} / 1000" for n in range(tokens // _FILLER_TOKENS))
    passage = Passage(kind=PassageKind.PASSAGE_KIND_ADDED, first_line=1, text="\n\n".join([_SAMPLE, *filler]))
    return make_pack([Excerpt(path=_FAULT.file, role=CHANGED, note="new file", passages=[passage])])


async def _search(model: ModelSettings) -> Verdict:
    answer = await ask_only(search_prompt(SearchPackRequest(pack=_sample_pack())), Candidates, model)
    if answer.failure:
        return "FAIL", answer.failure.reason
    if answer.reply and any("len(prices)" in finding.code_snippet for finding in answer.reply.findings):
        return "ok", "it found the sample's fault"
    return "warn", "its reply is well formed, but it missed the sample's plain fault; try a stronger model"


async def _validation() -> Verdict:
    response = await verify(VerifyRequest(candidates=[_FAULT], pack=_sample_pack()))
    if response.failure.cause:
        return "FAIL", response.failure.reason
    return ("ok", "it upheld a true finding") if response.findings else ("warn", "it rejected a true finding")


async def _window(model: ModelSettings) -> Verdict:
    """Local servers often have a smaller window than their model, and cut the prompt without a word."""
    pack = _sample_pack(min(_USUAL_PACK, model.pack_tokens))
    answer = await ask_only(search_prompt(SearchPackRequest(pack=pack)), Candidates, model)
    if answer.failure:
        return "warn", f"a pack of the usual size failed: {answer.failure.reason}"
    return "ok", f"it read a pack of the usual size, {answer.usage.input_tokens:,} tokens"


async def _voice() -> Verdict:
    response = await model_lines(SpeakRequest(character_id=Character.CHARACTER_ECHO, findings=[_FAULT]))
    if response.failure.cause == BAD_ANSWER:  # the server works, and a review loses only the wording
        return "warn", f"{response.failure.reason}, so templates would stand in"
    if response.failure.cause:
        return "FAIL", response.failure.reason
    if not response.lines:
        return "warn", "its line strayed from the finding, so a template would stand in"
    return "ok", response.lines[_FAULT.id]
