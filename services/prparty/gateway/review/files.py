"""Accounts for every changed file, so that none goes unreviewed without a word."""

from collections import Counter

from prparty.domain.changes import added_count, added_lines, is_readable, readable_files, removed_count
from prparty.domain.ignores import ignored_rules
from prparty.syntax.components import has_scripts
from prparty.syntax.languages import CODE, OTHER_CODE, WITH_RULES, language_of
from prparty.v1.change_pb2 import Change, ChangedFile, ChangeKind, FileStatus
from prparty.v1.review_pb2 import AddedIgnore, FileReport
from prparty.v1.stage_pb2 import Gap, Stage


def report_files(change: Change, gaps: list[Gap], *, model_read: bool) -> list[FileReport]:
    """Also adds to `gaps` what the files themselves show to be unreviewed."""
    failures = {path: gap.reason for gap in gaps for path in gap.paths}
    gaps += [
        Gap(stage=Stage.STAGE_CONTEXT, reason=file.reason, paths=[file.path])
        for file in change.files
        if file.status == FileStatus.FILE_STATUS_FAILED
    ]
    if not model_read:
        gaps += _unreadable_languages(change)
    reports = []
    for file in change.files:
        status, reason = _status(file, failures.get(file.path), model_read=model_read)
        reports.append(
            FileReport(
                path=file.path,
                status=status,
                reason=reason,
                kind=file.kind,
                added_lines=added_count(file),
                removed_lines=removed_count(file),
            )
        )
    return reports


def _status(file: ChangedFile, failure: str | None, *, model_read: bool) -> tuple[FileStatus.ValueType, str]:
    if not is_readable(file):
        return file.status, file.reason
    if failure:
        return FileStatus.FILE_STATUS_FAILED, failure
    if file.newly_marked_generated:
        return (
            FileStatus.FILE_STATUS_PARTIAL,
            "only this change shows it to be generated, so just serious security faults count",
        )
    if file.hunks_only:
        return FileStatus.FILE_STATUS_PARTIAL, "only the patch's hunks were known"
    has_rules = language_of(file.path, file.after or file.before) in WITH_RULES or has_scripts(file.path)
    if has_rules or model_read:
        readers = ["the rules"] * has_rules + ["a model"] * model_read
        return FileStatus.FILE_STATUS_REVIEWED, f"read by {' and '.join(readers)}"
    return FileStatus.FILE_STATUS_PARTIAL, "its language has no rules, so only the checks for any text ran"


def _unreadable_languages(change: Change) -> list[Gap]:
    lines: Counter[bool] = Counter()
    unread = []
    for file in readable_files(change):
        language = language_of(file.path, file.after)
        if file.kind != ChangeKind.CHANGE_KIND_DELETED and (language in CODE or language in OTHER_CODE):
            # A patch's hunks don't show which lines of a component are its scripts.
            is_read = language in CODE or (has_scripts(file.path) and not file.hunks_only)
            lines[is_read] += added_count(file) + removed_count(file)
            unread += [file.path] * (not is_read)
    if lines[False] <= lines[True]:
        return []
    reason = "most of the changed program code is in languages with no rules; a model can read it (PRPARTY_MODEL_URL)"
    return [Gap(stage=Stage.STAGE_RULES, reason=reason, paths=unread)]


def added_ignores(change: Change) -> list[AddedIgnore]:
    return [
        AddedIgnore(file=file.path, line=number, rules=rules)
        for file in change.files
        if "prparty:" in file.after
        for number, line in added_lines(file)
        if (rules := ignored_rules(line))
    ]
