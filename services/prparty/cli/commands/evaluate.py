from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from prparty.cli.commands.review import DepthChoice
from prparty.cli.status import Status
from prparty.domain.words import from_word
from prparty.runtime.errors import BadInput
from prparty.v1.request_pb2 import EvaluateRequest
from prparty.v1.source_pb2 import LocalRepository
from prparty.v1.stage_pb2 import Depth

_RANGE = "Several commits"
_MODEL = "With a model"


class EvaluationFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    CSV = "csv"
    HTML = "html"


def evaluate(
    revisions: Annotated[str, typer.Argument(help="One commit, or a range.", metavar="[REV | A..B]")] = "HEAD",
    repo: Annotated[Path | None, typer.Option(help="The repository, which may be bare.", metavar="DIR")] = None,
    form: Annotated[EvaluationFormat, typer.Option("--format", case_sensitive=False)] = EvaluationFormat.TEXT,
    actual_hours: Annotated[
        float | None, typer.Option(help="The hours that one commit really took.", metavar="HOURS")
    ] = None,
    since: Annotated[
        str | None, typer.Option(help="Such as 2025-03-01 or '2 weeks ago'.", metavar="DATE", rich_help_panel=_RANGE)
    ] = None,
    count: Annotated[
        int | None, typer.Option(help="The newest N commits.", min=1, metavar="N", rich_help_panel=_RANGE)
    ] = None,
    first_parent: Annotated[
        bool, typer.Option("--first-parent", help="Score merges in place of their commits.", rich_help_panel=_RANGE)
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Score again what an earlier run finished.", rich_help_panel=_RANGE)
    ] = False,
    depth: Annotated[
        DepthChoice, typer.Option(help="fast stops after round 1.", case_sensitive=False, rich_help_panel=_MODEL)
    ] = DepthChoice.NORMAL,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the token estimate, and send nothing.", rich_help_panel=_MODEL)
    ] = False,
    server: Annotated[str | None, typer.Option(help="Use a deployed gateway.", metavar="HOST:PORT")] = None,
) -> None:
    """Have the council score a commit or a range: quality, complexity, tests, impact, time and debt.

    Exits with 0 if every evaluation is complete, 2 on bad input, and 3 otherwise.
    """
    from prparty.cli.evaluation.output import show_evaluation, show_range

    is_range = ".." in revisions or since is not None or count is not None
    if is_range and actual_hours is not None:
        raise BadInput("--actual-hours belongs to one commit, not to a range")
    local = LocalRepository(path=str(repo or "."), commit=revisions)
    request = EvaluateRequest(local=local, depth=from_word(Depth, depth), actual_time_hours=actual_hours)
    if not is_range and not dry_run:
        raise typer.Exit(Status.PASSED if show_evaluation(request, server, form).complete else Status.INCOMPLETE)

    from prparty.cli.evaluation.batch import Batch
    from prparty.context.history import list_commits

    commits = list_commits(
        local.path, revisions, since=since, count=count if is_range else 1, first_parent=first_parent
    )
    title = (f"The newest {count:,} of " if count else "") + revisions + (f" since {since}" if since else "")
    batch = Batch(title, commits, request, server, score_merges=first_parent or not is_range, fresh=fresh)
    if dry_run:
        return print(batch.estimate())
    raise typer.Exit(Status.PASSED if show_range(batch.run(), form).complete else Status.INCOMPLETE)
