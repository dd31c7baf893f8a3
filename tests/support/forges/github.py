"""A GitHub Enterprise server with one pull request, which refuses what GitHub's documentation says it would."""

import hmac
import time
from typing import ClassVar

import jwt

from tests.support.forges.fake import USER_IDS, FakeForge, Refusal
from tests.support.forges.project import BOT, MAINTAINER

_REPO = "/api/v3/repos/acme/shop"
_PULL = f"{_REPO}/pulls/7"


class FakeGitHub(FakeForge):
    kind, repository = "github", "acme/shop"
    limit_refusal = Refusal(403, "You have exceeded a secondary rate limit", {"Retry-After": "1"})
    inline_request, summary_request = "POST .*/reviews", "POST .*/issues/7/comments"
    states: ClassVar = {"pending": "running", "success": "passed", "failure": "failed", "error": "failed"}
    app_public_key = None
    may_resolve = True
    unplaceable = None  # a path whose diff the forge does not show
    routes = (
        ("GET", _PULL, "_pull"),
        ("GET", f"{_REPO}/(issues|pulls)/7/comments", "_comments"),
        ("POST", f"{_REPO}/issues/7/comments", "_comment"),
        ("POST", f"{_PULL}/reviews", "_review"),
        ("POST", f"{_PULL}/comments", "_single"),
        ("PATCH", rf"{_REPO}/(issues|pulls)/comments/(\d+)", "_edit"),
        ("POST", rf"{_REPO}/statuses/(\w{{40}})", "_status"),
        ("GET", rf"{_REPO}/collaborators/(\w+)/permission", "_permission"),
        ("POST", "/api/graphql", "_graph"),
        ("GET", f"{_REPO}/installation", "_installation"),
        ("POST", "/api/v3/app/installations/5/access_tokens", "_access_token"),
    )

    @property
    def url(self):
        return f"{self.origin}/acme/shop/pull/7"

    def push_event(self):
        pull = {"number": 7, "head": {"sha": self.head}}
        repository = {"full_name": self.repository, "clone_url": f"{self.origin}/elsewhere.git"}
        return "pull_request", {"action": "synchronize", "pull_request": pull, "repository": repository}

    def comment_event(self, note):
        issue = {"number": 7, "pull_request": {"url": self.url}}
        fields = {"issue": issue, "comment": {"body": note.body}, "sender": _user(note.author)}
        return "issue_comment", {"action": "created", "repository": {"full_name": self.repository}, **fields}

    def delivery_headers(self, event, body, secret):
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        return {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}

    def check_rights(self, call):
        if "installation" not in call.path:
            return super().check_rights(call)
        claims = jwt.decode(call.token, self.app_public_key, algorithms=["RS256"], issuer="42")
        if claims["exp"] > time.time() + 600:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        return None

    def _installation(self, call):
        return {"id": 5}

    def _access_token(self, call):
        assert call.body == {"repositories": ["shop"]}
        self.use_token("ghs_42_" + "installation." * 20)
        return {"token": self.token}

    def _pull(self, call):
        state = "open" if self.is_open else "closed"
        return {"state": state, "head": {"sha": self.head}, "base": {"sha": self.base, "ref": "main"}}

    def _comments(self, call, place):
        notes = [note for note in self.notes if bool(note.path) == (place == "pulls")]
        replies = {note.id: {"in_reply_to_id": note.thread} for note in notes if note.thread != note.id}
        return self.page(
            call, [{"id": n.id, "user": _user(n.author), "body": n.body, **replies.get(n.id, {})} for n in notes]
        )

    def _comment(self, call):
        return {"id": self.say(BOT, _checked(call.body["body"])).id}

    def _review(self, call):
        if call.body.get("event") == "COMMENT":  # without one it stays pending, and nobody sees it
            _checked(call.body.get("body"))
            self._place(call.body["commit_id"], call.body["comments"])
        return {}

    def _single(self, call):
        return self._place(call.body["commit_id"], [call.body])

    def _place(self, commit, comments):
        for comment in comments:
            lines = {} if comment["path"] == self.unplaceable else self.diff_lines(commit, comment["path"])
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            is_range_sound = "start_line" not in comment or (first < last and comment["start_side"] == "RIGHT")
            if not (first in lines and last in lines and lines[first][0] == lines[last][0] and is_range_sound):
                raise Refusal(422, "Line could not be resolved")
            _checked(comment["body"])
        for each in comments:
            self.say(BOT, each["body"], path=each["path"], line=each["line"], start_line=each.get("start_line", 0))
        return {}

    def _edit(self, call, place, number):
        note = self.note(number)
        if note.author != BOT or bool(note.path) != (place == "pulls"):
            raise Refusal(404, "Not Found")
        note.body = _checked(call.body["body"])
        return {}

    def _status(self, call, commit):
        if len(call.body["description"]) > 140:
            raise Refusal(422, "description is too long")
        self.statuses.append((commit, self.states[call.body["state"]]))
        return {}

    def _permission(self, call, name):
        return {"permission": "write" if name == MAINTAINER else "read"}

    def _graph(self, call):
        query, variables = call.body["query"], call.body["variables"]
        if "viewer" in query:
            return {"data": {"viewer": {"login": BOT}}}
        if "reviewThreads" in query:
            firsts = [note.id for note in self.notes if note.path and note.id == note.thread]
            start = int(variables["after"] or 0)
            end = start + self.page_size
            nodes = [{"id": f"T{n}", "comments": {"nodes": [{"fullDatabaseId": str(n)}]}} for n in firsts[start:end]]
            threads = {"nodes": nodes, "pageInfo": {"hasNextPage": end < len(firsts), "endCursor": str(end)}}
            return {"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}
        if not self.may_resolve:
            return {"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]}
        self.note(variables["id"][1:]).resolved = "unresolve" not in query
        return {"data": {}}


def _user(name):
    return {"login": name, "id": USER_IDS[name]}


def _checked(body):
    if not body or len(body) > 65_536:
        raise Refusal(422, "Body is missing or too long (maximum is 65536 characters)")
    return body
