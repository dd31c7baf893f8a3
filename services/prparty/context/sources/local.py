"""Compares commits, the index and the working tree of a repository on this machine."""

import stat
from collections.abc import Iterator
from pathlib import Path

from prparty.context import limits
from prparty.context.comparison import SUBMODULE, Comparison, Difference, Version
from prparty.context.git import Git, TooLarge
from prparty.context.sources.revisions import (
    Commit,
    default_branch,
    find_commit,
    first_parent,
    merge_base,
    require_commit,
)
from prparty.context.text import decode_path
from prparty.context.trees import CommitTree, EmptyTree, IndexTree, Tree, WorkingTree, split_paths
from prparty.runtime.errors import BadInput
from prparty.v1.change_pb2 import ChangeDescription

# "dirty" keeps git from running `git status` inside a submodule, under that submodule's settings.
_RAW = ("--raw", "-z", "--no-abbrev", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")


def repository_root(path: str) -> Path:
    """The top of the working tree that holds a directory, or the bare repository itself."""
    directory = Path(path or ".")
    try:
        directory = directory.resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        raise BadInput(f"there is no directory {path!r}") from None
    if not directory.is_dir():
        raise BadInput(f"{path!r} is not a directory")
    if (directory / ".git").exists() or all((directory / name).exists() for name in ("HEAD", "objects", "refs")):
        return directory
    with Git(directory) as git:
        try:
            return (directory / decode_path(git.run("rev-parse", "--show-cdup")).strip()).resolve()
        except BadInput as error:
            if "not a git repository" in str(error):
                raise BadInput(f"{str(directory)!r} is not in a git repository; name one with --repo") from None
            raise


def is_bare(git: Git) -> bool:
    return not (git.directory / ".git").exists() and git.run("rev-parse", "--is-inside-work-tree").strip() != b"true"


def compare_revisions(git: Git, base: str, head: str) -> Comparison:
    tip = require_commit(git, head)
    return compare_from(git, _base_commit(git, base), tip)


def compare_commit(git: Git, revision: str) -> Comparison:
    return compare_from(git, None, require_commit(git, revision))


def compare_staged(git: Git, base: str) -> Comparison:
    _require_working_tree(git)
    start = _start_of_uncommitted(git, base or "HEAD")
    index = IndexTree(git)
    listing = git.run("diff-index", "--cached", *_RAW, start or _empty_tree(git), "--")
    description = ChangeDescription(title="Staged changes", base=start)
    return Comparison(_tree_at(git, start), index, list(_differences(listing)), description)


def compare_working_tree(git: Git, base: str) -> Comparison:
    _require_working_tree(git)
    tree = WorkingTree(git)
    start = _start_of_uncommitted(git, base)
    tracked = list(_differences(git.run("diff-index", *_RAW, start or _empty_tree(git), "--")))
    # A file that only left the index is listed twice: as deleted, and as untracked.
    deleted = {difference.latest.path: difference for difference in tracked if not difference.new}
    differences = [difference for difference in tracked if difference.new]
    for path in tree.untracked:
        version = (
            Version(path[:-1], SUBMODULE) if path.endswith("/") else Version(path, tree.mode(path) or stat.S_IFREG)
        )
        differences.append(Difference(deleted.pop(path).old if path in deleted else None, version))
    moved = {item.old.path for item in differences if item.old} - {item.latest.path for item in differences}
    tree.deleted = deleted.keys() | moved
    differences = [difference for difference in differences if not _is_only_touched(git, tree, difference)]
    description = ChangeDescription(title="Changes in the working tree", base=start)
    return Comparison(_tree_at(git, start), tree, [*differences, *deleted.values()], description, bool(tree.untracked))


def _is_only_touched(git: Git, tree: WorkingTree, difference: Difference) -> bool:
    """Git lists a file whose times changed, because we don't let it refresh the index."""
    old, new = difference.old, difference.new
    if not old or not new or new.blob or old.path != new.path or old.is_submodule:
        return False
    if new.mode not in (old.mode, stat.S_IFMT(old.mode)):
        return False
    try:
        stored, on_disk = git.read(old.blob, limits.TOTAL_BYTES), tree.read(new.path, limits.TOTAL_BYTES)
    except TooLarge:
        return False
    return bool(stored and on_disk is not None and stored.content in (on_disk, on_disk.replace(b"\r\n", b"\n")))


def compare_from(git: Git, base: Commit | None, tip: Commit) -> Comparison:
    """From the merge base; with no base, from the first parent."""
    head = CommitTree(git, tip.id)
    head.start_listing()
    start = merge_base(git, base, tip) if base else first_parent(git, tip)
    listing = git.run("diff-tree", "-r", *_RAW, start or _empty_tree(git), tip.id, "--")
    description = tip.describe()
    description.base = start
    return Comparison(_tree_at(git, start), head, list(_differences(listing)), description)


def _base_commit(git: Git, base: str) -> Commit:
    return require_commit(git, base) if base else default_branch(git)


def _start_of_uncommitted(git: Git, base: str) -> str:
    """Empty in a repository that has no commit yet."""
    if base in ("", "HEAD") and not find_commit(git, "HEAD"):
        return ""
    return merge_base(git, _base_commit(git, base), require_commit(git, "HEAD"))


def _require_working_tree(git: Git) -> None:
    if is_bare(git):
        raise BadInput("a bare repository has no working tree or index; name two revisions with --base and --head")


def _tree_at(git: Git, commit: str) -> Tree:
    return CommitTree(git, commit) if commit else EmptyTree()


def _empty_tree(git: Git) -> str:
    """Its id depends on the repository's hash function."""
    return git.run("hash-object", "-t", "tree", "--stdin").decode().strip()


def _differences(listing: bytes) -> Iterator[Difference]:
    """Reads git's raw format: `:mode mode id id status`, then a path, or two for a rename."""
    fields = iter(split_paths(listing))
    for record in fields:
        old_mode, new_mode, old_blob, new_blob, status = record[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status[0] == "R" else old_path
        if status == "U":
            raise BadInput(f"{old_path!r} has a merge conflict; resolve it and stage the file first")
        yield Difference(_version(old_path, old_mode, old_blob), _version(new_path, new_mode, new_blob))


def _version(path: str, mode: str, blob: str) -> Version | None:
    return Version(path, int(mode, 8), blob if blob.strip("0") else "") if int(mode) else None
