"""Finds the commits that a review runs between."""

from dataclasses import dataclass
from datetime import datetime

from prparty.context import limits
from prparty.context.git import Git, TooLarge
from prparty.context.text import decode
from prparty.runtime.errors import BadInput, PastLimit
from prparty.v1.change_pb2 import ChangeDescription

_USUAL_BRANCHES = ("main", "master", "trunk", "develop")
_DEEPEN = "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"


@dataclass(frozen=True)
class Commit:
    name: str  # as the user knows it
    id: str
    text: str

    @property
    def parents(self) -> list[str]:
        return self._headers("parent")

    def describe(self) -> ChangeDescription:
        message = self.text.partition("\n\n")[2].strip()
        author = "".join(self._headers("author")[:1]).partition(" <")[0]
        title = message.partition("\n")[0]
        return ChangeDescription(title=title, message=message, author=author, head=self.id, date=self._date())

    def _headers(self, name: str) -> list[str]:
        lines = self.text.partition("\n\n")[0].split("\n")
        return [line.partition(" ")[2] for line in lines if line.startswith(f"{name} ")]

    def _date(self) -> str:
        try:
            seconds, offset = self._headers("committer")[0].split()[-2:]
            zone = datetime.fromisoformat(f"2000-01-01T00:00{offset}").tzinfo
            return datetime.fromtimestamp(int(seconds), zone).isoformat()
        except (IndexError, ValueError, OverflowError, OSError):
            return ""


def find_commit(git: Git, name: str) -> Commit | None:
    try:
        found = git.read(name, limits.FILE_BYTES)
        if found and found.kind == "tag":
            found = git.read(f"{found.id}^{{commit}}", limits.FILE_BYTES)
    except TooLarge:
        raise PastLimit(f"{name!r} is larger than a commit may be") from None
    return Commit(name, found.id, decode(found.content)) if found and found.kind == "commit" else None


def require_commit(git: Git, name: str) -> Commit:
    if commit := find_commit(git, name):
        return commit
    if find_commit(git, f"refs/remotes/origin/{name}"):
        raise BadInput(f"unknown revision {name!r}; did you mean 'origin/{name}'?")
    advice = f"; this clone is shallow, so {_DEEPEN}" if _is_shallow(git) else ""
    raise BadInput(f"unknown revision {name[:200]!r}{advice}")


def first_parent(git: Git, commit: Commit) -> str:
    """Empty for a root commit. The edge of a shallow clone only looks like one."""
    if commit.parents and not find_commit(git, commit.parents[0]):
        raise BadInput(f"this shallow clone lacks the parent of {commit.name!r}; {_DEEPEN}")
    return commit.parents[0] if commit.parents else ""


def merge_base(git: Git, base: Commit, head: Commit) -> str:
    if base.id == head.id or base.id in head.parents:
        return base.id
    if found := git.run("merge-base", base.id, head.id, allow=(0, 1)).decode().strip():
        return found
    advice = f" in this shallow clone; {_DEEPEN}" if _is_shallow(git) else ""
    raise BadInput(f"{base.name!r} and {head.name!r} have no commit in common{advice}")


def default_branch(git: Git) -> Commit:
    """The remote's default branch comes first, so that commits which are not yet pushed are reviewed too."""
    usual = [f"refs/{place}/{branch}" for branch in _USUAL_BRANCHES for place in ("remotes/origin", "heads")]
    for name in ("refs/remotes/origin/HEAD", *usual):
        if commit := find_commit(git, name):
            return Commit(name.split("/", 2)[2], commit.id, commit.text)
    branches = git.run("for-each-ref", "--format=%(refname:short)", "refs/heads").decode(errors="replace").split()
    configured = git.run("config", "init.defaultBranch", allow=(0, 1)).decode(errors="replace").strip()
    if configured in branches:
        return require_commit(git, configured)
    # A clone of one branch has one branch too, but that is the change and not its base.
    if len(branches) == 1 and not git.run("remote"):
        return require_commit(git, branches[0])
    raise BadInput("can't tell which branch is the default; fetch it if need be, and name it with --base")


def _is_shallow(git: Git) -> bool:
    return git.run("rev-parse", "--is-shallow-repository").strip() == b"true"
