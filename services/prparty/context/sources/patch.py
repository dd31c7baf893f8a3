"""Compares the two sides of a patch, with whole files where a repository has them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from prparty.context import limits
from prparty.context.comparison import Comparison, Difference, Version
from prparty.context.git import Git, TooLarge
from prparty.context.sources import local, replay
from prparty.context.sources.mail import open_mail
from prparty.context.sources.revisions import find_commit, require_commit
from prparty.context.sources.unified_diff import FilePatch, clean, parse
from prparty.context.text import decode
from prparty.context.trees import CommitTree, EmptyTree, PatchedTree, Tree, WorkingTree
from prparty.domain.changes import split_lines
from prparty.runtime.deadlines import checkpoint
from prparty.runtime.errors import BadInput
from prparty.v1.change_pb2 import Hunk

Sides = tuple[list[str], list[str]]


@dataclass
class _History:
    """All that a series does to one file."""

    patches: list[FilePatch] = field(default_factory=list)

    @property
    def old_path(self) -> str:
        return self.patches[0].old_path

    @property
    def new_path(self) -> str:
        return self.patches[-1].new_path

    @property
    def is_copy(self) -> bool:
        return "copy from" in self.patches[0].headers

    @property
    def last_line(self) -> int:
        return max((patch.hunks[-1].old_start for patch in self.patches if patch.hunks), default=0)


def compare_patch_in(git: Git, diff: str, base: str) -> Comparison:
    """The patch may be applied already, to the working tree or to HEAD, or not at all. Nothing is written."""
    trees: list[Tree] = [CommitTree(git, require_commit(git, base).id)] if base else []
    if not local.is_bare(git):
        trees.append(WorkingTree(git))
    if head := find_commit(git, "HEAD"):
        trees.append(CommitTree(git, head.id))
    return compare_patch(diff, trees)


def compare_patch(diff: str, trees: Sequence[Tree] = ()) -> Comparison:
    limits.refuse_past(limits.TOTAL_BYTES, len(diff), "bytes")
    limits.refuse_past(limits.PATCH_LINES, diff.count("\n"), "lines in its patch")
    description, diff = open_mail(clean(diff))
    befores: dict[str, bytes | None] = {}
    afters: dict[str, bytes | None] = {}
    differences = []
    finder = _Finder(trees)
    for history in _histories(parse(diff)):
        checkpoint()
        opaque = any(patch.opaque for patch in history.patches)
        (before, after), hunks = (([], []), None) if opaque else finder.sides(history)
        # A copy is a new file. If only its hunks are known, they stand as changes to that file.
        old_path = ("" if hunks is None else history.new_path) if history.is_copy else history.old_path
        old, new = (Version(path, history.patches[-1].mode) if path else None for path in (old_path, history.new_path))
        for own, other, version, lines in ((befores, afters, old, before), (afters, befores, new, after)):
            if version:
                own[version.path] = "".join(f"{line}\n" for line in lines).encode()
                other.setdefault(version.path, None)
        differences.append(Difference(old, new, hunks, opaque, history.patches[-1].only_named))
    # A repository that holds none of the files which the patch edits is some other project's.
    around = trees[0] if trees and (finder.any_found or not finder.any_missing) else EmptyTree()
    base, head = PatchedTree(around, befores), PatchedTree(around, afters)
    confirmed = PatchedTree(base, dict.fromkeys(finder.unconfirmed))
    return Comparison(base, head, differences, description, confirmed_base=confirmed)


def _histories(patches: list[FilePatch]) -> list[_History]:
    histories: list[_History] = []
    by_path: dict[str, _History] = {}
    for patch in reversed(patches) if _is_newest_first(patches) else patches:
        history = None if "copy from" in patch.headers else by_path.pop(patch.old_path or patch.new_path, None)
        if history is None:
            histories.append(history := _History())
        elif history.new_path != patch.old_path:
            raise _out_of_order(patch.old_path or patch.new_path)
        history.patches.append(patch)
        by_path[patch.new_path or patch.old_path] = history
    kept = [history for history in histories if history.old_path or history.new_path]
    new_paths = sorted(history.new_path for history in kept if history.new_path)
    if repeated := next((first for first, second in pairwise(new_paths) if first == second), None):
        raise _out_of_order(repeated)
    return kept


def _is_newest_first(patches: list[FilePatch]) -> bool:
    """As `git log -p` prints them: a file's later patch ends where its earlier one starts."""
    in_path_order = sorted((patch for patch in patches if all(patch.blobs)), key=lambda patch: patch.new_path)
    pairs = [(a.blobs, b.blobs) for a, b in pairwise(in_path_order) if a.new_path and a.new_path == b.new_path]
    return any(first[0] == second[1] and first[1] != second[0] for first, second in pairs)


def _out_of_order(path: str) -> BadInput:
    return BadInput(f"the diff's changes to {path!r} contradict each other; are they repeated or out of order?")


class _Finder:
    """Finds both sides of each file: in a tree if the patch fits one, otherwise in the patch alone."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._trees = trees
        self._paths: dict[Tree, set[str]] = {}
        self._lines = 0
        self.any_found = self.any_missing = False
        self.unconfirmed: set[str] = set()  # old files whose text rests on the patch alone

    def sides(self, history: _History) -> tuple[Sides, list[Hunk] | None]:
        """Hunks come back only if the files are not whole."""
        is_whole = not (history.old_path and history.new_path)
        if not is_whole:
            if found := next(filter(None, (self._fit(history, tree) for tree in self._trees)), None):
                self._spend(len(found[0]))
                return found, None
            self.any_missing = True
        self.unconfirmed.add(history.old_path)
        self._spend(history.last_line * len(history.patches))
        try:
            before, after, hunks = replay.piece_together(history.patches)
        except replay.Conflict:
            raise _out_of_order(history.new_path or history.old_path) from None
        return (before, after), None if is_whole else hunks

    def _spend(self, lines: int) -> None:
        self._lines += lines
        limits.refuse_past(limits.PATCHED_FILE_LINES, self._lines, "lines in the files that it patches")

    def _fit(self, history: _History, tree: Tree) -> Sides | None:
        fits: dict[str, Sides] = {}
        with suppress(replay.Conflict):
            if (before := self._read(tree, history.old_path)) is not None:
                fits["-"] = before, replay.apply(before, history.patches)
        with suppress(replay.Conflict):
            if (after := self._read(tree, history.new_path)) is not None:
                fits["+"] = replay.apply(after, history.patches, undo=True), after
        # Lines added at the end of a file can be added again. The way that had more lines to match is the true one.
        signs = [line[0] for patch in history.patches for hunk in patch.hunks for line in hunk.lines]
        return fits[max(fits, key=signs.count)] if fits else None

    def _read(self, tree: Tree, path: str) -> list[str] | None:
        """Only what git lists, so that a patch can't pull an ignored file, such as .env, into a review."""
        if tree not in self._paths:
            self._paths[tree] = set(tree.paths)
        if path not in self._paths[tree]:
            return None
        self.any_found = True
        try:
            content = tree.read(path, limits.FILE_BYTES)
        except TooLarge:
            return None
        return None if content is None else split_lines(decode(content))
