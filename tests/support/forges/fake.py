"""What the GitHub and GitLab fakes share: a real git server, one pull request, small pages, and mishaps on demand."""

import base64
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.forges.project import BASE, BOT, MAINTAINER, SECRET, STRANGER, Note, Project
from tests.support.git_server import git_server
from tests.support.repositories import Repo

USER_IDS = {BOT: 1, MAINTAINER: 2, STRANGER: 3}
TOKEN = "token-of-the-bot"


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.answer = status, {"message": message}, headers or {}


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: dict
    token: str


class FakeForge(Project):
    page_size = 3  # a forge may give fewer than were asked for, and a few comments then need paging
    routes = ()  # of method, path pattern and method name

    def __init__(self, server):
        self.server, self.origin = server, server.origin
        self.repo = Repo(server.root / f"{self.repository}.git")
        self.base = self.head = self.repo.commit(BASE)
        self.repo.git("checkout", "-qb", "topic")
        self.notes, self.statuses, self.calls, self.impatient_calls = [], [], [], []
        self.is_open, self.is_read_only = True, False
        self._mishaps, self._limited_until, self._lock = [], 0, threading.RLock()
        self.use_token(TOKEN)
        prefix = f"PRPARTY_{self.kind.upper()}_"
        self.env = {f"{prefix}URL": self.origin, f"{prefix}TOKEN": TOKEN, f"{prefix}WEBHOOK_SECRET": SECRET}

    @classmethod
    @contextmanager
    def serving(cls, root):
        with git_server(root) as server:
            forge = cls(server)
            server.RequestHandlerClass = _with_api(server.RequestHandlerClass, forge)
            yield forge

    def use_token(self, token):
        self.token = token
        self.server.required_authorization = "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()

    def push(self, files):
        self.head = self.repo.commit(files)

    def rebase(self, files):
        """Moves the base branch on, and the pull request onto it."""
        self.repo.git("checkout", "-q", "main")
        self.base = self.repo.commit(files)
        self.repo.git("rebase", "-q", "main", "topic")
        self.head = self.repo.git("rev-parse", "HEAD").strip()

    def say(self, author, body, reply_to=None, **place):
        with self._lock:
            note = Note(len(self.notes) + 101, author, body, **place)
            note.thread, note.path = (reply_to.thread, reply_to.path) if reply_to else (note.id, note.path)
            self.notes.append(note)
            return note

    def status(self, commit=None):
        return next((state for sha, state in reversed(self.statuses) if sha == (commit or self.head)), None)

    def writes(self):
        return [call for call in self.calls if call.method != "GET" and not call.path.endswith("graphql")]

    def deliver(self, gateway, payload=None, secret=SECRET):
        event, payload = payload or self.push_event()
        body = json.dumps(payload).encode()
        headers = self.delivery_headers(event, body, secret)
        return httpx.post(
            f"{gateway.url}/webhooks/{self.kind}", content=body, headers=headers, verify=False, timeout=60
        )

    def once(self, request, action, *, afterwards=False, skip=0):
        """Calls `action` at one request whose "METHOD path" fits, before or after it takes effect."""
        self._mishaps.append([request, action, afterwards, skip])

    def outage(self):
        raise Refusal(502, "Bad Gateway")

    def rate_limit(self):
        self._limited_until = time.monotonic() + 1
        raise self.limit_refusal

    def diff_lines(self, commit, path):
        """By new line: the number of its hunk, and its old line if it is unchanged. As git shows them."""
        lines, hunk = {}, 0
        paths = dict.fromkeys((path, self.old_path(commit, path)))
        for row in self.repo.git("diff", "-M", "-U3", f"{self.base}...{commit}", "--", *paths).split("\n"):
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
                old, new, hunk = int(header[1]), int(header[2]), hunk + 1
            elif hunk and row[:1] in (" ", "+", "-"):
                if row[0] != "-":
                    lines[new] = hunk, old if row[0] == " " else None
                old, new = old + (row[0] != "+"), new + (row[0] != "-")
        return lines

    def old_path(self, commit, path):
        rows = self.repo.git("diff", "-M", "--name-status", f"{self.base}...{commit}").splitlines()
        return next((row.split("\t")[1] for row in rows if row.endswith(f"\t{path}")), path)

    def note(self, number):
        return self.notes[int(number) - 101]

    def page(self, call, items):
        number = int(call.query.get("page", 1))
        more = {"Link": f'<{self.origin}{call.path}?page={number + 1}>; rel="next"'}
        end = number * self.page_size
        return 200, items[end - self.page_size : end], more if end < len(items) else {}

    def answer(self, call):
        self.calls.append(call)
        try:
            if time.monotonic() < self._limited_until:
                self.impatient_calls.append(call)
                raise self.limit_refusal
            self._misbehave(call, afterwards=False)
            with self._lock:
                answer = self._route(call)
            self._misbehave(call, afterwards=True)
        except Refusal as refusal:
            return refusal.answer
        return answer if isinstance(answer, tuple) else (200, answer, {})

    def check_rights(self, call):
        if call.token != self.token:
            raise Refusal(401, "Bad credentials")
        if self.is_read_only and call in self.writes():
            raise Refusal(403, "Resource not accessible by integration")

    def _route(self, call):
        self.check_rights(call)
        for method, pattern, name in self.routes:
            if method == call.method and (match := re.fullmatch(pattern, call.path)):
                return getattr(self, name)(call, *match.groups())
        raise Refusal(404, "Not Found")

    def _misbehave(self, call, afterwards):
        for mishap in list(self._mishaps):
            if mishap[2] == afterwards and re.search(mishap[0], f"{call.method} {call.path}"):
                mishap[3] -= 1
                if mishap[3] < 0:
                    self._mishaps.remove(mishap)
                    mishap[1]()


def _with_api(git_handler, forge):
    class Handler(git_handler):
        def do_GET(self):  # noqa: N802
            if not self.path.startswith("/api/"):
                return super().do_GET()
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token = self.headers.get("Authorization", "").removeprefix("Bearer ")
            call = Call(self.command, url.path, dict(parse_qsl(url.query)), json.loads(body or "{}"), token)
            status, content, headers = forge.answer(call)
            with suppress(ConnectionError):  # a test killed the caller
                self._answer(status, headers, json.dumps(content).encode())
            return None

        do_PUT = do_PATCH = do_GET  # noqa: N815

    return Handler
