"""Searches about the functions that a change adds: whether anything uses them, and whether they exist already."""

from collections import Counter

from prparty.context.related.repository import SUFFIXES, Repository, closest_first, family_of
from prparty.context.related.unnamed import Suspect, Unnamed, without_habits
from prparty.context.trees import Search
from prparty.domain.changes import LineMap, merge_spans
from prparty.domain.folders import folders_of, stem_of
from prparty.domain.names import whole_words
from prparty.domain.patterns import regex
from prparty.syntax.document import Document, parse
from prparty.syntax.functions import Function
from prparty.syntax.languages import is_test_path
from prparty.syntax.nodes import enclosing, text_of
from prparty.v1.change_pb2 import ChangedFile, Relation

_NAME = regex(r"\w+")
_LOOKS_UP_NAMES = regex(r"getattr\(|globals\(")
# Frameworks call what these files define, by its name.
_CONVENTIONAL = regex(
    r"(?:^|/)(?:pages|app|routes|hooks|migrations|versions|commands|templatetags|plugins|scripts|examples)/"
    r"|(?:^|/)(?:conf|setup|tasks|noxfile|handler|middleware|instrumentation|main|index|__init__)\.|\.(?:conf|config|stories)\."
)
_ESTABLISHED_FILES = 200  # in a smaller repository, new public code often comes before its callers
_MOST_WORDS = 40
_FEWEST_COPIED_LINES = 8
_SHORTEST_PROBE = 30
_PROBES_EACH = 3
_MOST_SEARCHED_FILES = 250
_MOST_LOOKALIKES = 3


class Additions:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._probes: dict[str, str] = {}  # a distinctive line, and the changed file that adds it
        self._candidates: list[Suspect] = []

    def note(self, file: ChangedFile) -> None:
        document = parse(file.path, file.after)
        for function in [] if is_test_path(file.path) else _new_functions(file, document):
            if self._may_be_unused(file, function):
                self._candidates.append(Suspect(function.name, file.path, file.path))
            if len(self._probes) < _MOST_WORDS:
                self._probes |= dict.fromkeys(_probes(document, function), file.path)

    def start_searches(self) -> None:
        repository, candidates = self._repository, self._candidates
        texts = [file.after for file in repository.changed.values()] if candidates else []
        counts = Counter(_NAME.findall("\n".join(texts)))
        self._unnamed = Unnamed(repository, [each for each in candidates if counts[each.name] == 1])
        self._lookalikes = self._start_lookalikes()

    def add(self) -> None:
        repository = self._repository
        for each in without_habits(repository, self._unnamed.found()):
            repository.changed[each.home].unused_names.append(each.name)
        found = [path for path in self._lookalikes.paths() if path not in repository.changed and not is_test_path(path)]
        for probe, owner in self._probes.items():
            holders = [path for path in found if probe in (repository.text(path) or "")]
            for path in closest_first(holders, owner)[:_MOST_LOOKALIKES]:
                repository.relate(path, Relation.RELATION_LOOKALIKE, owner)

    def _may_be_unused(self, file: ChangedFile, function: Function) -> bool:
        if function.decorators or function.name in ("main", "init"):
            return False
        if _is_private(file, function):
            return True
        # A new module often comes before its callers too.
        is_established = bool(file.before) and len(self._repository.paths) >= _ESTABLISHED_FILES
        return is_established and _is_importable(file, function) and not _CONVENTIONAL.search(file.path)

    def _start_lookalikes(self) -> Search:
        files = {path for owner in set(self._probes.values()) for path in self._surroundings(owner)}
        pathspecs = [f":(literal){path}" for path in sorted(files)[: _MOST_SEARCHED_FILES * 2]]
        return self._repository.head.start_search(list(self._probes) if files else [], pathspecs)

    def _surroundings(self, path: str) -> list[str]:
        """The files of its language under the widest folder around it that is quick to search."""
        suffixes = SUFFIXES[family_of(path)]
        chosen: list[str] = []
        for folder in folders_of(path):
            inside = [name for name in self._repository.by_folder if name.startswith(folder)]
            files = [other for name in inside for other in self._repository.by_folder[name] if other.endswith(suffixes)]
            if len(files) > _MOST_SEARCHED_FILES:
                break
            chosen = files
        # Namesakes in sibling folders are one interface's drivers, which are alike on purpose.
        return [other for other in chosen if stem_of(other) != stem_of(path) and not is_test_path(other)]


def _is_private(file: ChangedFile, function: Function) -> bool:
    name = function.name
    if family_of(file.path) != "python":
        return file.path.endswith(".go") and name[0].islower() and "//go:build" not in file.after
    holder = enclosing(function.node, function.grammar.classes)
    is_derived = holder is not None and holder.field("superclasses") is not None
    # A library's hooks are private too. Most come with their class, are a bare verb, or call the one they override.
    is_new = f"class {text_of(holder and holder.field('name'))}(" not in file.before
    is_hook = is_derived and (is_new or "_" not in name.lstrip("_") or "super()" in function.node.text())
    return name[0] == "_" and name[-1] != "_" and not is_hook and not _LOOKS_UP_NAMES.search(file.after)


def _is_importable(file: ChangedFile, function: Function) -> bool:
    family = family_of(file.path)
    if function.owner or function.name.startswith("_") or _LOOKS_UP_NAMES.search(file.after):
        return False
    if family == "javascript":
        return function.declaration.text().startswith(("export function", "export async", "export const"))
    return family == "python" or (family == "go" and function.name[0].isupper())


def _new_functions(file: ChangedFile, document: Document) -> list[Function]:
    scopes = document.grammar.functions + document.grammar.closures
    regions = document.regions(merge_spans(LineMap(file, from_new=True).touched()))
    nodes = (node for region in regions for node in document.nodes(*scopes, within=region))
    functions = (Function(node, document.grammar) for node in nodes if not enclosing(node, scopes))
    old_names = whole_words(file.before)
    return [function for function in functions if function.name.isidentifier() and function.name not in old_names]


def _probes(document: Document, function: Function) -> list[str]:
    """Its longest lines that call something. A copy most likely has one of them, even with other names."""
    first, last = function.span
    lines = [line.strip() for line in document.lines[first:last]] if last - first >= _FEWEST_COPIED_LINES - 1 else []
    calling = (line for line in lines if "(" in line and line[0].isalpha() and line.isprintable())
    return sorted((line for line in calling if _SHORTEST_PROBE <= len(line) <= 200), key=len)[-_PROBES_EACH:]
