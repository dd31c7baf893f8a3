"""The files that a changed file imports."""

from collections.abc import Iterator

from prparty.context.related.repository import Repository
from prparty.context.related.resolver import Resolver
from prparty.domain.changes import added_text, near_hunks, removed_text, split_lines
from prparty.domain.names import distinct_runs
from prparty.domain.patterns import regex
from prparty.syntax.document import parse
from prparty.v1.change_pb2 import ChangedFile, Relation

MOST_IMPORTS = 5
_NEARBY_LINES = 15
_NAME = regex(r"[A-Za-z_$][\w$]*")
_MEMBER = regex(r"\b(\w+)\.([A-Z]\w*)")
_IMPORT_LINE = regex(r"(?m)^(?:import\b|from \S+ import\b|(?:\}|export\b).* from ['\"]|\S.*\brequire\().*\n")
_MOST_DROPPED = 2


def add_imports(repository: Repository, resolver: Resolver, file: ChangedFile) -> None:
    taken: set[str] = set()
    for path in _by_use(resolver, file):
        if path not in taken and repository.relate(path, Relation.RELATION_IMPORT, file.path):
            taken.add(path)
            if len(taken) == MOST_IMPORTS:
                return


def add_dropped_imports(repository: Repository, resolver: Resolver, file: ChangedFile) -> None:
    """What a file stops importing, it may have copied."""
    removed = removed_text(file)
    if "import " in removed and file.after:
        kept = {imported.path for imported in file.imports}
        old = resolver.imports(parse(file.old_path or file.path, opening(file.before)))
        dropped = [each.path for each in old if each.path not in kept and each.path in repository.paths]
        for path in dropped[:_MOST_DROPPED]:
            repository.relate(path, Relation.RELATION_LOOKALIKE, file.path)


def _by_use(resolver: Resolver, file: ChangedFile) -> Iterator[str]:
    """First what the changed lines use, then what the lines around them use, then the rest."""
    lines = split_lines(file.after)
    nearby = [line for first, last in near_hunks(file, _NEARBY_LINES) for line in lines[first - 1 : last]]
    for text in (added_text(file), "\n".join(nearby)):
        names = dict.fromkeys(_NAME.findall(distinct_runs(text)))
        for imported in file.imports:
            if imported.path.endswith("/"):
                members = [member for package, member in _MEMBER.findall(text) if package in imported.names]
                yield from resolver.in_go_package(imported.path, members) if members else ()
            elif any(name in names for name in imported.names) or imported.specifier in text:
                yield imported.path
        yield from resolver.definers(file.path, names)
    yield from (imported.path for imported in file.imports)


def opening(text: str) -> str:
    """A file down to its last top-level import, which is much quicker to parse than all of it."""
    last = max((match.end() for match in _IMPORT_LINE.finditer(text)), default=0)
    end = text.find("\n\n", last - 1) if last else 0
    return text if end < 0 else text[:end]
