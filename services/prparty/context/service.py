"""Turns a source into the change that rules read and the packs that a model reads."""

from prparty.context.git import Git
from prparty.context.hunks import hunks_between
from prparty.context.sources import local
from prparty.context.text import decode, printable_path
from prparty.runtime.deadlines import in_thread
from prparty.runtime.errors import BadInput
from prparty.v1 import change_pb2
from prparty.v1.change_pb2 import Change
from prparty.v1.context_pb2 import GatherRequest, GatherResponse
from prparty.v1.source_pb2 import Source


class ContextService:
    async def gather(self, request: GatherRequest) -> GatherResponse:
        return GatherResponse(change=await in_thread(read_change, request.source, request.pack_tokens > 0))


def read_change(source: Source, for_model: bool) -> Change:
    if source.HasField("change"):
        return source.change
    if not source.HasField("local") or source.local.HasField("diff"):
        raise BadInput("this kind of source can't be read")
    wanted = source.local
    with Git(local.repository_root(wanted.path)) as git:
        if wanted.commit:
            comparison = local.compare_commit(git, wanted.commit)
        elif wanted.head:
            comparison = local.compare_revisions(git, wanted.base, wanted.head)
        else:
            comparison = (local.compare_staged if wanted.staged else local.compare_working_tree)(git, wanted.base)
        change = Change(paths=map(printable_path, comparison.head.paths), description=comparison.description)
        for difference in sorted(comparison.differences, key=lambda difference: difference.latest.path):
            old, new = difference.old, difference.new
            file = change.files.add(path=printable_path(difference.latest.path), kind=change_pb2.CHANGE_KIND_MODIFIED)
            file.before = decode((old and comparison.base.read(old.path, 1 << 30)) or b"")
            file.after = decode((new and comparison.head.read(new.path, 1 << 30)) or b"")
            if not old or not new:
                file.kind = change_pb2.CHANGE_KIND_ADDED if new else change_pb2.CHANGE_KIND_DELETED
            elif old.path != new.path:
                file.kind, file.old_path = change_pb2.CHANGE_KIND_RENAMED, printable_path(old.path)
            if "\0" in file.before + file.after:
                file.before, file.after, file.status, file.reason = "", "", change_pb2.FILE_STATUS_SKIPPED, "binary"
        for file, hunks in zip(change.files, hunks_between([(f.before, f.after) for f in change.files]), strict=True):
            file.hunks.extend(hunks)
        return change
