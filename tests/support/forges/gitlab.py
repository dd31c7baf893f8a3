"""A GitLab server with one merge request, which refuses what GitLab's documentation says it would."""

import re
from typing import ClassVar

from tests.support.forges.fake import USER_IDS, FakeForge, Refusal
from tests.support.forges.project import BOT, MAINTAINER

_PROJECT = "/api/v4/projects/(?:acme%2Fretail%2Fshop|9)"
_REQUEST = f"{_PROJECT}/merge_requests/7"


class FakeGitLab(FakeForge):
    kind, repository = "gitlab", "acme/retail/shop"
    limit_refusal = Refusal(429, "Retry later", {"Retry-After": "1"})
    inline_request, summary_request = "POST .*/discussions", "POST .*/notes"
    states: ClassVar = {"running": "running", "success": "passed", "failed": "failed", "canceled": "failed"}
    unplaceable = None
    routes = (
        ("GET", "/api/v4/user", "_user"),
        ("GET", _REQUEST, "_request"),
        ("GET", f"{_REQUEST}/discussions", "_discussions"),
        ("POST", f"{_REQUEST}/discussions", "_discuss"),
        ("PUT", rf"{_REQUEST}/discussions/d(\d+)", "_resolve"),
        ("POST", f"{_REQUEST}/notes", "_note"),
        ("PUT", rf"{_REQUEST}/notes/(\d+)", "_edit"),
        ("POST", rf"{_PROJECT}/statuses/(\w{{40}})", "_status"),
        ("GET", rf"{_PROJECT}/members/all/(\d+)", "_member"),
    )

    @property
    def url(self):
        return f"{self.origin}/{self.repository}/-/merge_requests/7"

    def push_event(self):
        fields = {"iid": 7, "action": "update", "oldrev": self.base, "last_commit": {"id": self.head}}
        return self._event("merge_request", fields)

    def comment_event(self, note):
        fields = {"noteable_type": "MergeRequest", "note": note.body}
        return self._event("note", fields, merge_request={"iid": 7}, user=_user(note.author))

    def delivery_headers(self, event, body, secret):
        return {"X-Gitlab-Token": secret}

    def _event(self, kind, fields, **more):
        project = {"path_with_namespace": self.repository}
        return kind, {"object_kind": kind, "project": project, "object_attributes": fields, **more}

    def _user(self, call):
        return _user(BOT)

    def _request(self, call):
        return {
            "state": "opened" if self.is_open else "closed",
            "sha": self.head,
            "diff_refs": {"base_sha": self.base, "start_sha": self.base, "head_sha": self.head},
            "target_branch": "main",
            "source_branch": "topic",
            "source_project_id": 9,
            "head_pipeline": None,
        }

    def _discussions(self, call):
        threads = {}
        for note in self.notes:
            fields = {"id": note.id, "author": _user(note.author), "body": note.body, "system": False}
            threads.setdefault(note.thread, []).append(fields)
        return self.page(call, [{"id": f"d{thread}", "notes": notes} for thread, notes in threads.items()])

    def _discuss(self, call):
        at = call.body["position"]
        commit, path, line = at["head_sha"], at["new_path"], at["new_line"]
        lines = {} if path == self.unplaceable else self.diff_lines(commit, path)
        expected = "text", self.base, self.base, self.old_path(commit, path)
        is_sound = (at["position_type"], at["base_sha"], at["start_sha"], at["old_path"]) == expected
        if not is_sound or line not in lines or lines[line][1] != at.get("old_line"):
            raise Refusal(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
        return {"id": self.say(BOT, _checked(call.body["body"]), path=path, line=line).id}

    def _resolve(self, call, number):
        self.note(number).resolved = call.body["resolved"]
        return {}

    def _note(self, call):
        return {"id": self.say(BOT, _checked(call.body["body"])).id}

    def _edit(self, call, number):
        if self.note(number).author != BOT:
            raise Refusal(403, "403 Forbidden")
        self.note(number).body = _checked(call.body["body"])
        return {}

    def _status(self, call, commit):
        state = self.states[call.body["state"]]
        if state == self.status(commit) == "running":
            raise Refusal(400, "Cannot transition status via :run from :running")
        self.statuses.append((commit, state))
        return {}

    def _member(self, call, number):
        return {"access_level": 40 if int(number) == USER_IDS[MAINTAINER] else 30}


def _user(name):
    return {"username": name, "id": USER_IDS[name]}


def _checked(body):
    """GitLab would run a quick action with the bot's rights. Here it fails the test."""
    if len(body) > 1_000_000 or re.search(r"^/\w", body, re.MULTILINE):
        raise Refusal(400, "the note is too long, or holds a quick action")
    return body
