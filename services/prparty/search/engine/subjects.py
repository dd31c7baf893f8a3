"""What a rule is given to look at: one side of a file, both sides, or the whole change."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar, cast

from ast_grep_py import SgNode

from prparty.domain.changes import LineMap, Span, added_lines, merge_spans, readable_files, removed_lines
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.calls import Assignment, Call, assignment, by_name
from prparty.syntax.components import has_scripts, script_language, scripts_only
from prparty.syntax.document import Document, parse
from prparty.syntax.functions import Function
from prparty.syntax.grammars import Kinds
from prparty.syntax.languages import CODE, language_of
from prparty.syntax.nodes import index_by_kind, offset, span
from prparty.v1.change_pb2 import Change, ChangedFile, ChangeKind, RelatedFile

Result = TypeVar("Result")

# Trees and indexes take some 60 times their text, so about 120 MB of them are kept for the rules that come back.
_OPEN_CHARACTERS = 2_000_000


class _Shared:
    @cached_property
    def _analyses(self) -> dict[Any, Any]:
        return {}

    def shared(self, analysis: Callable[[Any], Result]) -> Result:
        """`analysis(self)`, worked out once however many rules ask."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        return cast("Result", self._analyses[analysis])


class Code(_Shared):
    """One side of a changed file, narrowed to the functions and statements that the change touches.

    `document` is the whole of that side.
    """

    def __init__(self, file: "FileChange", document: Document, line_map: LineMap, touched: list[Span]) -> None:
        self.file, self.document, self.line_map = file, document, line_map
        self.path, self.language, self.grammar = document.path, document.language, document.grammar
        self._touched = merge_spans(touched)
        self._found: dict[Kinds, list[SgNode]] = {}

    @cached_property
    def regions(self) -> list[SgNode]:
        return self.document.regions(self._touched)

    @cached_property
    def spans(self) -> list[Span]:
        """The lines in view. Outside program code, those are just the changed ones."""
        return merge_spans([*self._touched, *(map(span, self.regions) if self.language in CODE else ())])

    def lines(self) -> Iterator[tuple[int, str]]:
        for first, last in self.spans:
            yield from enumerate(self.document.lines[max(first, 1) - 1 : last], max(first, 1))

    @cached_property
    def text(self) -> str:
        """The lines in view, for a quick look before any real work."""
        lines = self.document.lines
        return "\n".join(chain.from_iterable(lines[max(first, 1) - 1 : last] for first, last in self.spans))

    def nodes(self, *kinds: str) -> list[SgNode]:
        """In source order. Don't change the list."""
        if kinds not in self._found:
            found = [self._index[kind] for kind in kinds if kind in self._index]
            self._found[kinds] = found[0] if len(found) == 1 else sorted(chain(*found), key=offset)
        return self._found[kinds]

    @cached_property
    def _index(self) -> dict[str, list[SgNode]]:
        return index_by_kind(self.regions) if self.grammar.parser else {}

    @cached_property
    def calls(self) -> list[Call]:
        return [Call(node, self.grammar) for node in self.nodes(*self.grammar.calls)]

    @cached_property
    def _calls_by_name(self) -> dict[str, list[Call]]:
        return by_name(self.calls)

    def calls_to(self, *names: str) -> list[Call]:
        """The calls whose last name is one of these."""
        calls = self._calls_by_name
        return [call for name in names if name in calls for call in calls[name]]

    @cached_property
    def functions(self) -> list[Function]:
        """Callbacks too, whose name is empty."""
        return [Function(node, self.grammar) for node in self.nodes(*self.grammar.functions, *self.grammar.closures)]

    @cached_property
    def assignments(self) -> list[Assignment]:
        return [assignment(node) for node in self.nodes(*self.grammar.assignments)]

    def is_changed(self, node: SgNode) -> bool:
        """Whether the change added (or, on the old side, removed) any of the node's lines."""
        return self.line_map.is_changed(*span(node))


class FileChange(_Shared):
    """Both sides of a changed file. The missing side of an added or deleted file is empty."""

    def __init__(self, change: "WholeChange", source: ChangedFile) -> None:
        self.change, self.source, self.path = change, source, source.path
        self.is_new = source.kind == ChangeKind.CHANGE_KIND_ADDED
        self.is_deleted = source.kind == ChangeKind.CHANGE_KIND_DELETED
        self.language = language_of(self.path, source.after or source.before)
        self._digests: dict[Any, Any] = {}

    @property
    def views(self) -> "list[FileChange]":
        """The file itself, and then its scripts if it is a component whose scripts changed."""
        return [self, *self._scripts]

    @cached_property
    def _scripts(self) -> "list[ScriptChange]":
        if not has_scripts(self.path) or self.source.hunks_only:
            return []
        scripts = ScriptChange(self)
        return [scripts] if scripts.added_text.strip() or scripts.removed_text.strip() else []

    def _parse(self, path: str, text: str) -> Document:
        return parse(path, text)

    @cached_property
    def added(self) -> list[tuple[int, str]]:
        """The lines that the change adds, with their numbers on the new side."""
        return list(added_lines(self.source))

    @cached_property
    def removed(self) -> list[tuple[int, str]]:
        """The lines that the change removes, with their numbers on the old side."""
        return list(removed_lines(self.source))

    @cached_property
    def added_text(self) -> str:
        return "\n".join(line for _, line in self.added)

    @cached_property
    def removed_text(self) -> str:
        return "\n".join(line for _, line in self.removed)

    def digest(self, analysis: "Callable[[FileChange], Result]") -> Result:
        """As `shared`, for a result that holds no nodes. It outlasts the file's trees."""
        if analysis not in self._digests:
            self._digests[analysis] = analysis(self)
        return cast("Result", self._digests[analysis])

    def digested(self, analysis: "Callable[[FileChange], Result]") -> Result | None:
        """The digest, if some rule that applies to this file has asked for it."""
        return self._digests.get(analysis)

    def close(self) -> None:
        """Lets go of the trees and all that was worked out from them. They come back when asked for."""
        for name in ("after", "before"):
            if code := vars(self).pop(name, None):
                vars(code).pop("_analyses", None)  # some refer back to it, and would wait for the collector
        for name in ("edited_functions", "_analyses"):
            vars(self).pop(name, None)

    @cached_property
    def after(self) -> Code:
        self.change.opened(self)
        line_map = LineMap(self.source, from_new=True)
        return Code(self, self._parse(self.path, self.source.after), line_map, line_map.touched())

    @cached_property
    def before(self) -> Code:
        # It must cover all that the new side has in view, or an old fault there would look new.
        follow = self.after.line_map.follow
        counterparts = [(follow(first), max(follow(first), follow(last))) for first, last in self.after.spans]
        line_map = LineMap(self.source, from_new=False)
        document = self._parse(self.source.old_path or self.path, self.source.before)
        return Code(self, document, line_map, line_map.touched() + counterparts)

    @cached_property
    def edited_functions(self) -> list[tuple[Function, Function]]:
        """The old and new form of each named function that the change edits."""
        if self.is_new or not any(function.name for function in self.after.functions):
            return []
        old: defaultdict[str, list[Function]] = defaultdict(list)
        for function in self.before.functions:
            if function.name:
                old[function.qualified_name].append(function)
        pairs = []
        for new in self.after.functions:
            if new.name and (namesakes := old[new.qualified_name]):
                was_at = self.after.line_map.follow(new.span[0])
                previous = min(namesakes, key=lambda function: abs(function.span[0] - was_at))
                if self.after.line_map.is_changed(*new.span) or self.before.line_map.is_changed(*previous.span):
                    pairs.append((previous, new))
        return pairs


class ScriptChange(FileChange):
    """A component's scripts at their true lines, with the template and the styles blanked out."""

    def __init__(self, component: FileChange) -> None:
        source = ChangedFile()
        source.CopyFrom(component.source)
        source.before, source.after = scripts_only(source.before), scripts_only(source.after)
        super().__init__(component.change, source)
        self.language = script_language(self.path, component.source.after + component.source.before)

    def _parse(self, path: str, text: str) -> Document:
        return Document(path, text, self.language)


class WholeChange(_Shared):
    def __init__(self, source: Change) -> None:
        self.source = source
        self.files = {file.path: FileChange(self, file) for file in readable_files(source)}
        self._open: list[tuple[FileChange, int]] = []
        self._open_characters = 0

    def close(self) -> None:
        """Frees the files now. They refer back to the change, so they would otherwise wait for the collector."""
        for file in [*self.files.values(), *(file for file, _ in self._open)]:
            file.close()
            vars(file).clear()
        vars(self).clear()

    def opened(self, file: FileChange) -> None:
        size = len(file.source.before) + len(file.source.after)
        self._open.append((file, size))
        self._open_characters += size

    def one_by_one(self, files: Iterable[FileChange]) -> Iterator[FileChange]:
        """The files in turn. In a large change, those already seen are closed, so keep no `Code` between turns."""
        for file in files:
            checkpoint()
            yield file
            while self._open_characters > _OPEN_CHARACTERS:
                latest, size = self._open.pop()
                latest.close()
                self._open_characters -= size

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every path in the new tree; none for a patch with no repository."""
        return frozenset(self.source.paths)

    @cached_property
    def related(self) -> dict[str, RelatedFile]:
        return {file.path: file for file in self.source.related}

    def document(self, path: str) -> Document | None:
        """A changed or related file as it is after the change."""
        if file := self.files.get(path):
            return None if file.is_deleted else file.after.document
        return parse(path, self.related[path].text) if path in self.related else None
