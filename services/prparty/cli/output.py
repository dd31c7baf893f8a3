"""Shows a review in the chosen format. Results go to stdout, and progress to stderr."""

import asyncio
import json
import sys
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from enum import StrEnum
from importlib import import_module

from prparty.reports.json_form import event_to_json, to_json
from prparty.runtime.errors import Unavailable
from prparty.runtime.telemetry import traced_if_asked
from prparty.v1.event_pb2 import Event
from prparty.v1.review_pb2 import ReviewResult


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    HTML = "html"
    SARIF = "sarif"
    RDJSON = "rdjson"
    GITLAB = "gitlab"


def show_review(
    events: AsyncGenerator[Event, None], form: Format, *, plain: bool = False, verbose: bool = False
) -> ReviewResult:
    with traced_if_asked(), _live_view(form, plain=plain, verbose=verbose) as show:
        result = asyncio.run(_follow(events, show))
    if form == Format.JSON:
        write(json.dumps(to_json(result), indent=2))
    elif form not in (Format.TEXT, Format.JSONL):
        options = {"plain": plain} if form in (Format.MARKDOWN, Format.HTML) else {}
        write(import_module(f"prparty.reports.{form}").render(result, **options))
    return result


def write(document: str) -> None:
    """A document is UTF-8, whatever the locale."""
    sys.stdout.buffer.write(document.removesuffix("\n").encode() + b"\n")
    sys.stdout.buffer.flush()


@contextmanager
def _live_view(form: Format, *, plain: bool, verbose: bool) -> Iterator[Callable[[Event], None]]:
    if form == Format.TEXT:
        from prparty.reports.terminal import TerminalView

        with TerminalView(plain=plain, verbose=verbose) as view:
            yield view.show
    elif form == Format.JSONL:
        yield lambda event: write(json.dumps(event_to_json(event)))
    else:
        yield lambda event: None


async def _follow(events: AsyncGenerator[Event, None], show: Callable[[Event], None]) -> ReviewResult:
    last = Event()
    async with aclosing(events):
        async for last in events:
            show(last)
    if not last.HasField("review_complete"):
        raise Unavailable("the review ended without a result")
    return last.review_complete
