"""The demo pull requests. Each is committed to a real repository and read like any other change."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from prparty.runtime.assets import asset_folder
from prparty.runtime.deadlines import in_thread
from prparty.runtime.errors import BadInput, Unavailable
from prparty.v1.change_pb2 import Change
from prparty.v1.context_pb2 import GatherRequest
from prparty.v1.source_pb2 import LocalRepository, Source

NAMES = ("upload", "user-posts", "format-date")


class Demo(NamedTuple):
    name: str
    title: str
    description: str
    folder: Path  # holds base/, and change/ to lay over it


def demo_named(name: str) -> Demo:
    if name not in NAMES:
        raise BadInput(f"there is no demo called {name!r}; choose from {', '.join(NAMES)}")
    folder = asset_folder("fixtures") / name
    title, _, description = (folder / "about.txt").read_text(encoding="utf-8").strip().partition("\n\n")
    return Demo(name, title, description, folder)


async def change_of(demo: Demo) -> Change:
    """The change as the context service reads it. Unlike a path, it can be sent to any gateway."""
    from prparty.context.service import ContextService

    with tempfile.TemporaryDirectory(prefix="prparty-demo-") as repository:
        await in_thread(_commit_both_sides, demo, repository)
        source = Source(local=LocalRepository(path=repository, base="HEAD~", head="HEAD"))
        return (await ContextService().gather(GatherRequest(source=source))).change


def _commit_both_sides(demo: Demo, repository: str) -> None:
    # The user's hooks, signing and ignore files have no place here, nor a GIT_DIR left by a hook that runs us.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=PR Party demo", "-c", "user.email=demo@example.com", "-c", "maintenance.auto=0"]

    def git(*arguments: str) -> None:
        try:
            subprocess.run([*command, *arguments], cwd=repository, env=environment, capture_output=True, check=True)
        except FileNotFoundError:
            raise Unavailable("git is not on PATH") from None

    git("init", "--initial-branch=main", "--template=")
    for side, message in (("base", "Start the project"), ("change", demo.title)):
        git(f"--work-tree={demo.folder / side}", "add", "--force", "--ignore-removal", ".")
        git("commit", "--message", message)
