"""All that posting needs from a forge."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

STATUS_NAME = "prparty"
MARKER_OPENING = "<!-- prparty:"  # every comment of ours starts with it


@dataclass(frozen=True)
class PullRequest:
    head: str  # commit ids
    base: str
    base_branch: str
    is_open: bool


@dataclass(frozen=True)
class User:
    name: str
    id: int


@dataclass(frozen=True)
class Comment:
    id: int
    author: User
    body: str
    thread: str = ""  # shared by a comment on the code and its replies


@dataclass(frozen=True)
class Anchor:
    """A place in the diff. Lines are those of the new file."""

    path: str
    old_path: str
    first: int  # the range lies within one hunk
    last: int
    line: int  # the most telling line of the range, for a forge that takes only one
    old_line: int | None  # where that line stood, if it is unchanged


@dataclass(frozen=True)
class InlineComment:
    anchor: Anchor
    body: str


class Status(Enum):
    RUNNING = auto()
    PASSED = auto()
    FAILED = auto()
    INCOMPLETE = auto()
    SUPERSEDED = auto()


class Forge(Protocol):
    """One pull request. A call is tried once, and raises Busy or Unavailable if a later try could succeed."""

    async def git_token(self) -> str:
        """Empty without credentials."""

    async def pull_request(self) -> PullRequest: ...

    async def own_name(self) -> str:
        """The author of the comments that these credentials write."""

    async def is_maintainer(self, user: User) -> bool:
        """Raises PermissionDenied if these credentials may not ask."""

    async def comments(self) -> list[Comment]:
        """Every published comment, on the conversation and on the code, each kind oldest first."""

    async def add_comment(self, body: str) -> None: ...

    async def add_inline(self, pull: PullRequest, comments: Sequence[InlineComment]) -> None:
        """Leaves out those whose anchor the forge rejects."""

    async def edit(self, comment: Comment, body: str) -> None: ...

    async def resolve(self, comment: Comment, resolved: bool) -> None:
        """Folds or unfolds the comment's thread, where the forge and the credentials allow it."""

    async def set_status(self, commit: str, status: Status, description: str) -> None: ...

    def suggestion_tag(self, anchor: Anchor) -> str | None:
        """What makes a fenced block a one-click replacement of the anchor's range, if the forge has those."""
