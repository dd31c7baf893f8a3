"""Declarations and dependencies whose last use a change removes."""

from collections.abc import Iterator

from prparty.context.related.dropped_dependencies import dropped_dependencies, serves_unimported
from prparty.context.related.repository import Repository, family_of
from prparty.context.related.resolver import Resolver
from prparty.context.related.unnamed import Suspect, Unnamed, only_declares, without_habits
from prparty.domain.changes import removed_lines
from prparty.domain.documents import is_document
from prparty.domain.folders import folders_of, stem_of
from prparty.domain.names import whole_words
from prparty.domain.patterns import regex
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.components import has_scripts, script_language, scripts_only
from prparty.syntax.document import Document, parse
from prparty.syntax.languages import is_test_path
from prparty.v1.change_pb2 import ChangedFile, Relation

_MOST_USERS = 60
_MOST_SOURCES = 25  # for each of them
_MOST_NAMES = 500  # likewise
_SHORTEST_NAME = 4
_COMMENT = regex(r"\s*(?://|#|/?\*)")

_INDEXES = ("index.ts", "index.tsx", "index.js", "index.mjs", "__init__.py")
_ALL_OF = regex(r"""(?m)^export \* (?:as \w+ )?from ['"]([^'"\n]+)|^from ([\w.]+) import \*""")


class Orphans:
    def __init__(self, repository: Repository, resolver: Resolver) -> None:
        self._repository, self._resolver = repository, resolver
        self._users = [file for file in repository.changed.values() if has_scripts(file.path)]

    def note(self, file: ChangedFile) -> None:
        if family_of(file.path) != "ruby":  # its imports don't say where a name comes from
            self._users.append(file)

    def start_searches(self) -> None:
        repository = self._repository
        users = [file for file in self._users if file.before and not file.hunks_only and not is_test_path(file.path)]
        removed = [(file, text) for file in users if (text := _removed_code(file))][:_MOST_USERS]
        holders: dict[str, list[str]] = {name: [] for _, text in removed for name in whole_words(text)}
        for file in repository.changed.values() if holders else ():
            for name in whole_words(file.after) & holders.keys():
                holders[name].append(file.path)
        suspects = [suspect for file, text in removed for suspect in self._declarations(file, text, holders)]
        self._names = Unnamed(repository, suspects)
        suspects = [suspect for file, text in removed for suspect in dropped_dependencies(repository, file, text)]
        self._packages = Unnamed(repository, suspects, ignores=is_document)

    def add(self) -> None:
        repository = self._repository
        orphans = without_habits(repository, [each for each in self._names.found() if not self._is_offered(each.home)])
        orphans += [package for package in self._packages.found() if not serves_unimported(repository, package)]
        for orphan in orphans:
            if orphan.home in repository.changed:
                repository.changed[orphan.home].unused_names.append(orphan.name)
            elif related := repository.relate(orphan.home, Relation.RELATION_ORPHAN, orphan.user):
                related.symbols.append(orphan.name)

    def _is_offered(self, home: str) -> bool:
        """Whether an index above it passes all its names on, perhaps to users in other repositories."""
        texts = (self._repository.text(folder + name) or "" for folder in folders_of(home) for name in _INDEXES)
        found = (each for text in texts for each in _ALL_OF.findall(text))
        return any(stem_of(home) == (stem_of(script) or module.rpartition(".")[2]) for script, module in found)

    def _declarations(self, file: ChangedFile, removed: str, holders: dict[str, list[str]]) -> Iterator[Suspect]:
        """`holders` has the changed files that still hold each name."""
        changed = self._repository.changed
        rare = sorted(name for name in whole_words(removed) if len(name) >= _SHORTEST_NAME and len(holders[name]) < 2)
        lost = [
            name
            for name in rare[:_MOST_NAMES]
            if all(only_declares(changed[path].after, name) for path in holders[name])
        ]
        for source in self._sources(file, removed, lost) if lost else ():
            checkpoint()
            text = self._repository.text(source) or ""
            for name in sorted(whole_words(text).intersection(lost)):
                if holders[name] in ([], [source]) and only_declares(text, name):
                    yield Suspect(name, source, file.path)

    def _sources(self, file: ChangedFile, removed: str, lost: list[str]) -> list[str]:
        """The files that could declare these names."""
        resolver, family = self._resolver, family_of(file.path)
        members = [name for name in lost if f".{name}" in removed]
        paths = [file.path, *resolver.definers(file.path, lost)]
        for each in resolver.imports(_before(file)):
            if family == "go":
                named = [name for name in members if any(f"{package}.{name}" in removed for package in each.names)]
                paths += resolver.in_go_package(each.path, named) if named else []
            elif not set(each.names).isdisjoint(lost):
                paths.insert(0, each.path)
            elif members:
                paths.append(each.path)
        if family == "java" and members:
            paths += resolver.definers(file.path, sorted(whole_words(file.before)))
        return list(dict.fromkeys(paths))[:_MOST_SOURCES]


def _removed_code(file: ChangedFile) -> str:
    return "\n".join(line for _, line in removed_lines(file) if not _COMMENT.match(line))


def _before(file: ChangedFile) -> Document:
    path = file.old_path or file.path
    if has_scripts(path):
        return Document(f"{path}.ts", scripts_only(file.before), script_language(path, file.before))
    return parse(path, file.before)
