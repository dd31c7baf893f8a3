"""The files that a changed file imports, and the cycles that its new imports close."""

from collections.abc import Iterator

from prparty.context.related.repository import Repository, family_of
from prparty.context.related.resolver import Resolver
from prparty.domain.changes import added_lines, near_hunks, removed_lines, split_lines
from prparty.domain.folders import folder_of, stem_of
from prparty.domain.names import distinct_runs
from prparty.domain.patterns import regex
from prparty.syntax.document import parse
from prparty.v1.change_pb2 import ChangedFile, Import, Relation

MOST_IMPORTS = 5
_NEARBY_LINES = 15
_NAME = regex(r"[A-Za-z_$][\w$]*")
_MEMBER = regex(r"\b(\w+)\.([A-Z]\w*)")
_IMPORT_LINE = regex(r"(?m)^(?:import\b|from \S+ import\b|(?:\}|export\b).* from ['\"]|\S.*\brequire\().*\n")
_MOST_DROPPED = 2
_MOST_CYCLE_READS = 60  # for each changed file


def add_imports(repository: Repository, resolver: Resolver, file: ChangedFile) -> None:
    taken: set[str] = set()
    for path in _by_use(resolver, file):
        if path not in taken and repository.relate(path, Relation.RELATION_IMPORT, file.path):
            taken.add(path)
            if len(taken) == MOST_IMPORTS:
                return


def add_dropped_imports(repository: Repository, resolver: Resolver, file: ChangedFile) -> None:
    """What a file stops importing, it may have copied."""
    removed = "\n".join(line for _, line in removed_lines(file))
    if "import " in removed and file.after:
        kept = {imported.path for imported in file.imports}
        old = resolver.imports(parse(file.old_path or file.path, _opening(file.before)))
        dropped = [each.path for each in old if each.path not in kept and each.path in repository.paths]
        for path in dropped[:_MOST_DROPPED]:
            repository.relate(path, Relation.RELATION_LOOKALIKE, file.path)


def _by_use(resolver: Resolver, file: ChangedFile) -> Iterator[str]:
    """First what the changed lines use, then what the lines around them use, then the rest."""
    lines = split_lines(file.after)
    nearby = [line for first, last in near_hunks(file, _NEARBY_LINES) for line in lines[first - 1 : last]]
    for text in ("\n".join(line for _, line in added_lines(file)), "\n".join(nearby)):
        names = dict.fromkeys(_NAME.findall(distinct_runs(text)))
        for imported in file.imports:
            if imported.path.endswith("/"):
                members = [member for package, member in _MEMBER.findall(text) if package in imported.names]
                yield from resolver.in_go_package(imported.path, members) if members else ()
            elif any(name in names for name in imported.names) or imported.specifier in text:
                yield imported.path
        yield from resolver.definers(file.path, names)
    yield from (imported.path for imported in file.imports)


class Cycles:
    """Looks for cycles of two or three files, as a rule. Longer ones would take reading most of a repository."""

    def __init__(self, repository: Repository, resolver: Resolver) -> None:
        self._repository, self._resolver = repository, resolver
        self._loaded: dict[str, list[str]] = {}
        self._reads_left = 0

    def mark(self, file: ChangedFile) -> None:
        if family_of(file.path) not in ("javascript", "python"):
            return
        changed = {number for number, _ in added_lines(file)}
        edited = [imported for imported in file.imports if imported.line in changed and _is_loaded(imported)]
        if not edited:
            return
        old_imports = self._resolver.imports(parse(file.old_path or file.path, _opening(file.before)))
        known = {file.path, *(imported.path for imported in old_imports if _is_loaded(imported))}
        self._reads_left = _MOST_CYCLE_READS
        for imported in edited:
            if imported.path not in known:
                # An import is often deferred to break a cycle, so one that stops being so earns a longer search.
                was_deferred = _is_indented(imported.specifier, file.before)
                search = self._long_way_back if was_deferred else self._way_back
                imported.cycle.extend(search(imported.path, file.path))

    def _way_back(self, start: str, goal: str) -> list[str]:
        loaded = self._loaded_by(start)
        if goal in loaded:
            return [start]
        clue = stem_of(goal) if stem_of(goal) not in ("index", "__init__") else stem_of(folder_of(goal)[:-1])
        for middle in loaded:
            self._reads_left -= 1
            if self._reads_left < 0:
                break
            if clue in (self._repository.text(middle) or "") and goal in self._loaded_by(middle):
                return [start, middle]
        return []

    def _long_way_back(self, start: str, goal: str) -> list[str]:
        ways = [[start]]
        seen = {start}
        for way in ways:
            self._reads_left -= 1
            if self._reads_left < 0:
                break
            loaded = self._loaded_by(way[-1])
            if goal in loaded:
                return way
            ways += [[*way, path] for path in loaded if path not in seen]
            seen.update(loaded)
        return []

    def _loaded_by(self, path: str) -> list[str]:
        if path not in self._loaded:
            is_module = family_of(path) in ("javascript", "python")
            text = _opening(self._repository.text(path) or "") if is_module else ""
            imports = self._resolver.imports(parse(path, text)) if text else []
            self._loaded[path] = list(dict.fromkeys(imported.path for imported in imports if _is_loaded(imported)))
        return self._loaded[path]


def _is_indented(specifier: str, text: str) -> bool:
    return any(f"{indent}{word} {specifier}" in text for indent in ("  ", "\t") for word in ("from", "import"))


def _is_loaded(imported: Import) -> bool:
    return not imported.deferred


def _opening(text: str) -> str:
    """A file down to its last top-level import, which is much quicker to parse than all of it."""
    last = max((match.end() for match in _IMPORT_LINE.finditer(text)), default=0)
    end = text.find("\n\n", last - 1) if last else 0
    return text if end < 0 else text[:end]
