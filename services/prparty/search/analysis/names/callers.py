"""The calls that surely mean one function of a changed file."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.names.importers import importers_of, neighbours_of
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import Call, assignment
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.imports import WHOLE_MODULE
from prparty.syntax.nodes import enclosing, offset, text_of

CONSTRUCTORS = ("__init__", "constructor", "initialize")


def calls_of(file: FileChange, function: Function) -> Iterator[tuple[Document, Call]]:
    """No types are known, so a method's call counts only on `self`, on its class, or on a name like its class's."""
    top = function.owner or function.name
    # A method's call spells its name, so files that lack the name need no parse.
    needed = function.name if function.owner and not _constructs(function) else ""
    for document, spellings in _spellings(file, function, top, needed):
        is_own = document is file.after.document
        if needed not in document.text or not any(word in document.text for word in (function.name, *spellings)):
            continue
        names = {function.name, "new", *(spelling.rpartition(".")[2] for spelling in spellings)}
        for call in (call for name in sorted(names) for call in document.calls_by_name.get(name, ())):
            if function.owner:
                is_meant = _means_method(call, function, spellings) or (is_own and _is_on_self(call, function))
            else:
                is_meant = call.callee in spellings and not _is_shadowed(document, call, function)
            if is_meant:
                yield document, call


def _spellings(file: FileChange, function: Function, top: str, needed: str) -> Iterator[tuple[Document, set[str]]]:
    """Each file that can reach the top-level name, and how it spells it."""
    yield file.after.document, {top}
    for document in neighbours_of(file.change, file.path):
        yield document, {top}
    is_default = not function.owner and function.declaration.text().startswith("export default")
    found: dict[Document, set[str]] = {}
    for document, _, names in importers_of(file.change, file.path, mentioning=[needed]):
        for bound, name in names.items():
            if name == top or (name == "default" and (is_default or (function.owner and bound == top))):
                found.setdefault(document, set()).add(bound)
            elif name == WHOLE_MODULE:
                found.setdefault(document, set()).update({f"{bound}.{top}", *([bound] if bound == top else [])})
    yield from found.items()
    if file.after.language == "ruby" and function.owner:  # Rails loads a class wherever it is named
        for path in dict.fromkeys([*file.change.files, *file.change.related]):
            if path != file.path and (other := file.change.document(path)) and other.language == "ruby":
                yield other, {top}


def _constructs(function: Function) -> bool:
    return function.name in CONSTRUCTORS or (function.grammar.parser == "java" and function.name == function.owner)


def _means_method(call: Call, function: Function, spellings: set[str]) -> bool:
    language = function.grammar.parser
    if _constructs(function):
        return call.callee.removesuffix(".new") in spellings and (language != "ruby" or call.name == "new")
    if call.name != function.name or len(call.chain) < 2:
        return False
    if ".".join(call.chain[:-1]) in spellings:  # on the class itself
        return bool(function.decorators) if language == "python" else function.node.kind() != "method"
    is_on_instance = function.node.kind() != "singleton_method" and len(function.owner) > 6
    return is_on_instance and call.chain[-2].replace("_", "").lstrip("@").lower() == function.owner.lower()


def _is_on_self(call: Call, function: Function) -> bool:
    if call.name != function.name or call.is_construction:
        return False
    grammar = function.grammar
    holder, around = enclosing(function.node, grammar.classes), enclosing(call.node, grammar.classes)
    selves = ("", "self", "this") if grammar.parser in ("java", "ruby") else ("self", "cls", "this")
    return bool(holder and around and holder.range() == around.range() and text_of(call.receiver) in selves)


def is_local(document: Document, node: SgNode, name: str) -> bool:
    """Whether the function around the node has, by then, its own parameter or variable of this name."""
    around = document.function_around(node)
    if around is None:
        return False
    earlier = (
        assignment(found)
        for found in document.nodes(*document.grammar.assignments, within=around.node)
        if found.range().end.index <= offset(node)
    )
    return any(parameter.name == name for parameter in around.parameters) or any(
        target.text() == name for each in earlier if "require(" not in each.node.text() for target in each.targets
    )


def _is_shadowed(document: Document, call: Call, function: Function) -> bool:
    """Whether a local variable, or another definition in the calling file, has the name."""
    name = call.chain[0]
    if is_local(document, call.node, name):
        return True
    namesakes = (other for other in document.functions if other.name == name and not other.owner)
    return any(other.node.text() != function.node.text() for other in namesakes)
