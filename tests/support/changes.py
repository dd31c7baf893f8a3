"""Changes as the context service reads them."""

import tempfile

from prparty.context.service import read_change
from prparty.domain.words import word
from prparty.v1.change_pb2 import ChangeKind, FileStatus
from prparty.v1.source_pb2 import LocalRepository, Patch, Source
from tests.support.reviews import make_bare_repository


def local_change(path, for_model=False, **target):
    return read_change(Source(local=LocalRepository(path=str(path), **target)), for_model)


def patch_change(diff):
    return read_change(Source(patch=Patch(diff=diff)), False)


def change_between(before, after, for_model=False):
    """A base of `before`, and a head that overlays it with `after`, where None deletes a file."""
    with tempfile.TemporaryDirectory() as folder:
        make_bare_repository(folder, before, after)
        return local_change(folder, for_model, base="base", head="head")


def kinds(change):
    return {file.path: word(ChangeKind, file.kind) for file in change.files}


def left_out(change):
    return {file.path: f"{word(FileStatus, file.status)}: {file.reason}" for file in change.files if file.status}


def hunks(file):
    return [(hunk.old_start, hunk.old_count, hunk.new_start, hunk.new_count) for hunk in file.hunks]


def numbered(count, word="line"):
    return "".join(f"{word}_{number} = {number}\n" for number in range(1, count + 1))
