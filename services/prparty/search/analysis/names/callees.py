"""The function that a call runs, when it stands in the same file or in one that the file imports."""

from typing import NamedTuple

from prparty.search.engine.subjects import Code, WholeChange
from prparty.syntax.calls import Call
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.nodes import contains, parts, text_of


class Callee(NamedTuple):
    function: Function
    document: Document


def callee_of(call: Call, code: Code, hint: str = "") -> Callee | None:
    """None unless exactly one function fits. An imported file is parsed only if its text holds the name and `hint`."""
    document, receiver = code.document, text_of(call.receiver)
    if not receiver or receiver in ("this", "self", "cls") or _is_go_receiver(call, document):
        is_method = bool(receiver) or code.language in ("java", "ruby")
        local = [
            function
            for function in code.shared(_functions_by_name).get(call.name, ())
            if (_is_method(function) if receiver else is_method or not _is_method(function))
            and ((scope := document.function_around(function.node)) is None or contains(scope.node, call.node))
        ]
        if local or receiver:
            caller = document.function_around(call.node, named=True)
            if is_method and caller:
                local = [function for function in local if function.owner in (caller.owner, "")]
            return Callee(local[0], document) if len(local) == 1 else None
    for imported in code.file.source.imports:
        if (receiver or call.name) in imported.names:
            text = text_at(imported.path, code.file.change)
            if call.name in text and hint in text and (other := code.file.change.document(imported.path)):
                named = [f for f in other.functions if f.name == call.name and (receiver or not _is_method(f))]
                if len(named) == 1:
                    return Callee(named[0], other)
    return None


def _functions_by_name(code: Code) -> dict[str, list[Function]]:
    by_name: dict[str, list[Function]] = {}
    for function in code.document.functions:
        by_name.setdefault(function.name, []).append(function)
    return by_name


def _is_method(function: Function) -> bool:
    parent = function.node.parent()
    is_property = parent is not None and parent.kind() in ("pair", "object", "assignment_expression")
    return is_property or bool(function.owner)


def _is_go_receiver(call: Call, document: Document) -> bool:
    caller = document.function_around(call.node, named=True) if document.language == "go" else None
    declared = parts(caller.node.field("receiver")) if caller else []
    return any(text_of(receiver.field("name")) == text_of(call.receiver) for receiver in declared)


def text_at(path: str, change: WholeChange) -> str:
    """A changed or related file as it is after the change, without parsing it."""
    if path in change.files:
        return change.files[path].source.after
    return change.related[path].text if path in change.related else ""
