import asyncio

import typer

from prparty.cli.output import write
from prparty.cli.status import Status
from prparty.reports.text import inert_line


def doctor() -> None:
    """Check the set-up. Each model that is set gets real requests, about a built-in sample.

    Exits with 0 if a review can run, 2 on a bad setting, and 3 if a check fails.
    """
    if not asyncio.run(_report()):
        raise typer.Exit(Status.INCOMPLETE)


async def _report() -> bool:
    from prparty.cli.checkup import check_up

    healthy = True
    async for check in check_up():
        write(f"{check.outcome:<5} {check.subject}: {inert_line(check.detail)}")
        healthy &= check.outcome != "FAIL"
    return healthy
