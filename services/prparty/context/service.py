"""Turns a source into the change that rules read and the packs that a model reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from prparty.context.comparison import Comparison
from prparty.context.config import fail_broken_config, read_config
from prparty.context.files import load_files
from prparty.context.git import Git
from prparty.context.related.gather import add_related
from prparty.context.skips import Skips
from prparty.context.sources import local
from prparty.context.text import printable_path
from prparty.domain.changes import is_large
from prparty.runtime.deadlines import in_thread
from prparty.runtime.errors import BadInput
from prparty.runtime.settings import Settings, load
from prparty.runtime.workers import run_job
from prparty.v1.change_pb2 import Change
from prparty.v1.context_pb2 import BuildPacksRequest, BuildPacksResponse, GatherRequest, GatherResponse
from prparty.v1.source_pb2 import LocalRepository, Source

# What only some sources need is imported where it is used, to keep the command's start short.
if TYPE_CHECKING:
    from prparty.context.clones.settings import CloneSettings
    from prparty.context.sources.remote import Remotes

_LARGE_PATCH = 2_000_000  # characters; about half a second's work


class ContextService:
    def __init__(self, clone_settings: "CloneSettings | None" = None) -> None:
        """Without settings, remote repositories follow the PRPARTY_* variables."""
        self._clone_settings = clone_settings

    def warm_up(self) -> None:
        """A server learns of bad settings when it starts."""
        _ = self._remotes

    async def gather(self, request: GatherRequest) -> GatherResponse:
        source = request.source
        if source.HasField("repository"):
            await self._remotes.refresh(source.repository)
            change = await in_thread(self.read, source, for_model=request.for_model, refreshed=True)
            return GatherResponse(change=change)
        return await run_job(_gather, request, large=len(source.patch.diff) > _LARGE_PATCH)

    async def build_packs(self, request: BuildPacksRequest) -> BuildPacksResponse:
        return await run_job(_build_packs, request, large=is_large(request.change))

    def read(self, source: Source, *, for_model: bool, refreshed: bool = False) -> Change:
        """The blocking form of `gather`. `refreshed` says that a remote was just fetched."""
        if source.HasField("change"):
            from prparty.context.sources.given import checked_change

            return checked_change(source.change)
        with self._compare(source, refreshed=refreshed) as comparison:
            return _change_of(comparison, for_model=for_model)

    @contextmanager
    def _compare(self, source: Source, *, refreshed: bool) -> Iterator[Comparison]:
        if source.HasField("local"):
            with Git(local.repository_root(source.local.path)) as git:
                yield _compare_local(git, source.local)
        elif source.HasField("repository"):
            with self._remotes.compare(source.repository, refreshed=refreshed) as comparison:
                yield comparison
        elif source.HasField("patch"):
            from prparty.context.sources.patch import compare_patch

            yield compare_patch(source.patch.diff)
        else:
            raise BadInput("the request names no source: give a patch, a repository or a change")

    @cached_property
    def _remotes(self) -> "Remotes":
        from prparty.context.clones.settings import CloneSettings
        from prparty.context.sources.remote import Remotes

        return Remotes(self._clone_settings or load(CloneSettings), load(Settings).home_path)


def read_change(source: Source, for_model: bool) -> Change:
    """For a caller that reads its own repository and sends the change to a gateway."""
    return ContextService().read(source, for_model=for_model)


def _gather(request: GatherRequest) -> GatherResponse:
    return GatherResponse(change=read_change(request.source, request.for_model))


def _build_packs(request: BuildPacksRequest) -> BuildPacksResponse:
    from prparty.context.packs import build_packs

    return BuildPacksResponse(packs=build_packs(request.change, request.pack_tokens))


def _compare_local(git: Git, source: LocalRepository) -> Comparison:
    match source.WhichOneof("target"):
        case "head":
            return local.compare_revisions(git, source.base, source.head)
        case "commit":
            return local.compare_commit(git, source.commit)
        case "staged" if source.staged:
            return local.compare_staged(git, source.base)
        case "diff":
            from prparty.context.sources.patch import compare_patch_in

            return compare_patch_in(git, source.diff, source.base)
        case _:
            return local.compare_working_tree(git, source.base)


def _change_of(comparison: Comparison, *, for_model: bool) -> Change:
    config = read_config(comparison.trusted_base)
    skips = Skips(comparison.trusted_base, config)
    change = Change(files=load_files(comparison, skips), config=config, description=comparison.description)
    fail_broken_config(change)
    if change.files and comparison.head.paths:
        change.paths.extend(map(printable_path, comparison.head.paths))
        add_related(change, comparison, skips, for_model=for_model)
    return change
