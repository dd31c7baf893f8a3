"""GitLab."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from prparty.forges.forge import STATUS_NAME, Anchor, Comment, InlineComment, PullRequest, Status, User
from prparty.forges.hosts.api import Api, Rejected
from prparty.forges.links import Link
from prparty.forges.settings import ForgeSettings
from prparty.runtime.errors import NotFound, PermissionDenied, Unavailable

_MAINTAINER = 40  # an access level
_STATES = {Status.RUNNING: "running", Status.PASSED: "success", Status.SUPERSEDED: "canceled"}


class GitLab:
    def __init__(self, link: Link, settings: ForgeSettings) -> None:
        self._link, self._api = link, Api(link, f"{link.root}/api/v4", settings.token)
        self._project = f"/projects/{quote(link.repository, safe='')}"
        self._request = f"{self._project}/merge_requests/{link.number}"
        self._latest: dict[str, Any] = {}

    async def git_token(self) -> str:
        return await self._api.token()

    async def pull_request(self) -> PullRequest:
        request = await self._api.get(self._request)
        commits = request["diff_refs"] or {}
        if commits.get("head_sha") != request["sha"] or not commits.get("base_sha"):
            raise Unavailable(f"GitLab has not yet worked out the diff of {self._link}")
        self._latest = request
        is_open = request["state"] == "opened"
        return PullRequest(request["sha"], commits["base_sha"], request["target_branch"], is_open)

    async def own_name(self) -> str:
        return str((await self._api.get("/user"))["username"])

    async def is_maintainer(self, user: User) -> bool:
        with suppress(NotFound):
            member = await self._api.get(f"{self._project}/members/all/{user.id}")
            return bool(member["access_level"] >= _MAINTAINER)
        return False

    async def comments(self) -> list[Comment]:
        return [
            Comment(note["id"], User(note["author"]["username"], note["author"]["id"]), note["body"], discussion["id"])
            for discussion in await self._api.pages(f"{self._request}/discussions")
            for note in discussion["notes"]
            if not note["system"]
        ]

    async def add_comment(self, body: str) -> None:
        await self._api.send("POST", f"{self._request}/notes", body=body)

    async def add_inline(self, pull: PullRequest, comments: Sequence[InlineComment]) -> None:
        commits = {"base_sha": pull.base, "start_sha": self._latest["diff_refs"]["start_sha"], "head_sha": pull.head}
        for comment in comments:
            anchor = comment.anchor
            lines = {"new_line": anchor.line} | ({"old_line": anchor.old_line} if anchor.old_line else {})
            position = {"position_type": "text", "old_path": anchor.old_path, "new_path": anchor.path} | commits | lines
            with suppress(Rejected):
                await self._api.send("POST", f"{self._request}/discussions", body=comment.body, position=position)

    async def edit(self, comment: Comment, body: str) -> None:
        await self._api.send("PUT", f"{self._request}/notes/{comment.id}", body=body)

    async def resolve(self, comment: Comment, resolved: bool) -> None:
        with suppress(PermissionDenied):
            await self._api.send("PUT", f"{self._request}/discussions/{comment.thread}", resolved=resolved)

    async def set_status(self, commit: str, status: Status, description: str) -> None:
        # A status gates the merge only as part of the request's own pipeline, which for a fork is in the fork.
        pipeline = self._latest.get("head_pipeline") or {}
        if pipeline.get("sha") == commit:
            project, place = pipeline["project_id"], {"pipeline_id": pipeline["id"], "ref": pipeline["ref"]}
        else:
            project, place = self._latest["source_project_id"], {"ref": self._latest["source_branch"]}
        fields = {"name": STATUS_NAME, "description": description, "target_url": str(self._link), **place}
        try:
            path = f"/projects/{project}/statuses/{commit}"
            await self._api.send("POST", path, state=_STATES.get(status, "failed"), **fields)
        except Rejected as error:
            if "Cannot transition" not in str(error):  # which means that it is in that state already
                raise

    def suggestion_tag(self, anchor: Anchor) -> str | None:
        return f"suggestion:-{anchor.line - anchor.first}+{anchor.last - anchor.line}"
