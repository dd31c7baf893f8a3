"""The part of GitHub's API that Gitea copies."""

from typing import Any

from prparty.forges.forge import STATUS_NAME, Comment, PullRequest, Status, User
from prparty.forges.hosts.api import Api
from prparty.forges.links import Link

_STATES = {Status.RUNNING: "pending", Status.PASSED: "success", Status.FAILED: "failure"}


class GitHubShaped:
    def __init__(self, link: Link, api: Api) -> None:
        self._link, self._api = link, api
        self._repository = f"/repos/{link.repository}"
        self._pull = f"{self._repository}/pulls/{link.number}"
        self._conversation = f"{self._repository}/issues/{link.number}/comments"

    async def git_token(self) -> str:
        return await self._api.token()

    async def pull_request(self) -> PullRequest:
        pull = await self._api.get(self._pull)
        # After a merge, Gitea's base is a branch that holds the head, and nothing would differ from it.
        base = (pull.get("merged") and pull.get("merge_base")) or pull["base"]["sha"]
        return PullRequest(pull["head"]["sha"], base, pull["base"]["ref"], is_open=pull["state"] == "open")

    async def add_comment(self, body: str) -> None:
        await self._api.send("POST", self._conversation, body=body)

    async def set_status(self, commit: str, status: Status, description: str) -> None:
        await self._api.send(
            "POST",
            f"{self._repository}/statuses/{commit}",
            state=_STATES.get(status, "error"),
            context=STATUS_NAME,
            description=description,
            target_url=str(self._link),
        )

    async def _may_write(self, user: User) -> bool:
        answer = await self._api.get(f"{self._repository}/collaborators/{user.name}/permission")
        return answer["permission"] in ("write", "admin", "owner")


def comment_from(fields: dict[str, Any], thread: str = "") -> Comment:
    # An imported comment stands under the importer's name, and a deleted user's under none.
    user = (not fields.get("original_author") and fields["user"]) or {"login": "", "id": 0}
    return Comment(fields["id"], User(user["login"], user["id"]), fields["body"] or "", thread)
