"""Splits a very large change, so that each call to the rules ends well within its deadline."""

from collections import Counter, defaultdict

from prparty.domain.changes import added_lines, readable_files, removed_lines, workload
from prparty.v1.change_pb2 import Change, ChangedFile, FileStatus
from prparty.v1.search_pb2 import RunRulesRequest

# A batch is a few seconds' work.
_BATCH_WEIGHT = 8_000_000
_DISTINCTIVE_LINE = 20  # characters; shorter lines repeat by chance
_ORIGINS_PER_FILE = 3


def rule_batches(change: Change) -> list[RunRulesRequest]:
    groups: list[list[ChangedFile]] = [[]]
    weight = 0
    for file in readable_files(change):
        own = workload(file)
        if groups[-1] and weight + own > _BATCH_WEIGHT:
            groups.append([])
            weight = 0
        groups[-1].append(file)
        weight += own
    if len(groups) == 1:
        return [RunRulesRequest(change=change, paths=[file.path for file in groups[0]])]
    origins = _origins(change)
    return [_batch(change, group, origins) for group in groups]


def _batch(change: Change, group: list[ChangedFile], origins: dict[str, list[str]]) -> RunRulesRequest:
    """Outside the group, only the files that it imports or took code from keep their text."""
    paths = {file.path for file in group}
    needed = paths.union(*([link.path for link in file.imports] + origins[file.path] for file in group))
    files = [
        file
        if file.path in needed
        else ChangedFile(path=file.path, kind=file.kind, status=FileStatus.FILE_STATUS_SKIPPED)
        for file in change.files
    ]
    related = [file for file in change.related if not paths.isdisjoint(file.for_paths)]
    part = Change(files=files, related=related, paths=change.paths, config=change.config)
    return RunRulesRequest(change=part, paths=sorted(paths))


def _origins(change: Change) -> dict[str, list[str]]:
    """For each file, the files that its added lines most often came from."""
    left = {
        text: file.path
        for file in change.files
        for _, line in removed_lines(file)
        if len(text := line.strip()) >= _DISTINCTIVE_LINE
    }
    origins = defaultdict(list)
    for file in change.files:
        sources = Counter(left[text] for _, line in added_lines(file) if (text := line.strip()) in left)
        origins[file.path] = [path for path, _ in sources.most_common(_ORIGINS_PER_FILE)]
    return origins
