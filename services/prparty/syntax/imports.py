"""Import statements, in one shape for every language."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.syntax.calls import Call, string_value
from prparty.syntax.grammars import Grammar, Kinds
from prparty.syntax.nodes import descendants, enclosing, field, parts, text_of

WHOLE_MODULE = "*"


class ImportStatement(NamedTuple):
    node: SgNode
    specifier: str  # "./db", "..models", "net/http", "java.util.List"; Ruby's relative ones start with "."
    names: dict[str, str]  # the name bound here, to the name in the module or WHOLE_MODULE
    deferred: bool = False  # for types only, or inside a function, so not loaded with the file


def imports_in(root: SgNode, grammar: Grammar) -> list[ImportStatement]:
    if grammar.parser not in _READERS:
        return []
    kinds, read = _READERS[grammar.parser]
    return [statement for node in descendants(root, kinds, grammar) for statement in read(node, grammar)]


def _in_function(node: SgNode, grammar: Grammar) -> bool:
    return enclosing(node, grammar.functions + grammar.closures) is not None


def _javascript(node: SgNode, grammar: Grammar) -> Iterator[ImportStatement]:
    if node.kind() == "call_expression":
        yield from _javascript_call(node, grammar)
    elif source := node.field("source"):
        names = {}
        specifiers = descendants(node, ("import_specifier", "export_specifier"), grammar)
        for specifier in specifiers:
            names[text_of(field(specifier, "alias", "name"))] = text_of(specifier.field("name"))
        for part in (part for clause in parts(node) if clause.kind() == "import_clause" for part in parts(clause)):
            if part.kind() == "identifier":
                names[part.text()] = "default"
            elif part.kind() == "namespace_import":
                names[parts(part)[0].text()] = WHOLE_MODULE
        typed = sum(specifier.text().startswith("type ") for specifier in specifiers)
        types_only = node.text().startswith(("import type ", "export type ")) or 0 < typed == len(names)
        yield ImportStatement(node, string_value(source, grammar) or "", names, types_only)


def _javascript_call(node: SgNode, grammar: Grammar) -> Iterator[ImportStatement]:
    loader = text_of(node.field("function"))
    arguments = Call(node, grammar).arguments if loader in ("require", "import") else []
    if not arguments or (specifier := string_value(arguments[0], grammar)) is None:
        return
    parent = node.parent()
    target = parent.field("name") if parent and parent.kind() == "variable_declarator" else None
    if target and target.kind() == "identifier":
        names = {target.text(): WHOLE_MODULE}
    else:
        names = {text_of(part.field("value") or part): text_of(part.field("key") or part) for part in parts(target)}
    yield ImportStatement(node, specifier, names, loader == "import" or _in_function(node, grammar))


def _python(node: SgNode, grammar: Grammar) -> Iterator[ImportStatement]:
    guard = enclosing(node, ("if_statement",))
    deferred = _in_function(node, grammar) or (
        guard is not None and "TYPE_CHECKING" in text_of(guard.field("condition"))
    )
    listed = [
        (text_of(item.field("name") or item), text_of(item.field("alias"))) for item in node.field_children("name")
    ]
    if module := node.field("module_name"):
        yield ImportStatement(node, module.text(), {alias or name: name for name, alias in listed}, deferred)
    else:
        for name, alias in listed:
            yield ImportStatement(node, name, {alias or name.partition(".")[0]: WHOLE_MODULE}, deferred)


def _go(node: SgNode, grammar: Grammar) -> Iterator[ImportStatement]:
    path = text_of(node.field("path")).strip('"`')
    *_, parent, last = ["", *path.split("/")]
    package = parent if last[:1] == "v" and last[1:].isdigit() and parent else last
    yield ImportStatement(node, path, {text_of(node.field("name")) or package: WHOLE_MODULE})


def _java(node: SgNode, grammar: Grammar) -> Iterator[ImportStatement]:
    path = ".".join(part.text() for part in parts(node))
    name = path.rpartition(".")[2]
    yield ImportStatement(node, path, {} if name == "*" else {name: name})


def _ruby(node: SgNode, grammar: Grammar) -> Iterator[ImportStatement]:
    loader = text_of(node.field("method"))
    arguments = Call(node, grammar).arguments if loader in ("require", "require_relative") else []
    if arguments and (path := string_value(arguments[0], grammar)):
        relative = loader == "require_relative" and not path.startswith(".")
        yield ImportStatement(node, f"./{path}" if relative else path, {}, _in_function(node, grammar))


_Reader = tuple[Kinds, Callable[[SgNode, Grammar], Iterator[ImportStatement]]]
_JAVASCRIPT: _Reader = (("import_statement", "export_statement", "call_expression"), _javascript)
_READERS: dict[str, _Reader] = {
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "python": (("import_statement", "import_from_statement"), _python),
    "go": (("import_spec",), _go),
    "java": (("import_declaration",), _java),
    "ruby": (("call",), _ruby),
}
