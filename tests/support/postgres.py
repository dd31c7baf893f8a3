"""A real PostgreSQL, started once for each test process: from the local programs, or else in a container."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg

from tests.support.programs import program


def new_postgres_database():
    """The URL of an empty database."""
    server, name = _shared_server(), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


class LocalPostgres:
    def __init__(self, durable=False):
        self._programs = Path(_installed() or program("pg_ctl")).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = tempfile.mkdtemp(prefix="prparty-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"postgresql://postgres@127.0.0.1:{port}"
        self._options = f"-p {port} -h 127.0.0.1 -k '' -c fsync={'on' if durable else 'off'}"
        self._run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8")
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={self._options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def stalled(self):
        """Connections stay open, and nothing is answered."""
        first = int(Path(self._folder, "data/postmaster.pid").read_text().split()[0])
        with psycopg.connect(f"{self.url}/postgres") as connection:
            os.kill(first, signal.SIGSTOP)
            others = [row[0] for row in connection.execute("SELECT pid FROM pg_stat_activity")]
        try:
            _signal(others, signal.SIGSTOP)
            yield
        finally:
            _signal([*others, first], signal.SIGCONT)

    @contextmanager
    def killed(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, name, *arguments):
        command = [self._programs / name, *arguments, "--pgdata=data"]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def _signal(processes, number):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


def _installed():
    """Debian keeps the server's programs off the PATH."""
    return shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)


@cache
def _shared_server():
    if not _installed() and _engine_runs():
        from testcontainers.postgres import PostgresContainer

        container = PostgresContainer("postgres:15-alpine", dbname="postgres", driver=None).start()
        atexit.register(container.stop)
        return container.get_connection_url().removesuffix("/postgres")
    server = LocalPostgres()
    atexit.register(server.remove)
    return server.url


def _engine_runs():
    import docker

    try:
        return docker.from_env().ping()
    except docker.errors.DockerException:
        return False
