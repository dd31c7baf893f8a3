"""Loads both sides of each changed file, or says why it is skipped or has failed."""

from typing import NamedTuple

from prparty.context import limits
from prparty.context.comparison import Comparison, Difference, Version
from prparty.context.git import TooLarge
from prparty.context.hunks import hunks_between, moves_between
from prparty.context.shapes import abridged, is_minified, is_too_deep, overlong_lines
from prparty.context.skips import Skips, is_bulk_data, is_bundle, is_program, is_source
from prparty.context.text import decode, printable_path
from prparty.context.trees import Tree
from prparty.domain.changes import added_count, removed_count
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.languages import CODE, language_of
from prparty.v1.change_pb2 import ChangedFile, ChangeKind, FileStatus

_MINIFIABLE = ("javascript", "html", "css")
_LFS_POINTER = "version https://git-lfs.github.com/spec/"


class LeftOut(NamedTuple):
    status: FileStatus.ValueType
    reason: str


class _Side(NamedTuple):
    text: str  # only its start, if it is too large
    problem: LeftOut | None


_BINARY = LeftOut(FileStatus.FILE_STATUS_SKIPPED, "a binary file")


def _skipped(reason: str) -> LeftOut:
    return LeftOut(FileStatus.FILE_STATUS_SKIPPED, reason)


def _failed(reason: str) -> LeftOut:
    return LeftOut(FileStatus.FILE_STATUS_FAILED, reason)


def load_files(comparison: Comparison, skips: Skips) -> list[ChangedFile]:
    """Sorted by path. Raises PastLimit as soon as the change is known to be too large."""
    limits.refuse_past(limits.LISTED_FILES, len(comparison.differences), "files, skipped ones included")
    differences = [(difference, _skip_reason(difference, skips)) for difference in comparison.differences]
    limits.refuse_past(limits.CHANGED_FILES, sum(not reason for _, reason in differences), "files")
    files = []
    size = 0
    for difference, reason in differences:
        checkpoint()
        file = _named(difference)
        if left_out := _skipped(reason) if reason else _load(file, difference, comparison, skips):
            file.status, file.reason = left_out
        files.append(file)
        size += file.ByteSize()
        limits.refuse_past(limits.TOTAL_BYTES, size, "bytes")
    if comparison.has_untracked_files:
        files = _with_moves_joined(files)
    whole = [file for file in files if not file.hunks_only]
    for file, hunks in zip(whole, hunks_between([(file.before, file.after) for file in whole]), strict=True):
        file.hunks.extend(hunks)
    refuse_too_many_lines(files)
    return sorted(files, key=lambda file: file.path)


def refuse_too_many_lines(files: list[ChangedFile]) -> None:
    changed = sum(added_count(file) + removed_count(file) for file in files)
    limits.refuse_past(limits.CHANGED_LINES, changed, "changed lines")


def problem_with(path: str, text: str) -> LeftOut | None:
    """Why this text can't be reviewed as it stands."""
    if len(text) > limits.FILE_BYTES:
        return _too_large(path)
    if "\0" in text:
        if is_source(path) or text.startswith("#!"):
            return _failed("it holds a NUL byte, so it can't be read as text; save it as UTF-8")
        return _BINARY
    if text.startswith(_LFS_POINTER):
        return (_failed if is_program(path) else _skipped)("its content is in Git LFS")
    if "\r" in text and (is_program(path) or text.startswith("#!")):
        # An interpreter ends a line there and git does not, so code could pass for the tail of a comment.
        return _failed("it mixes lone carriage returns with line feeds, so its lines are ambiguous")
    if overlong_lines(text):
        return _past_limit(path, f"has a line of more than {limits.LINE_CHARACTERS:,} characters")
    if language_of(path, text) in CODE and is_too_deep(path, text):
        return _past_limit(path, f"is nested more than {limits.NESTING} deep")
    return None


def _too_large(path: str) -> LeftOut:
    return _past_limit(path, f"is larger than {limits.FILE_BYTES // limits.MEGABYTE} MiB")


def _past_limit(path: str, problem: str) -> LeftOut:
    if is_bulk_data(path):
        return _skipped(f"a data file that {problem}")
    return _failed(f"it {problem}; if it needs no review, ignore it in .prparty.toml")


def _skip_reason(difference: Difference, skips: Skips) -> str:
    latest, old = difference.latest, difference.old
    if _hides_program(difference):
        return skips.by_path(latest.path)
    if latest.is_submodule:
        return "a submodule"
    if latest.is_link:
        return "a symbolic link, which is not followed"
    reason = skips.by_path(latest.path)
    # Moving reviewed code to a place that is skipped doesn't hide the edits that come with the move.
    return "" if reason and old and old.path != latest.path and not skips.by_path(old.path) else reason


def _hides_program(difference: Difference) -> bool:
    """Whoever ran the old file now runs code that no review shows."""
    old, new = difference.old, difference.new
    return bool(old and new and old.is_file and not new.is_file and is_program(old.path))


def _named(difference: Difference) -> ChangedFile:
    old, new = difference.old, difference.new
    file = ChangedFile(path=printable_path(difference.latest.path), kind=ChangeKind.CHANGE_KIND_MODIFIED)
    if not old or not new:
        file.kind = ChangeKind.CHANGE_KIND_ADDED if new else ChangeKind.CHANGE_KIND_DELETED
    elif old.path != new.path:
        file.kind, file.old_path = ChangeKind.CHANGE_KIND_RENAMED, printable_path(old.path)
    return file


def _load(file: ChangedFile, difference: Difference, comparison: Comparison, skips: Skips) -> LeftOut | None:
    old, new = difference.old, difference.new
    if _hides_program(difference):
        return _failed("a link or a submodule, which is not followed, takes this code's place")
    if difference.opaque:
        if new and (is_source(new.path) or difference.only_named):
            return _failed("the patch doesn't show its content; make it with `git diff --text` or `diff -ruN`")
        return _BINARY
    before, after = _side(comparison.base, old if old and old.is_file else None), _side(comparison.head, new)
    was_generated = old and skips.by_text(old.path, before.text)
    if was_generated and (not new or skips.by_text(new.path, after.text)):
        return _skipped(was_generated)
    if old and new and before.problem and after.problem and (long_lines := overlong_lines(before.text)):
        if overlong_lines(after.text) <= long_lines:  # such as an inlined image, which the change leaves alone
            before, after = _checked(old, abridged(before.text)), _checked(new, abridged(after.text))
        elif language_of(new.path) in _MINIFIABLE and is_minified(before.text):
            return _skipped("minified")
    if after.problem:
        turned_binary = after.problem == _BINARY and not before.problem and before.text
        return _failed("it was text, and now holds a NUL byte") if turned_binary else after.problem
    if before.problem and not new:
        return _skipped("deleted, and not readable as text")
    file.before, file.after = before.text, after.text
    file.newly_marked_generated = bool(skips.by_text(file.path, after.text)) or is_bundle(file.path, after.text)
    if difference.hunks is not None:
        file.hunks_only = True
        file.hunks.extend(difference.hunks)
    elif before.problem or was_generated or (old and file.old_path and skips.by_path(old.path)):
        file.before = ""  # the old version was never reviewed, so its faults count as new
    return None


def _side(tree: Tree, version: Version | None) -> _Side:
    if version is None:
        return _Side("", None)
    try:
        content = tree.read(version.path, limits.FILE_BYTES, version.blob)
    except TooLarge as large:
        start = decode(large.start)
        return _Side(start, problem_with(version.path, start) or _too_large(version.path))
    if content is None:
        return _Side("", _failed("it could not be read"))
    return _checked(version, decode(content))


def _checked(version: Version, text: str) -> _Side:
    return _Side(text, problem_with(version.path, text))


def _with_moves_joined(files: list[ChangedFile]) -> list[ChangedFile]:
    """Git sees a file that was moved without `git mv` as one deleted and one untracked."""
    deleted = [file for file in files if file.kind == ChangeKind.CHANGE_KIND_DELETED and file.before]
    added = [file for file in files if file.kind == ChangeKind.CHANGE_KIND_ADDED and file.after]
    moved = set()
    for source, target in moves_between([file.before for file in deleted], [file.after for file in added]):
        old, new = deleted[source], added[target]
        new.kind, new.old_path, new.before = ChangeKind.CHANGE_KIND_RENAMED, old.path, old.before
        moved.add(old.path)
    return [file for file in files if file.path not in moved]
