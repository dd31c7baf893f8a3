from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import typer

from prparty.cli.output import Format, show_review
from prparty.cli.reviewer import review_events
from prparty.demos import NAMES, Demo, change_of, demo_named
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import ReviewRequest


def demo(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(NAMES)}.")] = NAMES[0],
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
    plain: Annotated[bool, typer.Option("--plain", help="Drop the role play.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="List dropped candidates too.")] = False,
    server: Annotated[str | None, typer.Option(help="Use a deployed gateway.", metavar="HOST:PORT")] = None,
) -> None:
    """Review one of three sample pull requests. Exits with 0 whatever the verdict."""
    show_review(_events(demo_named(name), server, verbose), form, plain=plain, verbose=verbose)


async def _events(chosen: Demo, server: str | None, verbose: bool) -> AsyncGenerator[Event, None]:
    request = ReviewRequest(change=await change_of(chosen), verbose=verbose)
    async with aclosing(review_events(request, server)) as events:
        async for event in events:
            yield event
