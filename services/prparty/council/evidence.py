"""Counts what can be counted in a change, so that scores rest on the code."""

from collections import defaultdict
from collections.abc import Iterable

from prparty.council.reach import Reach
from prparty.domain.changes import (
    LineMap,
    added_count,
    added_lines,
    is_readable,
    removed_count,
    removed_lines,
)
from prparty.domain.findings import worst_first
from prparty.domain.patterns import regex
from prparty.domain.secrets import mask
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.calls import Call, string_value
from prparty.syntax.complexity import complexity
from prparty.syntax.document import parse
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, OTHER_CODE, is_test_path, language_of
from prparty.syntax.nodes import span
from prparty.v1.change_pb2 import Change, ChangedFile
from prparty.v1.evaluation_pb2 import Evidence, FileRole, FileSize, FunctionChange, FunctionShape
from prparty.v1.finding_pb2 import Finding

_TODO = regex(r"(?:#|//|/\*|\*|--)\s{0,9}(?:TODO|FIXME|HACK)\b")


def measure(change: Change, findings: list[Finding]) -> Evidence:
    evidence = Evidence(
        files=map(_size, change.files),
        findings=sorted((finding for finding in findings if finding.validated), key=worst_first),
    )
    sizes = zip(change.files, evidence.files, strict=True)
    source = [(file, size.parsed) for file, size in sizes if size.role == FileRole.FILE_ROLE_SOURCE]
    evidence.todo_marks = sum(_todos(added_lines(file)) - _todos(removed_lines(file)) for file, _ in source)
    functions = _function_changes(change, [file for file, parsed in source if parsed and file.hunks])
    evidence.functions.extend(sorted(functions, key=lambda each: (each.before.paths - each.after.paths, each.file)))
    return evidence


def _size(file: ChangedFile) -> FileSize:
    return FileSize(
        path=file.path,
        role=_role(file),
        kind=file.kind,
        added_lines=added_count(file),
        removed_lines=removed_count(file),
        parsed=is_readable(file) and language_of(file.path) in CODE and not file.hunks_only,
    )


def _role(file: ChangedFile) -> FileRole.ValueType:
    if not is_readable(file):
        return FileRole.FILE_ROLE_UNREAD
    if language_of(file.path) not in CODE | OTHER_CODE:
        return FileRole.FILE_ROLE_OTHER
    return FileRole.FILE_ROLE_TEST if is_test_path(file.path) else FileRole.FILE_ROLE_SOURCE


def _todos(lines: Iterable[tuple[int, str]]) -> int:
    return sum(_TODO.search(line) is not None for _, line in lines)


def _function_changes(change: Change, files: list[ChangedFile]) -> list[FunctionChange]:
    old: defaultdict[str, dict[str, list[Function]]] = defaultdict(lambda: defaultdict(list))  # by name, then path
    new: list[tuple[ChangedFile, Function]] = []
    for file in files:
        checkpoint()
        before, after = _touched(file)
        for function in before:
            old[_name(function)][file.path].append(function)
        new += [(file, function) for function in after]

    reach = Reach(change)
    changes, unpaired = [], []
    for file, function in new:
        changes.append(
            FunctionChange(
                file=file.path,
                name=_name(function),
                line=span(function.node)[0],
                after=_shape(function),
                reached_by_test=reach.includes(file.path, function),
            )
        )
        if namesakes := old[changes[-1].name][file.path]:
            changes[-1].before.CopyFrom(_shape(namesakes.pop(0)))
        else:
            unpaired.append(changes[-1])
    for each in unpaired:  # a function that moved between files is not new
        if namesakes := next(filter(None, old[each.name].values()), []):
            each.before.CopyFrom(_shape(namesakes.pop(0)))
    return changes + [
        FunctionChange(file=path, name=name, before=_shape(function))
        for name, by_path in old.items()
        for path, functions in by_path.items()
        for function in functions
    ]


def _touched(file: ChangedFile) -> tuple[list[Function], list[Function]]:
    """The old and the new functions that the change adds, removes or edits."""
    sides = [_outermost(file.old_path or file.path, file.before), _outermost(file.path, file.after)]
    edited = set()
    for functions, from_new in zip(sides, (False, True), strict=True):
        line_map = LineMap(file, from_new=from_new)
        edited |= {_name(function) for function in functions if line_map.is_changed(*span(function.node))}
    before, after = ([function for function in side if _name(function) in edited] for side in sides)
    return before, after


def _outermost(path: str, text: str) -> list[Function]:
    """An inner function's branches already count towards the one around it."""
    document = parse(path, text)
    grammar = document.grammar
    every = [Function(node, grammar) for node in document.nodes(*grammar.functions, *grammar.closures)]
    found, end = [], -1
    for function in filter(_name, every):
        place = function.node.range()
        if place.start.index >= end:
            found.append(function)
            end = place.end.index
    return found


def _name(function: Function) -> str:
    """A handler with no name goes by the call that registers it: `post /orders`. Other closures have none."""
    if function.name:
        return function.qualified_name
    arguments = function.node.parent()
    parent = arguments and arguments.parent()
    if not parent or parent.kind() not in function.grammar.calls:
        return ""
    call = Call(parent, function.grammar)
    label = call.arguments and string_value(call.arguments[0], function.grammar)
    return mask(f"{call.name} {label}") if label else ""


def _shape(function: Function) -> FunctionShape:
    paths, nesting = complexity(function)
    first, last = span(function.node)
    return FunctionShape(paths=paths, nesting=nesting, lines=last - first + 1)
