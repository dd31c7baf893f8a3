import os
import threading
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import typer

from prparty.cli.output import Format, show_review
from prparty.cli.reviewer import review_events
from prparty.demos import NAMES, Demo, change_of, demo_named
from prparty.runtime.errors import BadInput
from prparty.v1.event_pb2 import Event
from prparty.v1.request_pb2 import ReviewRequest


def demo(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(NAMES)}.")] = NAMES[0],
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
    plain: Annotated[bool, typer.Option("--plain", help="Drop the role play.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="List dropped candidates too.")] = False,
    server: Annotated[str | None, typer.Option(help="Use a deployed gateway.", metavar="HOST:PORT")] = None,
    web: Annotated[bool, typer.Option("--web", help="Open the web page, which offers all three.")] = False,
) -> None:
    """Review one of three sample pull requests. Exits with 0 whatever the verdict."""
    chosen = demo_named(name)
    if not web:
        show_review(_events(chosen, server, verbose), form, plain=plain, verbose=verbose)
    elif server or plain or verbose or form != Format.TEXT:
        raise BadInput("--web serves a page of its own, so it takes no other option")
    else:
        _serve_page()


def _serve_page() -> None:
    import webbrowser

    from prparty.cli.commands.serve import run_server

    def open_page(url: str) -> None:
        print(f"PR Party is at {url} (Ctrl-C stops it)", flush=True)
        # A text browser holds its caller until it quits, and the server must answer meanwhile.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    os.environ.setdefault("PRPARTY_LOG_LEVEL", "warning")
    run_server("all", grpc="127.0.0.1:0", http="127.0.0.1:0", on_ready=lambda bound: open_page(f"http://{bound.http}/"))


async def _events(chosen: Demo, server: str | None, verbose: bool) -> AsyncGenerator[Event, None]:
    request = ReviewRequest(change=await change_of(chosen), verbose=verbose)
    async with aclosing(review_events(request, server)) as events:
        async for event in events:
            yield event
