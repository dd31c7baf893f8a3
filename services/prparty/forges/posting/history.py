"""Reads a pull request's comments for what was posted and what was dismissed. Others' words count for nothing."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from prparty.forges.forge import Comment, Forge, PullRequest, User
from prparty.forges.posting.commands import Command, parse_command
from prparty.forges.posting.markers import Entry, Ledger, read_marker
from prparty.runtime.errors import PermissionDenied


class Dismissal(NamedTuple):
    by: str
    reason: str


@dataclass
class Posted:
    """Our own comments. The maps are by fingerprint."""

    summary: Comment | None = None
    stamp: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)
    inline: dict[str, tuple[Comment, Entry]] = field(default_factory=dict)


@dataclass
class Orders:
    """The maintainers' commands."""

    given: list[Comment] = field(default_factory=list)
    dismissals: dict[str, Dismissal] = field(default_factory=dict)  # by fingerprint
    problems: list[str] = field(default_factory=list)

    def stamp(self, pull: PullRequest) -> str:
        """Differs whenever there is something new to answer."""
        asked = sorted((comment.id, comment.body) for comment in self.given)
        return sha256(repr((pull.head, pull.base_branch, asked)).encode()).hexdigest()[:16]


def posted_in(comments: list[Comment], own_name: str) -> Posted:
    posted = Posted()
    for comment in comments:
        marker = read_marker(comment.body) if comment.author.name == own_name else None
        if isinstance(marker, Ledger) and posted.summary is None:
            posted.summary, posted.stamp = comment, marker.stamp
            posted.entries |= {entry.fingerprint: entry for entry in marker.entries}
        elif isinstance(marker, Entry):
            posted.inline.setdefault(marker.fingerprint, (comment, marker))
    posted.entries |= {fingerprint: entry for fingerprint, (_, entry) in posted.inline.items()}
    return posted


async def orders_in(comments: list[Comment], posted: Posted, forge: Forge) -> Orders:
    orders = Orders()
    commands = [(each, command) for each in comments if each.author.name and (command := parse_command(each.body))]
    maintainers: set[User] = set()
    for user in dict.fromkeys(comment.author for comment, _ in commands):
        try:
            maintainers |= {user} if await forge.is_maintainer(user) else set()
        except PermissionDenied:
            orders.problems = [
                "A command was not obeyed: PR Party's account lacks the right to ask who is a maintainer."
            ]
    for comment, command in commands:
        if comment.author in maintainers:
            orders.given.append(comment)
            if command.verb == "dismiss":
                _dismiss(orders, comment, command, posted)
    return orders


def _dismiss(orders: Orders, comment: Comment, command: Command, posted: Posted) -> None:
    if command.finding_id:
        meant = [entry for entry in posted.entries.values() if entry.id == command.finding_id]
    else:
        meant = [entry for ours, entry in posted.inline.values() if ours.thread == comment.thread]
    if len(meant) == 1 and command.reason:
        orders.dismissals[meant[0].fingerprint] = Dismissal(comment.author.name, command.reason)
    else:
        lacking = "a reason" if len(meant) == 1 else "the id of a finding"
        orders.problems.append(f"A dismissal by {comment.author.name} was not obeyed, because it lacks {lacking}.")
