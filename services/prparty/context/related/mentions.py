"""Callers, tests and docs that name something which the change alters or removes."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from prparty.context.related.names import altered_names
from prparty.context.related.repository import SUFFIXES, Repository, closest_first, family_of
from prparty.context.related.resolver import Resolver
from prparty.domain.documents import DOCUMENT_SUFFIXES, is_distinctive, is_document
from prparty.domain.folders import stem_of
from prparty.domain.names import finder
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.document import parse
from prparty.syntax.languages import CODE, language_of
from prparty.v1.change_pb2 import ChangedFile, RelatedFile, Relation

_MOST_NAMES = 200
_MOST_READS = 300
_MOST_FILES_FOR_A_NAME = 8
_DOCUMENTS = [f":(icase)*{end}" for end in DOCUMENT_SUFFIXES]
_NOT_DOCUMENTS = [f":(icase,exclude)*{end}" for end in DOCUMENT_SUFFIXES]

Owners = dict[str, list[str]]  # a name, and the changed files that alter it


class Mentions:
    def __init__(self, repository: Repository, resolver: Resolver, *, for_model: bool) -> None:
        self._repository, self._resolver, self._for_model = repository, resolver, for_model
        self._in_code: Owners = defaultdict(list)
        self._in_docs: Owners = defaultdict(list)
        self._removed: Owners = defaultdict(list)
        self._breaking: set[str] = set()

    def note(self, file: ChangedFile) -> None:
        removed, breaking, edited = altered_names(file)
        self._breaking |= breaking
        _own(self._removed, file.path, filter(is_distinctive, removed))
        _own(self._in_code, file.path, breaking | edited if self._for_model else breaking)
        _own(self._in_docs, file.path, filter(is_distinctive, removed | breaking if self._for_model else removed))

    def start_searches(self) -> None:
        repository = self._repository
        for file in repository.change.files:
            if (old_path := file.old_path or file.path) in repository.removed_paths:
                _own(self._in_docs, file.path, [old_path.rpartition("/")[2]])
        families = {family_of(path) for paths in self._in_code.values() for path in paths}
        suffixes = [suffix for family in sorted(families) for suffix in SUFFIXES.get(family, ())]
        self._code_search = repository.head.start_search(list(self._in_code), [f"*{end}" for end in suffixes])
        self._docs_search = repository.head.start_search(list(self._in_docs), _DOCUMENTS)

    def add(self) -> None:
        for related in self._relate(self._code_search.paths(), self._in_code):
            if language_of(related.path) in CODE and self._breaking.intersection(related.symbols):
                checkpoint()
                related.imports.extend(self._resolver.imports(parse(related.path, related.text)))
        documents = self._docs_search.paths()
        self._relate(documents, self._in_docs)
        self._mark_vanished(documents[:_MOST_READS])

    def _relate(self, paths: list[str], owners: Owners) -> list[RelatedFile]:
        if not paths:
            return []
        named_in = finder(owners)
        namers: dict[str, list[str]] = defaultdict(list)
        for path in closest_first(paths, next(iter(owners.values()))[0])[:_MOST_READS]:
            if path not in self._repository.changed:
                for name in named_in(self._repository.text(path) or ""):
                    namers[name].append(path)
        found = {}
        for name, candidates in sorted(namers.items()):
            owner = owners[name][0]
            # A file that names the module too is likelier to mean this symbol than a namesake.
            unsure = Counter(path for path in candidates if stem_of(owner) not in (self._repository.text(path) or ""))
            for path in sorted(closest_first(candidates, owner), key=unsure.__getitem__)[:_MOST_FILES_FOR_A_NAME]:
                for changed in owners[name]:
                    if related := self._repository.relate(path, Relation.RELATION_MENTION, changed):
                        found[path] = related
                if path in found:
                    found[path].symbols.append(name)
        return list(found.values())

    def _mark_vanished(self, documents: list[str]) -> None:
        """Of the removed names that docs still hold, those that nothing else in the repository has."""
        if not documents or not self._removed:
            return
        repository, named_in = self._repository, finder(self._removed)
        names = {name for path in documents for name in named_in(repository.text(path) or "")}
        names -= {
            name for file in repository.changed.values() if not is_document(file.path) for name in named_in(file.after)
        }
        elsewhere = repository.head.start_search(sorted(names), _NOT_DOCUMENTS).paths()
        for path in elsewhere:
            if names and path not in repository.changed:
                text = repository.head.text(path)
                names -= names if text is None else named_in(text)
        for name in sorted(names):
            repository.changed[self._removed[name][0]].vanished_names.append(name)


def _own(owners: Owners, path: str, names: Iterable[str]) -> None:
    for name in sorted(names):
        if name.isprintable() and 0 < len(name) <= 200 and (name in owners or len(owners) < _MOST_NAMES):
            owners[name].append(path)
