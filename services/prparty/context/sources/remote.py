"""Compares two revisions of a repository that has to be fetched first."""

import asyncio
import fcntl
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from prparty.context.clones.cache import CloneCache, locked
from prparty.context.clones.fetch import clone_git, fetch, local_ref
from prparty.context.clones.settings import CloneSettings
from prparty.context.comparison import Comparison
from prparty.context.limits import MEGABYTE
from prparty.context.remote_url import RemoteUrl, parse_url
from prparty.context.sources import local
from prparty.context.sources.revisions import Commit, find_commit
from prparty.runtime.deadlines import checkpoint, time_left
from prparty.runtime.errors import BadInput, PastLimit, Unavailable
from prparty.v1.source_pb2 import RemoteRepository

_MOST_FETCHES = 32  # running or waiting for their clone, in one process
_POLL_SECONDS = 0.02
_ANSWER_SECONDS = 0.3  # of the deadline, kept for saying that the fetch carries on
_REVISION = r"(?!.*(?:\.\.|//|/\.|@\{|\.lock(?:/|$)))\w[^\x00-\x20\x7f~^:?*\[\\]{0,250}(?<![./])"
_COMMIT_ID = r"[0-9a-f]{40}"

_Job = tuple[RemoteUrl, tuple[str, ...]]


class Remotes:
    def __init__(self, settings: CloneSettings, home: Path) -> None:
        self._settings = settings
        self._cache = CloneCache(home.absolute() / "clones", settings.clone_cache_megabytes * MEGABYTE)
        self._lock = threading.Lock()
        self._waiting: dict[_Job, Future[None]] = {}
        self._fetches = 0

    async def refresh(self, source: RemoteRepository) -> None:
        """Waits for the fetch without holding a worker thread, so that slow hosts can't stall other reviews."""
        url, revisions = self._checked(source)
        if missing := _to_fetch(self._cache.folder(url) / "git", revisions):
            outcome = self._start((url, missing))
            while not _has_ended(outcome, url):  # noqa: ASYNC110 - the outcome belongs to a thread
                await asyncio.sleep(_POLL_SECONDS)

    @contextmanager
    def compare(self, source: RemoteRepository, *, refreshed: bool) -> Iterator[Comparison]:
        url, revisions = self._checked(source)
        with self._cache.using(url) as folder:
            # A clone that was just refreshed may have been evicted since.
            if missing := _to_fetch(folder / "git", revisions, refs_are_fresh=refreshed):
                outcome = self._start((url, missing))
                while not _has_ended(outcome, url):
                    checkpoint()
                    time.sleep(_POLL_SECONDS)
            with clone_git(folder / "git") as git:
                commits = []
                for revision in revisions:
                    if not (commit := find_commit(git, local_ref(revision))):
                        raise BadInput(f"{revision!r} is not a commit")
                    commits.append(Commit(revision, commit.id, commit.text))
                yield local.compare_from(git, commits[1] if source.base else None, commits[0])

    def _checked(self, source: RemoteRepository) -> tuple[RemoteUrl, list[str]]:
        url = parse_url(source.url)
        self._settings.require_allowed(url)
        return url, [_checked_revision(revision) for revision in (source.head or "HEAD", source.base) if revision]

    def _start(self, job: _Job) -> Future[None]:
        """Requests share a fetch that has not begun. One that has may have seen a branch before its last push."""
        with self._lock:
            if job not in self._waiting:
                if self._fetches >= _MOST_FETCHES:
                    raise PastLimit("too many repositories are being fetched; try again in a few seconds")
                self._fetches += 1
                self._waiting[job] = Future()
                # A thread of its own has no deadline, so the fetch outlasts the call that began it.
                threading.Thread(target=self._run, args=(job, self._waiting[job]), daemon=True).start()
            return self._waiting[job]

    def _run(self, job: _Job, outcome: Future[None]) -> None:
        try:
            try:
                self._fetch_in_turn(job)
            finally:
                self._leave_queue(job, outcome)
                with self._lock:
                    self._fetches -= 1
                self._cache.trim()
        except OSError as error:
            outcome.set_exception(Unavailable(f"the clone cache can't be used: {error.strerror}"))
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    def _fetch_in_turn(self, job: _Job) -> None:
        url, revisions = job
        with self._cache.using(url) as folder:
            while True:
                with locked(folder / "fetcher", fcntl.LOCK_EX) as lock:
                    if lock is not None:
                        self._leave_queue(job, self._waiting[job])
                        if missing := _to_fetch(folder / "git", list(revisions)):
                            fetch(folder / "git", url, missing, self._settings, lock)
                        return
                time.sleep(_POLL_SECONDS)

    def _leave_queue(self, job: _Job, outcome: Future[None]) -> None:
        with self._lock:
            if self._waiting.get(job) is outcome:
                del self._waiting[job]


def _checked_revision(revision: str) -> str:
    if not re.fullmatch(_REVISION, revision):
        raise BadInput(f"{revision[:80]!r} is not a branch, a tag, a ref or a commit id")
    return revision.lower() if re.fullmatch(_COMMIT_ID, revision.lower()) else revision


def _to_fetch(repository: Path, revisions: list[str], *, refs_are_fresh: bool = False) -> tuple[str, ...]:
    """A branch may have moved. A commit can't, and its ref is written only once all its history has arrived."""

    def is_current(revision: str) -> bool:
        can_move = not refs_are_fresh and not re.fullmatch(_COMMIT_ID, revision)
        return not can_move and (repository / local_ref(revision)).exists()

    return tuple(revision for revision in dict.fromkeys(revisions) if not is_current(revision))


def _has_ended(outcome: Future[None], url: RemoteUrl) -> bool:
    """Raises the fetch's error, or says that it carries on when the caller's time is nearly up."""
    if outcome.done():
        outcome.result()
        return True
    if (left := time_left()) is not None and left < _ANSWER_SECONDS:
        raise Unavailable(f"{url} is still being fetched; that carries on, so try again shortly")
    return False
