"""Real git repositories, and the real command run on them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

PRPARTY = str(Path(sys.executable).with_name("prparty"))
GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
}


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", "--template=")

    def git(self, *args):
        environment = os.environ | GIT_ENVIRONMENT
        done = subprocess.run(["git", *args], cwd=self.path, env=environment, capture_output=True, check=True)
        return done.stdout.decode(errors="replace")

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes the file."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD").strip()

    def review(self, *args, env=None):
        """The result of `prparty review --format json`."""
        done = prparty("review", "--format", "json", *args, cwd=self.path, env=env)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)


def prparty(*args, cwd=None, env=None, stdin=None):
    return subprocess.run(
        [PRPARTY, *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=120,
    )
