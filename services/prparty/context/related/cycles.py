"""The cycles that a file's new imports close, and whether the order of loading can break them."""

import re
from itertools import pairwise

from ast_grep_py import SgNode

from prparty.context.related.imports import opening
from prparty.context.related.repository import Repository, family_of
from prparty.context.related.resolver import Resolver
from prparty.domain.changes import added_lines
from prparty.domain.folders import folder_of, stem_of
from prparty.syntax.document import Document, parse
from prparty.syntax.functions import decorators_of
from prparty.syntax.imports import WHOLE_MODULE
from prparty.syntax.nodes import enclosing, first_line, offset, text_of
from prparty.v1.change_pb2 import ChangedFile, Import

_MOST_CYCLE_READS = 60  # for each changed file
_NOT_USES = ("import_statement", "import_from_statement", "export_clause", "type_query")
_FIELDS = ("public_field_definition", "field_definition")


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
        old_imports = self._resolver.imports(parse(file.old_path or file.path, opening(file.before)))
        known = {file.path, *(imported.path for imported in old_imports if _is_loaded(imported))}
        self._reads_left = _MOST_CYCLE_READS
        for imported in edited:
            if imported.path not in known:
                # An import is often deferred to break a cycle, so one that stops being so earns a longer search.
                was_deferred = _was_indented(imported, file.before)
                search = self._long_way_back if was_deferred else self._way_back
                way = search(imported.path, file.path)
                needs = self._needs([file.path, *way, file.path]) if way and not was_deferred else []
                can_break = was_deferred or _can_break(needs, file.path)
                if can_break or _is_tangle(needs):
                    imported.cycle.extend(way)
                    imported.cycle_loads = bool(way) and not can_break

    def _needs(self, ring: list[str]) -> list[bool]:
        """Whether each file needs the next while it loads. Empty if a link is harmless by design."""
        needs = []
        for path, target in pairwise(ring):
            document = parse(path, self._repository.text(path) or "")
            imports = [each for each in self._resolver.imports(document) if each.path == target and _is_loaded(each)]
            if document.language in ("typescript", "tsx"):  # an import whose names are all types is dropped
                imports = [
                    each for each in imports if not each.names or _uses(document, each) or _hands_on(document, each)
                ]
            else:  # one that stands below the definitions was put there to make the cycle safe
                imports = [each for each in imports if not _follows_definitions(document, each)]
            if not imports:
                return []
            needs.append(any(_is_needed_at_once(document, each) for each in imports))
        return needs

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
            text = opening(self._repository.text(path) or "") if is_module else ""
            imports = self._resolver.imports(parse(path, text)) if text else []
            self._loaded[path] = list(dict.fromkeys(imported.path for imported in imports if _is_loaded(imported)))
        return self._loaded[path]


def _can_break(needs: list[bool], path: str) -> bool:
    return bool(needs) and (all(needs) or (len(needs) == 2 and any(needs) and family_of(path) == "python"))


def _is_tangle(needs: list[bool]) -> bool:
    """A registry, its members and a helper that looks into it later make a ring by design."""
    return len(needs) == 2 or (bool(needs) and not any(needs))


def _was_indented(imported: Import, old_text: str) -> bool:
    """`from . import a` is no earlier form of `from . import b`."""
    specifier, module = re.escape(imported.specifier), re.escape(stem_of(imported.path))
    rest = rf" import .*\b{module}\b" if imported.specifier.endswith(".") else r"\b"
    return re.search(rf"(?m)^[ \t]+(?:from|import) {specifier}{rest}", old_text) is not None


def _is_loaded(imported: Import) -> bool:
    return not imported.deferred


def _hands_on(document: Document, imported: Import) -> bool:
    return document.lines[imported.line - 1].startswith("export")


def _follows_definitions(document: Document, imported: Import) -> bool:
    return any(function.span[0] < imported.line for function in document.functions[:1])


def _uses(document: Document, imported: Import) -> list[SgNode]:
    """Of the names as values. Decorators make values of a constructor's types, for dependency injection."""
    nodes = document.nodes(*document.grammar.identifiers, "type_identifier")
    named = (node for node in nodes if node.text() in imported.names and first_line(node) != imported.line)
    return [
        node
        for node in named
        if (_is_injected(document, node) if node.kind() == "type_identifier" else not enclosing(node, _NOT_USES))
        and not _is_forward_reference(node)
    ]


def _is_forward_reference(node: SgNode) -> bool:
    """`@ManyToOne(() => User)` is how entities and modules are meant to name each other."""
    closure = enclosing(node, ("arrow_function",))
    return closure is not None and enclosing(closure, ("decorator",)) is not None


def _is_injected(document: Document, node: SgNode) -> bool:
    function, holder = document.function_around(node), enclosing(node, document.grammar.classes)
    if not function or not holder or function.name != "constructor" or "forwardRef" in document.text:
        return False
    return bool(decorators_of(holder)) and function.body is not None and offset(node) < offset(function.body)


def _is_needed_at_once(document: Document, imported: Import) -> bool:
    """Whether the file can't finish loading before the imported one has."""
    if document.language == "python":
        # Taking a name from a half-loaded module raises ImportError. Taking the module itself doesn't.
        module = stem_of(imported.path)
        whole = {WHOLE_MODULE} if imported.specifier.rpartition(".")[2] == module else {WHOLE_MODULE, module}
        statements = (each for each in document.imports if first_line(each.node) == imported.line)
        if any(whole.isdisjoint(each.names.values()) for each in statements):
            return True
    elif "require(" in (line := document.lines[imported.line - 1]) and "} = " in line:
        return True
    return any(node.kind() == "type_identifier" or not _waits(document, node) for node in _uses(document, imported))


def _waits(document: Document, node: SgNode) -> bool:
    """A function's body runs when it is called, and an instance's field is set when one is made."""
    holder = enclosing(node, _FIELDS)
    is_instance_field = holder is not None and not text_of(holder).startswith(("static", "@"))
    return is_instance_field or document.function_around(node) is not None
