"""The names that a change to one file alters or takes away."""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import LineMap, merge_spans, removed_text
from prparty.domain.folders import stem_of
from prparty.domain.patterns import regex
from prparty.syntax.calls import assignment
from prparty.syntax.document import Document, parse
from prparty.syntax.functions import Function, Parameter
from prparty.syntax.grammars import TYPE_DECLARATIONS
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.syntax.nodes import enclosing, text_of
from prparty.v1.change_pb2 import ChangedFile

_TYPES = (*TYPE_DECLARATIONS, "export_specifier")
# A command-line flag, or a setting such as an environment variable.
_FLAG_OR_SETTING = regex(r"(?<=[\"'`])--[a-z][a-z0-9]*(?:-[a-z0-9]+)*(?=[\"'` =])|\b[A-Z][A-Z0-9]+(?:_[A-Z0-9]+)+\b")
_SHORTEST_NAME = 3


class AlteredNames(NamedTuple):
    removed: set[str]  # definitions, flags and settings that the file no longer has
    breaking: set[str]  # what other code may no longer reach or call as it did
    edited: set[str]  # functions whose body changed


class _Definition(NamedTuple):
    parameters: list[Parameter]
    is_shared: bool  # other files can use it
    is_citable: bool  # a document that has its name would mean it, which isn't so for a script's own variable


def altered_names(file: ChangedFile) -> AlteredNames:
    names = AlteredNames(set(), set(), set())
    old_path = file.old_path or file.path
    if not file.before or language_of(old_path) not in CODE or is_test_path(old_path):
        return names
    lost = removed_text(file)
    names.removed.update(name for name in _FLAG_OR_SETTING.findall(lost) if name not in file.after)
    old = _definitions(parse(old_path, file.before), LineMap(file, from_new=False))
    new = _definitions(parse(file.path, file.after), LineMap(file, from_new=True))
    for name, was in old.items():
        now = new.get(name)
        if now is None:
            # A neighbour of the changed lines is in view on one side only.
            if name in lost:
                names.removed.update([name] if was.is_citable else [])
                names.breaking.update([name] if was.is_shared else [])
        elif was.is_shared:
            (names.edited if now.is_shared and _takes_old_calls(was, now) else names.breaking).add(name)
    if file.old_path or not file.after:
        names.breaking.add(stem_of(old_path))
    for group in names:
        group -= {name for name in group if len(name) < _SHORTEST_NAME or name.startswith("__")}
    return names


def _takes_old_calls(was: _Definition, now: _Definition) -> bool:
    """Parameters may be added at the end, if they are optional. A destructured one has no name to keep."""
    kept, added = now.parameters[: len(was.parameters)], now.parameters[len(was.parameters) :]
    return (
        len(kept) == len(was.parameters)
        and all(parameter.optional for parameter in added)
        and all(
            (old.name == new.name or not old.name.isidentifier())
            and old.keyword_only == new.keyword_only
            and old.optional <= new.optional
            for old, new in zip(was.parameters, kept, strict=True)
        )
    )


def _definitions(document: Document, line_map: LineMap) -> dict[str, _Definition]:
    """What the touched statements define."""
    return {
        name: _Definition(
            parameters, _is_shared(document, node), not (name.islower() and node.kind() in document.grammar.assignments)
        )
        for region in document.regions(merge_spans(line_map.touched()))
        for name, node, parameters in _defined_in(document, region)
    }


def _defined_in(document: Document, region: SgNode) -> Iterator[tuple[str, SgNode, list[Parameter]]]:
    grammar = document.grammar
    scopes = grammar.functions + grammar.closures
    values = () if document.language == "java" else grammar.assignments
    for node in document.nodes(*scopes, *grammar.classes, *_TYPES, *values, within=region):
        if enclosing(node, (*scopes, "object", "arguments")):
            continue
        if node.kind() in scopes:
            function = Function(node, grammar)
            is_constructor = function.name in ("__init__", "constructor", "initialize")
            yield function.owner if is_constructor else function.name, node, function.parameters
        elif node.kind() not in values:
            yield text_of(node.field("alias") or node.field("name")), node, []
        elif not enclosing(node, grammar.classes):
            yield from ((target.text(), node, []) for target in assignment(node).targets if target.is_leaf())


def _is_shared(document: Document, node: SgNode) -> bool:
    if document.language == "java":
        return "private" not in text_of(next(iter(node.named_children()), None)).split()
    if document.language in ("python", "go", "ruby"):
        return True
    exported_later = "module.exports" in document.text or "export {" in document.text
    return exported_later or enclosing(node, ("export_statement",)) is not None
