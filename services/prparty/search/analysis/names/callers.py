"""The calls that surely mean one function of a changed file."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.folders import stem_of
from prparty.search.analysis.names.importers import importers_of, neighbours_of
from prparty.search.analysis.text.wording import identifiers_in, words_in
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import Call, assignment
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.imports import WHOLE_MODULE
from prparty.syntax.nodes import enclosing, field, offset, parts, text_of

CONSTRUCTORS = ("__init__", "constructor", "initialize")
_OTHER_BINDERS = ("for_statement", "for_in_statement", "range_clause", "as_pattern")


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
    # `Cart.total = function` gives the file no plain `total`, and a file that imports a namesake means that one.
    is_member = (parent := function.node.parent()) is not None and parent.kind() == "assignment_expression"
    for document in (*([] if is_member else [file.after.document]), *neighbours_of(file.change, file.path)):
        if top in document.text and not any(top in statement.names for statement in document.imports):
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
    if file.after.language == "ruby" and function.owner and not _has_namesake(file):
        # Rails loads a class wherever it is named.
        for path in dict.fromkeys([*file.change.files, *file.change.related]):
            if path != file.path and (other := file.change.document(path)) and other.language == "ruby":
                yield other, {top}


def _has_namesake(file: FileChange) -> bool:
    ending = f"/{stem_of(file.path)}.rb"
    return any(path.endswith(ending) and path != file.path for path in file.change.paths)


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
    # A name of one word, such as `service`, is given to values of many types.
    is_on_instance = function.node.kind() != "singleton_method" and len(words_in(function.owner)) > 1
    return is_on_instance and call.chain[-2].replace("_", "").lstrip("@").lower() == function.owner.lower()


def _is_on_self(call: Call, function: Function) -> bool:
    if call.name != function.name or call.is_construction:
        return False
    grammar = function.grammar
    if bool(enclosing(call.node, ("singleton_method",))) != (function.node.kind() == "singleton_method"):
        return False
    holder, around = enclosing(function.node, grammar.classes), enclosing(call.node, grammar.classes)
    selves = ("", "self", "this") if grammar.parser in ("java", "ruby") else ("self", "cls", "this")
    return bool(holder and around and holder.range() == around.range() and text_of(call.receiver) in selves)


def is_local(document: Document, node: SgNode, name: str) -> bool:
    """Whether a function around the node has, by then, its own parameter or variable of this name."""
    around = list(document.functions_around(node))
    if any(name in identifiers_in(parameter.name) for function in around for parameter in function.parameters):
        return True
    binders = document.nodes(*document.grammar.assignments, *_OTHER_BINDERS, within=around[-1].node) if around else []
    return any(name in _bound_by(binder, node) for binder in binders if name in binder.text())


def _bound_by(binder: SgNode, place: SgNode) -> set[str]:
    value = field(binder, "right", "value") or binder
    if value.range().end.index > offset(place) or "require(" in value.text():
        return set()
    targets = assignment(binder).targets or parts(binder.field("alias"))
    names = (target for target in targets if target.is_leaf() or target.kind().endswith("pattern"))
    return {name for target in names for name in identifiers_in(target.text())}


def _is_shadowed(document: Document, call: Call, function: Function) -> bool:
    """Whether a local variable, or another definition in the calling file, has the name."""
    name = call.chain[0]
    if is_local(document, call.node, name):
        return True
    namesakes = (other for other in document.functions if other.name == name and not other.owner)
    return any(other.node.text() != function.node.text() for other in namesakes)
