"""The new tree, indexed for finding files, and the related files found so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from prparty.context import limits
from prparty.context.git import TooLarge
from prparty.context.skips import Skips
from prparty.context.text import decode, printable_path
from prparty.context.trees import Tree
from prparty.domain.changes import readable_files
from prparty.domain.folders import folder_of, folders_of, stem_of
from prparty.syntax.languages import JAVASCRIPT, language_of
from prparty.v1.change_pb2 import Change, ChangeKind, RelatedFile, Relation

SUFFIXES = {
    "javascript": (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts"),
    "python": (".py",),
    "go": (".go",),
    "java": (".java",),
    "ruby": (".rb", ".rake"),
}
# The endings of files that use no name of the program's.
NEVER_USERS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".svg", ".woff", ".woff2", ".ttf", ".pdf", ".mp4"),
    *(".zip", ".gz", ".jar", ".mo", ".po", ".map", ".lock", "-lock.json", "-lock.yaml", "go.sum"),
)


class Repository:
    def __init__(self, change: Change, head: Tree, skips: Skips) -> None:
        self.change, self.head = change, head
        self._skips = skips
        self.paths = set(head.paths)
        self.changed = {file.path: file for file in readable_files(change)}
        self.removed_paths = {
            file.old_path or file.path
            for file in change.files
            if file.old_path or file.kind == ChangeKind.CHANGE_KIND_DELETED
        } - self.paths
        self._listed = {file.path for file in change.files}
        self._texts: dict[str, str | None] = {}
        self._lock_texts: dict[str, str] = {}
        self._related: dict[str, RelatedFile] = {}
        self._links: set[tuple[str, str]] = set()
        self._bytes_read = 0

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        return self._grouped(stem_of)

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        return self._grouped(folder_of)

    @cached_property
    def left_out(self) -> list[str]:
        """The changed files that aren't reviewed. A search misses those that are untracked or only in a patch."""
        return sorted(
            path for path in (self._listed & self.paths) - self.changed.keys() if not path.endswith(NEVER_USERS)
        )

    def _grouped(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for path in self.head.paths:
            groups[key(path)].append(path)
        return dict(groups)

    def nearest(self, path: str, names: Iterable[str]) -> list[str]:
        """The files of these names in the closest folder, at or above the path's own, that has any."""
        found = ([folder + name for name in names if folder + name in self.paths] for folder in folders_of(path))
        return next(filter(None, found), [])

    def text(self, path: str) -> str | None:
        """A file after the change. None if it is absent, left out by design, or past a limit."""
        if path in self._listed:
            return self.changed[path].after if path in self.changed and path in self.paths else None
        if path not in self._texts:
            is_wanted = self._bytes_read < limits.RELATED_BYTES and path in self.paths and not self.is_skipped(path)
            text = self.head.text(path) if is_wanted else None
            self._bytes_read += len(text or "")
            self._texts[path] = None if text and self._skips.by_text(path, text) else text
        return self._texts[path]

    def lock_text(self, path: str) -> str:
        """Lock files are left out of a review, and are larger than other related files may be."""
        if path not in self._lock_texts:
            try:
                self._lock_texts[path] = decode(self.head.read(path, limits.FILE_BYTES) or b"")
            except TooLarge:
                self._lock_texts[path] = ""
        return self._lock_texts[path]

    def unseen_texts(self, paths: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        """Of a search's files, those that the change doesn't show whole. None for one that can't be read whole."""
        for path in paths:
            if path not in self.changed:
                yield path, self.head.text(path)
            elif self.changed[path].hunks_only:
                yield path, None

    def is_skipped(self, path: str) -> bool:
        return bool(self._skips.by_path(path))

    def relate(self, path: str, relation: Relation.ValueType, for_path: str, text: str = "") -> RelatedFile | None:
        """Adds an unchanged file to the change. A given text stands in for the file's own."""
        if path not in self._related:
            text = text or ("" if path in self._listed else self.text(path) or "")
            # A Change can't hold a path that isn't UTF-8.
            if not text or len(self._related) >= limits.RELATED_FILES or printable_path(path) != path:
                return None
            self._related[path] = self.change.related.add(path=path, text=text)
        file = self._related[path]
        if relation not in file.relations:
            file.relations.append(relation)
        if (path, for_path) not in self._links:
            self._links.add((path, for_path))
            file.for_paths.append(for_path)
        return file


def family_of(path: str) -> str:
    """Languages whose files can import each other are one family."""
    language = language_of(path)
    return "javascript" if language in JAVASCRIPT else language


def closest_first(paths: Iterable[str], origin: str) -> list[str]:
    folders = folders_of(origin)

    def distance(path: str) -> tuple[int, int, str]:
        return next(steps for steps, folder in enumerate(folders) if path.startswith(folder)), path.count("/"), path

    return sorted(paths, key=distance)
