from pathlib import Path
from typing import Annotated

import typer

from prparty.cli.output import Format, show_review
from prparty.cli.reviewer import review_events
from prparty.cli.sources import source_from
from prparty.cli.status import FailOn, status_of_review
from prparty.domain.changes import source_field
from prparty.v1.request_pb2 import ReviewRequest

_CHANGE = "Which change"
_OUTPUT = "Output"


def review(
    repo: Annotated[
        Path | None, typer.Option(help="The repository, which may be bare.", metavar="DIR", rich_help_panel=_CHANGE)
    ] = None,
    base: Annotated[
        str, typer.Option(help="Review from the merge base with this.", metavar="REV", rich_help_panel=_CHANGE)
    ] = "",
    head: Annotated[
        str | None, typer.Option(help="Review this, not the working tree.", metavar="REV", rich_help_panel=_CHANGE)
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Review what is staged.", rich_help_panel=_CHANGE)] = False,
    diff: Annotated[
        Path | None, typer.Option(help="Review a patch; - is stdin.", metavar="FILE", rich_help_panel=_CHANGE)
    ] = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, rich_help_panel=_OUTPUT)] = Format.TEXT,
    plain: Annotated[bool, typer.Option("--plain", help="Drop the role play.", rich_help_panel=_OUTPUT)] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="List dropped candidates too.", rich_help_panel=_OUTPUT)
    ] = False,
    fail_on: Annotated[
        FailOn,
        typer.Option(help="The verdict or severity that exits with 1.", case_sensitive=False, rich_help_panel=_OUTPUT),
    ] = FailOn.CHANGES_REQUIRED,
    server: Annotated[str | None, typer.Option(help="Use a deployed gateway.", metavar="HOST:PORT")] = None,
) -> None:
    """Review a change: by default, all that differs from the default branch, uncommitted files included.

    Exits with 0 if approved, 1 if changes are required or it is blocked, 2 on bad input, and 3 if incomplete.
    """
    source = source_from(repo, base, head, staged, diff)
    request = ReviewRequest(**source_field(source), verbose=verbose)
    result = show_review(review_events(request, server), form, plain=plain, verbose=verbose)
    raise typer.Exit(status_of_review(result, fail_on))
