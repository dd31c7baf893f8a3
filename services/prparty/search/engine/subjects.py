"""What a rule is given to look at: one side of a file, both sides, or the whole change."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast

from ast_grep_py import SgNode

from prparty.domain.changes import LineMap, Span, merge_spans, readable_files
from prparty.syntax.calls import Assignment, Call, assignment
from prparty.syntax.document import Document, parse
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import offset, span
from prparty.v1.change_pb2 import Change, ChangedFile, ChangeKind, RelatedFile

Result = TypeVar("Result")

# The kinds that rules have asked for so far, by language. One walk of a tree then serves them all.
_wanted_kinds: defaultdict[str, frozenset[str]] = defaultdict(frozenset)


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
        self._index: dict[str, list[SgNode]] = {}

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
        return "\n".join(line for _, line in self.lines())

    def nodes(self, *kinds: str) -> list[SgNode]:
        """In source order. Don't change the list."""
        if any(kind not in self._index for kind in kinds):
            _wanted_kinds[self.language] |= frozenset(kinds)
            self._add_to_index(_wanted_kinds[self.language].union(kinds).difference(self._index))
        found = [nodes for kind in kinds if (nodes := self._index[kind])]
        return found[0] if len(found) == 1 else sorted((node for nodes in found for node in nodes), key=offset)

    def _add_to_index(self, kinds: frozenset[str]) -> None:
        self._index |= {kind: [] for kind in kinds}
        for region in self.regions:
            for node in self.document.nodes(*kinds, within=region):
                self._index.setdefault(node.kind(), []).append(node)

    @cached_property
    def calls(self) -> list[Call]:
        return [Call(node, self.grammar) for node in self.nodes(*self.grammar.calls)]

    @cached_property
    def _calls_by_name(self) -> dict[str, list[Call]]:
        by_name = defaultdict(list)
        for call in self.calls:
            by_name[call.name].append(call)
        return by_name

    def calls_to(self, *names: str) -> list[Call]:
        """The calls whose last name is one of these."""
        by_name = self._calls_by_name
        return [call for name in names if name in by_name for call in by_name[name]]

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

    @cached_property
    def after(self) -> Code:
        line_map = LineMap(self.source, from_new=True)
        return Code(self, parse(self.path, self.source.after), line_map, line_map.touched())

    @cached_property
    def before(self) -> Code:
        # It must cover all that the new side has in view, or an old fault there would look new.
        follow = self.after.line_map.follow
        counterparts = [(follow(first), max(follow(first), follow(last))) for first, last in self.after.spans]
        line_map = LineMap(self.source, from_new=False)
        document = parse(self.source.old_path or self.path, self.source.before)
        return Code(self, document, line_map, line_map.touched() + counterparts)

    @cached_property
    def edited_functions(self) -> list[tuple[Function, Function]]:
        """The old and new form of each named function that the change edits."""
        old: defaultdict[str, list[Function]] = defaultdict(list)
        for function in self.before.functions:
            old[function.qualified_name].append(function)
        pairs = []
        for new in self.after.functions:
            if new.name and (namesakes := old[new.qualified_name]):
                was_at = self.after.line_map.follow(new.span[0])
                previous = min(namesakes, key=lambda function: abs(function.span[0] - was_at))
                if self.after.line_map.is_changed(*new.span) or self.before.line_map.is_changed(*previous.span):
                    pairs.append((previous, new))
        return pairs


class WholeChange(_Shared):
    def __init__(self, source: Change) -> None:
        self.source = source
        self.files = {file.path: FileChange(self, file) for file in readable_files(source)}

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
