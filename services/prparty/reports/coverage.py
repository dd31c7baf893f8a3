"""What a review did not read, grouped for a reader."""

from collections import Counter, defaultdict
from typing import NamedTuple

from prparty.domain.words import word
from prparty.reports.text import counted
from prparty.reports.wording import gap_text, some_of
from prparty.v1.change_pb2 import FileStatus
from prparty.v1.review_pb2 import ReviewResult
from prparty.v1.stage_pb2 import Gap

_WORST_FIRST = (FileStatus.FILE_STATUS_FAILED, FileStatus.FILE_STATUS_PARTIAL, FileStatus.FILE_STATUS_SKIPPED)


class Unread(NamedTuple):
    status: str
    reason: str
    paths: list[str]


def unread_files(result: ReviewResult) -> list[Unread]:
    """Files that share a status and a reason form one group, the failed ones first."""
    groups: list[Unread] = []
    for status in _WORST_FIRST:
        by_reason = defaultdict(list)
        for file in result.files:
            if file.status == status:
                by_reason[file.reason].append(file.path)
        groups += (Unread(word(FileStatus, status), reason, paths) for reason, paths in by_reason.items())
    return groups


def other_gaps(result: ReviewResult) -> list[Gap]:
    """Those that the failed files don't already state."""
    stated = {(file.path, file.reason) for file in result.files if file.status == FileStatus.FILE_STATUS_FAILED}
    return [gap for gap in result.gaps if not gap.paths or any((path, gap.reason) not in stated for path in gap.paths)]


def unread_heading(result: ReviewResult) -> str:
    """A lock file that was skipped by design should not read as a warning."""
    fell_short = (FileStatus.FILE_STATUS_FAILED, FileStatus.FILE_STATUS_PARTIAL)
    return "Not fully reviewed" if result.gaps or any(file.status in fell_short for file in result.files) else "Skipped"


def file_tally(result: ReviewResult) -> str:
    """Such as "4 files: 3 reviewed, 1 skipped"."""
    counts = sorted(Counter(file.status for file in result.files).items())
    files = counted(len(result.files), "file")
    if len(counts) == 1:
        return f"{files} {word(FileStatus, counts[0][0])}"
    return ": ".join(filter(None, (files, ", ".join(f"{n} {word(FileStatus, status)}" for status, n in counts))))


def failures(result: ReviewResult) -> list[str]:
    """Why the review is incomplete, one sentence for each cause."""
    failed = [group for group in unread_files(result) if group.status == "failed"]
    return [*map(gap_text, other_gaps(result)), *(f"{group.reason} ({some_of(group.paths)})" for group in failed)]
