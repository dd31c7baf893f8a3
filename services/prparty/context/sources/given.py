"""Checks a Change that a caller read for itself, because every later stage relies on its shape."""

from collections import Counter

from prparty.context import limits
from prparty.context.files import problem_with, refuse_too_many_lines
from prparty.context.text import is_inside_tree
from prparty.domain.changes import is_readable, readable_files, split_lines
from prparty.runtime.deadlines import checkpoint
from prparty.runtime.errors import BadInput
from prparty.v1.change_pb2 import Change, ChangedFile, ChangeKind, FileStatus


def checked_change(given: Change) -> Change:
    limits.refuse_past(limits.LISTED_FILES, len(given.files), "files, skipped ones included")
    limits.refuse_past(limits.CHANGED_FILES, len(readable_files(given)), "files")
    limits.refuse_past(limits.TOTAL_BYTES + limits.RELATED_BYTES, given.ByteSize(), "bytes")
    refuse_too_many_lines(readable_files(given))
    _check_paths(given)
    limits.refuse_past(2 * limits.CONFIG_BYTES, given.config.ByteSize(), "bytes of configuration")
    change = Change()
    change.CopyFrom(given)
    change.files.sort(key=lambda file: file.path)
    for file in change.files:
        checkpoint()
        if is_readable(file):
            _check_file(file)
        if not is_readable(file):
            for field in ("before", "after", "hunks", "imports"):
                file.ClearField(field)
    usable = [file for file in given.related if _fits(file.text) and not problem_with(file.path, file.text)]
    change.ClearField("related")
    change.related.extend(usable[: limits.RELATED_FILES])
    return change


def _fits(text: str) -> bool:
    return len(text) <= limits.RELATED_FILE_BYTES


def _check_paths(change: Change) -> None:
    for paths in ([file.path for file in change.files], [file.path for file in change.related]):
        for path, count in Counter(paths).items():
            if not is_inside_tree(path):
                raise BadInput(f"{path[:200]!r} is not a path inside a repository")
            if count > 1:
                raise BadInput(f"the change lists {path!r} twice")


def _check_file(file: ChangedFile) -> None:
    if file.status != FileStatus.FILE_STATUS_UNSPECIFIED:
        raise BadInput(f"{file.path!r}: a file's status is skipped, failed or unset")
    is_added, is_deleted = file.kind == ChangeKind.CHANGE_KIND_ADDED, file.kind == ChangeKind.CHANGE_KIND_DELETED
    if (
        not file.kind
        or file.kind not in ChangeKind.values()
        or (is_added and file.before)
        or (is_deleted and file.after)
    ):
        raise BadInput(f"{file.path!r}: its kind is missing, or doesn't fit its texts")
    if left_out := problem_with(file.path, file.after) or problem_with(file.path, file.before):
        file.status, file.reason = left_out
    elif not _hunks_fit(file):
        raise BadInput(f"{file.path!r}: its hunks don't match the difference between its two texts")


def _hunks_fit(file: ChangedFile) -> bool:
    """The hunks are in order and within the texts, and all that lies between them is unchanged."""
    before, after = split_lines(file.before), split_lines(file.after)
    old = new = 0
    for hunk in file.hunks:
        old_start, new_start = hunk.old_start - 1, hunk.new_start - 1
        if min(old_start - old, new_start - new, hunk.old_count, hunk.new_count) < 0:
            return False
        if before[old:old_start] != after[new:new_start]:
            return False
        old, new = old_start + hunk.old_count, new_start + hunk.new_count
    return old <= len(before) and new <= len(after) and before[old:] == after[new:]
