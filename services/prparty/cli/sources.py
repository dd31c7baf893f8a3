"""Turns the command line's choice of change into a Source."""

import sys
from pathlib import Path

from prparty.runtime.errors import BadInput
from prparty.v1.source_pb2 import LocalRepository, Patch, Source


def source_from(repo: Path | None, base: str, head: str | None, staged: bool, diff: Path | None) -> Source:
    targets = {"--head": head is not None, "--staged": staged, "--diff": diff is not None}
    if len(given := [flag for flag, is_given in targets.items() if is_given]) > 1:
        raise BadInput(f"{' and '.join(given)} each name a change: give only one")
    if ".." in base or ".." in (head or ""):
        raise BadInput("--base and --head each take one revision: for A..B, give --base A --head B")
    local = LocalRepository(path=str(repo or "."), base=base)
    if head is not None:
        local.head = head
    elif staged:
        local.staged = True
    elif diff is not None:
        local.diff = _read_patch(diff)
        if repo is None and not base and checkout_around(Path()) is None:
            return Source(patch=Patch(diff=local.diff))
    return Source(local=local)


def checkout_around(inside: Path) -> Path | None:
    here = inside.resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)


def _read_patch(path: Path) -> str:
    from prparty.context.text import decode

    try:
        content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise BadInput(f"can't read {path}: {error.strerror}") from None
    return decode(content)
