"""A real Gitea on loopback, and pull requests in it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.forges.project import BASE, BOT, MAINTAINER, SECRET, STRANGER, Note, Project
from tests.support.programs import program
from tests.support.repositories import Repo
from tests.support.servers import PATIENCE, eventually

_PASSWORD = "only-for-this-test"
_NOBODY = 65534
_SETTINGS = """
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
"""


class Gitea:
    def __init__(self, origin, client):
        self.origin, self._client, self.tokens = origin, client, {}

    def api(self, user, method, path, **fields):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        response = self._client.request(method, f"{self.origin}/api/v1{path}", headers=headers, json=fields or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def is_up(self):
        with suppress(httpx.TransportError):
            return self._client.get(f"{self.origin}/api/healthz").is_success

    def add_token(self, user):
        fields = {
            "name": "test",
            "scopes": ["write:repository", "write:issue", "read:user"] if user == BOT else ["all"],
        }
        response = self._client.post(f"{self.origin}/api/v1/users/{user}/tokens", auth=(user, _PASSWORD), json=fields)
        self.tokens[user] = response.json()["sha1"]


@contextmanager
def running_gitea():
    binary = program("gitea")
    with tempfile.TemporaryDirectory() as home, httpx.Client(verify=False, timeout=PATIENCE) as client:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        user = "nobody" if os.geteuid() == 0 else "tester"
        settings = Path(home, "app.ini")
        settings.write_text(_SETTINGS.format(home=home, port=port, user=user))
        options = {"cwd": home, "env": {"HOME": home, "USER": user, "PATH": "/usr/bin:/bin:" + os.environ["PATH"]}}
        if os.geteuid() == 0:  # Gitea refuses to run as root, and another user may not reach root's copy
            binary = shutil.copy(binary, home)
            for path in (home, settings):
                os.chown(path, _NOBODY, _NOBODY)
            options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        gitea = Gitea(f"http://127.0.0.1:{port}", client)
        with subprocess.Popen([binary, "web", "-c", settings], **options) as process:
            try:
                eventually(lambda: process.poll() is not None or gitea.is_up())
                account = ["--username", MAINTAINER, "--password", _PASSWORD, "--email", "m@example.com", "--admin"]
                subprocess.run([binary, "admin", "user", "create", "-c", settings, *account], check=True, **options)
                gitea.add_token(MAINTAINER)
                for name in (BOT, STRANGER):
                    fields = {"email": f"{name}@example.com", "password": _PASSWORD, "must_change_password": False}
                    gitea.api(MAINTAINER, "POST", "/admin/users", username=name, **fields)
                    gitea.add_token(name)
                gitea.api(MAINTAINER, "POST", "/orgs", username="acme")
                yield gitea
            finally:
                process.kill()


class GiteaProject(Project):
    """A private repository. Its first push opens the pull request."""

    def __init__(self, gitea, folder, name):
        self._gitea, self._path, self._is_open = gitea, f"/repos/acme/{name}", False
        self.url = f"{gitea.origin}/acme/{name}/pulls/1"
        self.env = {"PRPARTY_GITEA_URL": gitea.origin, "PRPARTY_GITEA_TOKEN": gitea.tokens[BOT]}
        gitea.api(MAINTAINER, "POST", "/orgs/acme/repos", name=name, private=True)
        for user, permission in ((BOT, "admin"), (STRANGER, "read")):
            self.api("PUT", f"/collaborators/{user}", permission=permission)
        self.repo = Repo(folder)
        remote = gitea.origin.replace("://", f"://{MAINTAINER}:{gitea.tokens[MAINTAINER]}@")
        self.repo.git("remote", "add", "origin", f"{remote}/acme/{name}.git")
        self.repo.commit(BASE)
        self.repo.git("checkout", "-qb", "topic")

    def api(self, method, path, user=MAINTAINER, **fields):
        return self._gitea.api(user, method, self._path + path, **fields)

    def push(self, files):
        self.head = self.repo.commit(files)
        self.repo.git("push", "-q", "origin", "main", "topic")
        if not self._is_open:
            eventually(lambda: not self.api("GET", "")["empty"])
            self._is_open = self.api("POST", "/pulls", head="topic", base="main", title="Find users")
        eventually(lambda: self.head in self.repo.git("ls-remote", "origin", "refs/pull/1/head"))

    def notify(self, gateway):
        config = {"url": f"{gateway.url}/webhooks/gitea", "content_type": "json", "secret": SECRET}
        self.api("POST", "/hooks", type="gitea", active=True, config=config, events=["pull_request", "issue_comment"])

    def say(self, author, body):
        self.api("POST", "/issues/1/comments", author, body=body)

    def status(self):
        [latest] = self.api("GET", f"/commits/{self.head}/status")["statuses"] or [{"status": None}]
        return {"pending": "running", "success": "passed", "failure": "failed"}.get(latest["status"], latest["status"])

    @property
    def notes(self):
        comments, page = self.api("GET", "/issues/1/comments"), 0
        while reviews := self.api("GET", f"/pulls/1/reviews?page={(page := page + 1)}"):
            for review in reviews:
                comments += self.api("GET", f"/pulls/1/reviews/{review['id']}/comments")
        return [Note(c["id"], c["user"]["login"], c["body"], c.get("path", ""), c.get("position", 0)) for c in comments]
