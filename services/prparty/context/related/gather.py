"""Adds the related files to a change."""

from typing import Protocol

from prparty.context import limits
from prparty.context.comparison import Comparison
from prparty.context.related.additions import Additions
from prparty.context.related.catalogues import add_catalogues
from prparty.context.related.companions import add_guidelines, add_manifests, add_tests
from prparty.context.related.cycles import Cycles
from prparty.context.related.imports import add_dropped_imports, add_imports
from prparty.context.related.listings import Listings
from prparty.context.related.locks import mark_unlocked
from prparty.context.related.mentions import Mentions
from prparty.context.related.orphans import Orphans
from prparty.context.related.packages import Packages
from prparty.context.related.plugins import add_fellow_plugins
from prparty.context.related.precedents import Precedents
from prparty.context.related.repository import Repository
from prparty.context.related.resolver import Resolver
from prparty.context.skips import Skips
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.document import parse
from prparty.syntax.languages import CODE, language_of
from prparty.v1.change_pb2 import Change, ChangedFile


class _Searches(Protocol):
    """Looks through the repository in three steps, so that git can search while other work goes on."""

    def note(self, file: ChangedFile) -> None: ...

    def start_searches(self) -> None: ...

    def add(self) -> None: ...


def add_related(change: Change, comparison: Comparison, skips: Skips, *, for_model: bool) -> None:
    repository = Repository(change, comparison.head, skips)
    if for_model:
        add_guidelines(repository, comparison.trusted_base)
    followed = _within_budget(list(repository.changed.values()))
    resolver = Resolver(repository)
    searches: list[_Searches] = [
        Mentions(repository, resolver, for_model=for_model),
        Additions(repository),
        Orphans(repository, resolver),
        Listings(repository),
        Precedents(repository),
        Packages(repository),
    ]
    for file in followed:  # all that needs a file's tree, while the cache still holds it
        checkpoint()
        for search in searches:
            search.note(file)
        file.imports.extend(resolver.imports(parse(file.path, file.after)))
    for search in searches:
        search.start_searches()
    for path in repository.changed:
        add_manifests(repository, path)
        add_tests(repository, path)
    add_catalogues(repository)
    mark_unlocked(repository)
    cycles = Cycles(repository, resolver)
    for file in followed:
        checkpoint()
        add_imports(repository, resolver, file)
        add_dropped_imports(repository, resolver, file)
        add_fellow_plugins(repository, file)
        cycles.mark(file)
    for search in searches:
        search.add()


def _within_budget(files: list[ChangedFile]) -> list[ChangedFile]:
    """The files whose imports and names are followed. That takes a parse, so a vast change has only some."""
    chosen, size = [], 0
    for file in files:
        cost = len(file.before) + len(file.after)
        if language_of(file.path) in CODE and not file.hunks_only and size + cost <= limits.FOLLOWED_BYTES:
            chosen.append(file)
            size += cost
    return chosen
