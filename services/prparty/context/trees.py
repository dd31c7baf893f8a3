"""One side of a change: the files of a commit, of the index or of the working tree."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from prparty.context import limits
from prparty.context.git import Command, Git, TooLarge
from prparty.context.text import decode, decode_path
from prparty.runtime.errors import BadInput


class Tree(ABC):
    @property
    @abstractmethod
    def paths(self) -> Sequence[str]: ...

    @abstractmethod
    def read(self, path: str, limit: int, blob: str = "") -> bytes | None:
        """A file's bytes, or None if there is no such file. Raises TooLarge past the limit.

        A blob id, where git gave one, saves looking up the path.
        """

    @abstractmethod
    def start_search(self, words: Sequence[str], pathspecs: Sequence[str]) -> "Search":
        """Begins to look for the files that hold any of the words."""

    def text(self, path: str) -> str | None:
        """A file that only helps a review: None if it is absent, large or binary."""
        try:
            content = self.read(path, limits.RELATED_FILE_BYTES)
        except TooLarge:
            return None
        text = None if content is None else decode(content)
        return None if text and "\0" in text else text


class Search:
    """A search that finds nothing."""

    def paths(self) -> list[str]:
        return []


class _Grep(Search):
    """One Perl-style pattern is several times as fast as many plain words, but not every git can run it."""

    def __init__(self, git: Git, words: Sequence[str], where: Sequence[str], prefix: str) -> None:
        self._git, self._words, self._where, self._prefix = git, words, where, prefix
        self._command = self._start("-P", "-e", rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)")

    def _start(self, *patterns: str) -> Command:
        return self._git.start("grep", "-l", "-z", "--text", "--no-textconv", "--no-color", *patterns, *self._where)

    def paths(self) -> list[str]:
        try:
            found = self._command.output(allow=(0, 1))
        except BadInput:
            found = self._start("-w", "-F", *(f"-e{word}" for word in self._words)).output(allow=(0, 1))
        return [path.removeprefix(self._prefix) for path in split_paths(found)]


class EmptyTree(Tree):
    """What stands before a first commit, and around a patch that has no repository."""

    paths = ()

    def read(self, path: str, limit: int, blob: str = "") -> None:
        return None

    def start_search(self, words: Sequence[str], pathspecs: Sequence[str]) -> Search:
        return Search()


class _GitTree(Tree):
    def __init__(self, git: Git, revision: str = "") -> None:
        self._git = git
        self._revision = revision

    def _blob(self, name: str, limit: int) -> bytes | None:
        found = self._git.read(name, limit)
        return found.content if found and found.kind == "blob" else None

    def _grep(self, words: Sequence[str], pathspecs: Sequence[str], *where: str, prefix: str = "") -> Search:
        return _Grep(self._git, words, [*where, "--", *pathspecs], prefix) if words else Search()


class CommitTree(_GitTree):
    @cached_property
    def _listing(self) -> Command:
        return self._git.start("ls-tree", "-r", "-z", "--name-only", self._revision)

    def start_listing(self) -> None:
        """Lets git list the paths while other work goes on."""
        _ = self._listing

    @cached_property
    def paths(self) -> Sequence[str]:
        return split_paths(self._listing.output())

    def read(self, path: str, limit: int, blob: str = "") -> bytes | None:
        return self._blob(blob or f"{self._revision}:{path}", limit)

    def start_search(self, words: Sequence[str], pathspecs: Sequence[str]) -> Search:
        return self._grep(words, pathspecs, self._revision, prefix=f"{self._revision}:")


class IndexTree(_GitTree):
    def __init__(self, git: Git) -> None:
        super().__init__(git)
        self._listing = git.start("ls-files", "-z")

    @cached_property
    def paths(self) -> Sequence[str]:
        return split_paths(self._listing.output())

    def read(self, path: str, limit: int, blob: str = "") -> bytes | None:
        return self._blob(blob or f":0:{path}", limit)

    def start_search(self, words: Sequence[str], pathspecs: Sequence[str]) -> Search:
        return self._grep(words, pathspecs, "--cached")


class WorkingTree(_GitTree):
    """Tracked and untracked files as they lie on disk, with no filter run and no link followed."""

    def __init__(self, git: Git) -> None:
        super().__init__(git)
        git.switch_off_filters()
        self._tracked = git.start("ls-files", "-z")
        self._untracked = git.start("ls-files", "-z", "--others", "--exclude-standard")
        self.deleted: Collection[str] = ()  # the index still lists these

    @cached_property
    def untracked(self) -> list[str]:
        """A nested repository is listed as its directory, with a slash at the end."""
        return split_paths(self._untracked.output())

    @cached_property
    def paths(self) -> Sequence[str]:
        listed = dict.fromkeys(split_paths(self._tracked.output()) + self.untracked)
        return [path for path in listed if path not in self.deleted]

    def mode(self, path: str) -> int:
        """The file's type as `stat` gives it, or 0 if it is absent or lies behind a link."""
        file = self._git.directory / path
        try:
            return stat.S_IFMT(file.lstat().st_mode) if file.parent.resolve() == file.parent else 0
        except (OSError, ValueError, RuntimeError):
            return 0

    def read(self, path: str, limit: int, blob: str = "") -> bytes | None:
        file, mode = self._git.directory / path, self.mode(path)
        if blob and not mode:
            return self._blob(blob, limit)  # left out of a sparse checkout
        if mode == stat.S_IFLNK:
            return os.fsencode(file.readlink())
        if mode != stat.S_IFREG:
            return None
        try:
            with file.open("rb") as opened:
                if os.fstat(opened.fileno()).st_size > limit:
                    raise TooLarge(opened.read(TooLarge.START_BYTES))
                return opened.read()
        except OSError:
            return None

    def start_search(self, words: Sequence[str], pathspecs: Sequence[str]) -> Search:
        return self._grep(words, pathspecs)


class PatchedTree(Tree):
    """Another tree with some files replaced, or taken away by None."""

    def __init__(self, under: Tree, files: Mapping[str, bytes | None]) -> None:
        self._under = under
        self._files = files

    @cached_property
    def paths(self) -> Sequence[str]:
        if isinstance(self._under, EmptyTree):
            return ()  # a patch alone doesn't say what the tree holds
        kept = [path for path in self._under.paths if path not in self._files]
        return kept + [path for path, content in self._files.items() if content is not None]

    def read(self, path: str, limit: int, blob: str = "") -> bytes | None:
        if path not in self._files:
            return self._under.read(path, limit)
        content = self._files[path]
        if content and len(content) > limit:
            raise TooLarge(content[: TooLarge.START_BYTES])
        return content

    def start_search(self, words: Sequence[str], pathspecs: Sequence[str]) -> Search:
        return self._under.start_search(words, pathspecs)


def split_paths(listing: bytes) -> list[str]:
    return decode_path(listing).split("\0")[:-1]
