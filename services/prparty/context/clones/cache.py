"""Bare clones on disk. File locks make them safe among threads and among processes."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prparty.context.remote_url import RemoteUrl
from prparty.runtime.deadlines import checkpoint

_MOST_CLONES = 1_000
_POLL_SECONDS = 0.02


class CloneCache:
    """Each clone has a folder: `git/`, a lock that its users share, and a lock for the one that fetches."""

    def __init__(self, root: Path, most_bytes: int) -> None:
        self._root, self._most_bytes = root, most_bytes

    def folder(self, url: RemoteUrl) -> Path:
        return self._root / hashlib.sha256(str(url).removesuffix(".git").encode()).hexdigest()[:32]

    @contextmanager
    def using(self, url: RemoteUrl) -> Iterator[Path]:
        """The clone's folder, which is not evicted while the block runs."""
        folder = self.folder(url)
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        while True:
            folder.mkdir(mode=0o700, exist_ok=True)
            with locked(folder / "users", fcntl.LOCK_SH) as lock:
                if lock is not None:
                    os.utime(folder)
                    yield folder
                    return
            checkpoint()
            time.sleep(_POLL_SECONDS)

    def trim(self) -> None:
        """Evicts the clones that were used longest ago, and those that a failed fetch left empty."""
        clones = []
        for folder in self._root.iterdir():
            with suppress(FileNotFoundError):
                clones.append((folder.stat().st_mtime, folder, size_of(folder)))
        total, count = sum(size for _, _, size in clones), len(clones)
        for _, folder, size in sorted(clones):
            if total > self._most_bytes or count > _MOST_CLONES or not size:
                with locked(folder / "users", fcntl.LOCK_EX) as lock:
                    if lock is not None:
                        discard(folder / "git")
                        shutil.rmtree(folder, ignore_errors=True)
                        total, count = total - size, count - 1


@contextmanager
def locked(path: Path, kind: int) -> Iterator[int | None]:
    """The lock's descriptor, or None if it was not free. A file that was evicted in the meantime locks nothing."""
    try:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    except FileNotFoundError:
        yield None
        return
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            is_held = os.path.samestat(os.fstat(descriptor), path.stat())
        except (BlockingIOError, FileNotFoundError):
            is_held = False
        yield descriptor if is_held else None
    finally:
        os.close(descriptor)


def discard(repository: Path) -> None:
    """HEAD goes first, so that a removal cut short leaves nothing that passes for a clone."""
    (repository / "HEAD").unlink(missing_ok=True)
    shutil.rmtree(repository, ignore_errors=True)


def size_of(folder: Path) -> int:
    total = 0
    for directory, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # git renames its temporary files as we count
                total += Path(directory, name).lstat().st_size
    return total
