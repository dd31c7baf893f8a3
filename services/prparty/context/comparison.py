"""What every source is read into, before any file's text is loaded."""

import stat
from dataclasses import dataclass

from prparty.context.trees import Tree
from prparty.v1.change_pb2 import ChangeDescription, Hunk

SUBMODULE = 0o160000


@dataclass(frozen=True)
class Version:
    """A file on one side of a change."""

    path: str
    mode: int = stat.S_IFREG
    blob: str = ""  # its object id; without one, it is read from its tree by path

    @property
    def is_link(self) -> bool:
        return stat.S_IFMT(self.mode) == stat.S_IFLNK

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE

    @property
    def is_file(self) -> bool:
        return not (self.is_link or self.is_submodule)


@dataclass(frozen=True)
class Difference:
    """One file that differs. An added file has no old version, and a deleted one no new version."""

    old: Version | None
    new: Version | None
    hunks: list[Hunk] | None = None  # given when only a patch's lines are known
    opaque: bool = False  # a patch says that it changed, and not how
    only_named: bool = False  # and not even that it is binary: it may be a whole folder of code

    @property
    def latest(self) -> Version:
        version = self.new or self.old
        assert version
        return version


@dataclass(frozen=True)
class Comparison:
    base: Tree
    head: Tree
    differences: list[Difference]
    description: ChangeDescription
    has_untracked_files: bool = False
    confirmed_base: Tree | None = None  # for a patch: the base without what only the patch claims of it

    @property
    def trusted_base(self) -> Tree:
        """Where preferences and guidelines are read."""
        return self.confirmed_base or self.base
