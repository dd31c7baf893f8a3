"""Shows a review in the chosen format. Results go to stdout, and progress to stderr."""

import asyncio
import json
import sys
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from enum import StrEnum
from importlib import import_module
from typing import Literal

from google.protobuf.message import Message

from prparty.reports.json_form import event_to_json, to_json
from prparty.runtime.errors import Unavailable
from prparty.runtime.telemetry import traced_if_asked
from prparty.v1.event_pb2 import Event
from prparty.v1.review_pb2 import ReviewResult

Show = Callable[[Event], None]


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
        result = asyncio.run(follow(events, show, "review")).review_complete
    if form == Format.JSON:
        write_json(result)
    elif form not in (Format.TEXT, Format.JSONL):
        options = {"plain": plain} if form in (Format.MARKDOWN, Format.HTML) else {}
        write(import_module(f"prparty.reports.{form}").render(result, **options))
    return result


def write(document: str) -> None:
    """A document is UTF-8, whatever the locale."""
    sys.stdout.buffer.write(document.removesuffix("\n").encode() + b"\n")
    sys.stdout.buffer.flush()


def write_json(result: Message) -> None:
    write(json.dumps(to_json(result), indent=2))


def write_event(event: Event) -> None:
    write(json.dumps(event_to_json(event)))


@contextmanager
def _live_view(form: Format, *, plain: bool, verbose: bool) -> Iterator[Show | None]:
    if form == Format.TEXT:
        from prparty.reports.terminal import TerminalView

        with TerminalView(plain=plain, verbose=verbose) as view:
            yield view.show
    elif form == Format.JSONL:
        yield write_event
    else:
        yield None


async def follow(events: AsyncGenerator[Event, None], show: Show | None, run: Literal["review", "evaluation"]) -> Event:
    """Returns the last event, which holds the result."""
    last = Event()
    async with aclosing(events):
        async for last in events:
            if show:
                show(last)
    if last.WhichOneof("kind") != f"{run}_complete":
        raise Unavailable(f"the {run} ended without a result")
    return last
