"""Gitea and Forgejo."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from prparty.forges.forge import MARKER_OPENING, Anchor, Comment, InlineComment, PullRequest, User
from prparty.forges.hosts.api import Api, Rejected
from prparty.forges.hosts.github_shaped import GitHubShaped, comment_from
from prparty.forges.links import Link
from prparty.forges.settings import ForgeSettings
from prparty.runtime.errors import NotFound


class Gitea(GitHubShaped):
    def __init__(self, link: Link, settings: ForgeSettings) -> None:
        super().__init__(link, Api(link, f"{link.root}/api/v1", settings.token))

    async def own_name(self) -> str:
        return str((await self._api.get("/user"))["login"])

    async def is_maintainer(self, user: User) -> bool:
        """Gitea tells only a repository's administrators about others' rights."""
        if user.name.lower() == self._link.repository.partition("/")[0].lower():
            return True
        with suppress(NotFound):
            return await self._may_write(user)
        return False

    async def comments(self) -> list[Comment]:
        comments = list(map(comment_from, await self._api.get(self._conversation)))  # it comes whole
        for review in await self._reviews(pending=False):
            for fields in await self._comments_of(review) if review["comments_count"] else []:
                comments.append(comment_from(fields, f"{review['id']}:{fields['path']}:{fields['position']}"))
        return comments

    async def add_inline(self, pull: PullRequest, comments: Sequence[InlineComment]) -> None:
        # Gitea saves a review's comments one by one as a draft, and would publish a broken-off draft with ours.
        own_name = await self.own_name()
        for draft in await self._reviews(pending=True):
            if (draft["user"] or {}).get("login") == own_name:
                if not all(each["body"].startswith(MARKER_OPENING) for each in await self._comments_of(draft)):
                    return  # a person who shares the account is writing it
                await self._api.send("DELETE", f"{self._pull}/reviews/{draft['id']}")
        batch = [{"path": each.anchor.path, "body": each.body, "new_position": each.anchor.line} for each in comments]
        with suppress(Rejected):
            await self._api.send("POST", f"{self._pull}/reviews", event="COMMENT", commit_id=pull.head, comments=batch)

    async def edit(self, comment: Comment, body: str) -> None:
        await self._api.send("PATCH", f"{self._repository}/issues/comments/{comment.id}", body=body)

    async def resolve(self, comment: Comment, resolved: bool) -> None:
        """The API can't."""

    def suggestion_tag(self, anchor: Anchor) -> str | None:
        return None

    async def _reviews(self, *, pending: bool) -> list[Any]:
        reviews = await self._api.pages(f"{self._pull}/reviews", "limit")
        return [review for review in reviews if (review["state"] == "PENDING") == pending]

    async def _comments_of(self, review: dict[str, Any]) -> list[Any]:
        return sorted(await self._api.get(f"{self._pull}/reviews/{review['id']}/comments"), key=lambda each: each["id"])
