"""GitHub and GitHub Enterprise."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from prparty.forges.forge import Anchor, Comment, InlineComment, PullRequest, User
from prparty.forges.hosts.api import Api, Rejected
from prparty.forges.hosts.github_app import Installation
from prparty.forges.hosts.github_shaped import GitHubShaped, comment_from
from prparty.forges.links import Link
from prparty.forges.settings import ForgeSettings
from prparty.runtime.errors import NotFound, PermissionDenied, Unavailable

_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor } nodes { id comments(first: 1) { nodes { fullDatabaseId } } } } } } }"""


class GitHub(GitHubShaped):
    def __init__(self, link: Link, settings: ForgeSettings) -> None:
        is_cloud = link.root == "https://github.com" or link.root.endswith(".ghe.com")
        graph_root = link.root.replace("://", "://api.") if is_cloud else f"{link.root}/api"
        rest_root = graph_root if is_cloud else f"{graph_root}/v3"
        token = Installation(link, rest_root, settings).token if settings.app_id else settings.token
        super().__init__(link, Api(link, rest_root, token))
        self._graph = Api(link, graph_root, token)

    async def own_name(self) -> str:
        """REST's /user refuses the tokens of Apps and of workflows."""
        return str((await self._query("query { viewer { login } }"))["viewer"]["login"])

    async def is_maintainer(self, user: User) -> bool:
        with suppress(NotFound):
            return await self._may_write(user)
        return False

    async def comments(self) -> list[Comment]:
        on_code = await self._api.pages(f"{self._pull}/comments")
        return [
            *map(comment_from, await self._api.pages(self._conversation)),
            *(comment_from(fields, str(fields.get("in_reply_to_id") or fields["id"])) for fields in on_code),
        ]

    async def add_inline(self, pull: PullRequest, comments: Sequence[InlineComment]) -> None:
        batch = list(map(_placed, comments))
        try:
            review = {"event": "COMMENT", "body": "PR Party's new findings.", "comments": batch}
            await self._api.send("POST", f"{self._pull}/reviews", commit_id=pull.head, **review)
        except Rejected:  # one bad anchor sinks the batch, and GitHub does not say which
            for fields in batch:
                with suppress(Rejected):
                    await self._api.send("POST", f"{self._pull}/comments", commit_id=pull.head, **fields)

    async def edit(self, comment: Comment, body: str) -> None:
        place = "pulls" if comment.thread else "issues"
        await self._api.send("PATCH", f"{self._repository}/{place}/comments/{comment.id}", body=body)

    async def resolve(self, comment: Comment, resolved: bool) -> None:
        action = "resolveReviewThread" if resolved else "unresolveReviewThread"
        with suppress(PermissionDenied):  # it takes `contents: write`, which a reviewer need not have
            if thread := await self._thread_of(comment):
                mutation = f"mutation($id: ID!) {{ {action}(input: {{threadId: $id}}) {{ clientMutationId }} }}"
                await self._query(mutation, id=thread)

    def suggestion_tag(self, anchor: Anchor) -> str | None:
        return "suggestion"

    async def _thread_of(self, comment: Comment) -> str | None:
        owner, _, name = self._link.repository.partition("/")
        page = {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            data = await self._query(
                _THREADS, owner=owner, name=name, number=self._link.number, after=page["endCursor"]
            )
            threads = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in threads["nodes"]:
                if any(first["fullDatabaseId"] == str(comment.id) for first in thread["comments"]["nodes"]):
                    return str(thread["id"])
            page = threads["pageInfo"]
        return None

    async def _query(self, query: str, **variables: object) -> Any:
        answer = await self._graph.send("POST", "/graphql", query=query, variables=variables)
        if errors := answer.get("errors"):  # they come with status 200
            kind = Unavailable if errors[0].get("type") == "RATE_LIMITED" else PermissionDenied
            raise kind(f"{self._link.root} refused a query ({str(errors[0].get('message'))[:200]})")
        return answer["data"]


def _placed(comment: InlineComment) -> dict[str, object]:
    anchor = comment.anchor
    start = {"start_line": anchor.first, "start_side": "RIGHT"} if anchor.first < anchor.last else {}
    return {"path": anchor.path, "body": comment.body, "line": anchor.last, "side": "RIGHT", **start}
