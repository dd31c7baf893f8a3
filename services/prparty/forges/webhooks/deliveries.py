"""Which deliveries ask for a review. A job keeps only where to look: the rest is asked of the forge when it runs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prparty.forges.posting.commands import parse_command
from prparty.forges.settings import Kind
from prparty.runtime.errors import BadInput

_PULL_ACTIONS = ("opened", "reopened", "synchronize", "synchronized")


@dataclass(frozen=True)
class Job:
    kind: str
    repository: str
    number: int
    head: str = ""  # that the delivery announced
    commander: str = ""  # for a command, its author's name and id
    commander_id: int = 0
    attempt: int = 0

    @property
    def pull_key(self) -> str:
        return f"{self.kind}:{self.repository.lower()}:{self.number}:"


def job_for(kind: Kind, headers: Mapping[str, str], body: bytes) -> Job | None:
    try:
        payload = json.loads(body)
        if kind == Kind.GITLAB:
            return _gitlab_job(payload)
        return _github_job(kind, headers.get("x-github-event", ""), payload)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(f"this is not a {kind} delivery; the webhook's content type must be application/json") from None


def _github_job(kind: Kind, event: str, payload: Any) -> Job | None:
    """Gitea names its events and fields as GitHub does."""
    action, issue = payload.get("action"), payload.get("issue") or {}
    pull = payload.get("pull_request") or (issue if issue.get("pull_request") else None)
    if not pull:
        return None
    place = kind.value, str(payload["repository"]["full_name"]), int(pull["number"])
    if event == "pull_request":
        is_retargeted = action == "edited" and {"base", "ref"} & set(payload.get("changes") or ())
        return Job(*place, head=str(pull["head"]["sha"])) if action in _PULL_ACTIONS or is_retargeted else None
    text = (payload.get("comment") or {}).get("body") or ""
    if parse_command(text):  # written, edited or deleted
        return Job(*place, commander=str(payload["sender"]["login"]), commander_id=int(payload["sender"]["id"]))
    return None


def _gitlab_job(payload: Any) -> Job | None:
    event, fields = payload.get("object_kind"), payload.get("object_attributes") or {}
    if event == "merge_request":
        has_moved = fields.get("oldrev") or "target_branch" in (payload.get("changes") or ())
        if fields.get("action") in ("open", "reopen") or (fields.get("action") == "update" and has_moved):
            repository = str(payload["project"]["path_with_namespace"])
            return Job(Kind.GITLAB.value, repository, int(fields["iid"]), head=str(fields["last_commit"]["id"]))
    elif event == "note" and fields.get("noteable_type") == "MergeRequest" and parse_command(fields["note"]):
        place = Kind.GITLAB.value, str(payload["project"]["path_with_namespace"]), int(payload["merge_request"]["iid"])
        return Job(*place, commander=str(payload["user"]["username"]), commander_id=int(payload["user"]["id"]))
    return None
