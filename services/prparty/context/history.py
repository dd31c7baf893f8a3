"""Lists the commits of a range."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from prparty.context.git import Git
from prparty.context.sources.local import repository_root
from prparty.context.sources.revisions import Commit, require_commit
from prparty.runtime.errors import BadInput, PastLimit

MOST_COMMITS = 10_000
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}


def list_commits(
    repository: str, revisions: str, *, since: str | None = None, count: int | None = None, first_parent: bool = False
) -> list[Commit]:
    """Oldest first. `revisions` is `A..B`, or one revision for all that leads up to it."""
    if "..." in revisions:
        raise BadInput(f"{revisions!r} has three dots; give a range as A..B")
    start, dots, end = revisions.rpartition("..")
    options = [f"--max-count={min(count or MOST_COMMITS + 1, MOST_COMMITS + 1)}", "--date-order", "--reverse"]
    options += ["--first-parent"] * first_parent + ([f"--max-age={_seconds(since)}"] if since is not None else [])
    with Git(repository_root(repository)) as git:
        ends = [require_commit(git, end or "HEAD").id]
        ends += [f"^{require_commit(git, start or 'HEAD').id}"] if dots else []
        ids = git.run("rev-list", *options, *ends, "--").decode().split()
        if len(ids) > MOST_COMMITS:
            raise PastLimit(f"the range has more than {MOST_COMMITS:,} commits; narrow it with --count or --since")
        return [require_commit(git, each) for each in ids]


def _seconds(since: str) -> int:
    """Git reads any text as a date, and nonsense as "now", so the date is read here."""
    with suppress(ValueError, OverflowError):
        if ago := re.fullmatch(rf"(\d+)[ .]?({'|'.join(_DAYS)})s?(?:[ .]ago)?", since.strip().lower()):
            moment = datetime.now() - timedelta(days=int(ago[1]) * _DAYS[ago[2]])
        else:
            moment = datetime.fromisoformat(since.strip())
        return max(0, int(moment.timestamp()))
    raise BadInput(f"--since {since!r} is no date; write 2025-03-01 or '2 weeks ago'")
