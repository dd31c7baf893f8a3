"""Loops that walk a collection, whether written as statements, comprehensions or callbacks."""

from collections.abc import Iterator
from functools import cached_property

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.names.origins import earlier_values, names_in
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, assignment
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.nodes import field, parts, text_of, unwrap

_ITERATORS = (
    *("map", "forEach", "flatMap", "filter", "reduce", "each", "each_with_index", "each_with_object", "find_each"),
    *("collect", "flat_map", "filter_map", "select", "reject", "sum"),
)
_LONGEST_LABEL = 40
_LITERALS = ("array", "list", "tuple", "set", "dictionary", "object", "hash", "composite_literal", "symbol_array")
_BATCHED = regex(r"(?i)batch|chunk|each_slice|partition|retr(?:y|ies)|attempt")
_ACTS = regex(
    r"(?i)_?(?:save|create|insert|update|upsert|delete|destroy|remove|commit|flush|send|publish|(?:en)?queue|schedule|emit|notify"
    r"|deliver|perform|dispatch|upload|download|open|write|sync|import|process|handle|post$|fetch$|request$|delay$"
    r"|\$?transaction)|\w*(?:or_?create|or_?init)"
)
_KEEPS = regex(
    r"(?i)push|append|extend|add(?:all)?$|put|set(?!tings)|merge|assign|concat|scan|debug|info|warn|error|log(?:ger)?$"
)
_CONSTANT = regex(
    r"(?:Object\.\w+\(|enumerate\()?[\w.]*?\b[A-Z][A-Z0-9_]+\b|%[wi]|(?:List|Set|Stream)\.of\(|range\(\d+\)"
)


class Loop:
    def __init__(self, node: SgNode, source: SgNode, items: list[SgNode], body: SgNode, document: Document) -> None:
        self.node, self.body, self.document = node, body, document
        self.source = unwrap(source, document.grammar)
        self._items = items

    @cached_property
    def items(self) -> set[str]:
        """The names that hold the current element."""
        return {name for item in self._items for name in names_in(item, self.document)} - {"_"}

    @cached_property
    def _varying(self) -> set[str]:
        names = set(self.items)
        for node in self.document.nodes(*self.document.grammar.assignments, within=self.body):
            _, targets, values = assignment(node)
            # Go fills a `var` through a pointer.
            if not values or any(names & names_in(value, self.document) for value in values):
                names.update(*(names_in(target, self.document) for target in targets))
        return names - {"err", "_", "ctx", "self"}

    def varies(self, node: SgNode) -> bool:
        """Whether the expression depends on the current element."""
        return not self._varying.isdisjoint(names_in(node, self.document))

    @cached_property
    def origins(self) -> list[SgNode]:
        """The collection, and what its function assigned to it before the loop."""
        call = as_call(self.source, self.document.grammar)
        name = call.chain[0] if call else self.source.text().partition(".")[0]
        return [self.source, *earlier_values(name, self.node, self.document)]

    @cached_property
    def grows_with_data(self) -> bool:
        """False for a fixed list, for retries, and for a walk over batches."""
        is_fixed = any(origin.kind() in _LITERALS and len(parts(origin)) > 1 for origin in self.origins)
        heading = " ".join([self.source.text()[:200], *self.items])
        return not (is_fixed or _CONSTANT.match(heading) or _BATCHED.search(heading) or self.source.kind() in _LITERALS)

    @cached_property
    def acts(self) -> bool:
        """Whether a round does a job of its own, beside which one more query hardly counts."""
        return any(map(acts, self.document.calls(within=self.body)))

    @property
    def label(self) -> str:
        """The collection, for a message."""
        call = as_call(self.source, self.document.grammar)
        text = self.source.text()
        if len(text) <= _LONGEST_LABEL and "\n" not in text:
            return text.removesuffix(".stream()")
        names = call.chain if call else text.split()[:1]
        model = next((index for index, name in enumerate(names) if name[:1].isupper()), 0)
        return ".".join(names[model : model + 2])[:_LONGEST_LABEL]


def acts(call: Call) -> bool:
    """Whether its name says that it writes, sends or fetches something."""
    return _ACTS.match(call.name) is not None


def has_effect(call: Call) -> bool:
    """Whether it is made for what it does, and does more than keep a value or log."""
    return stands_alone(call) and (not any(map(_KEEPS.match, call.chain[-3:])) or "session" in call.chain)


def stands_alone(call: Call) -> bool:
    parent = call.node.parent()
    if parent and parent.kind() in call.grammar.wrappers:
        parent = parent.parent()
    return parent is not None and parent.kind() in (
        "expression_statement",
        "body_statement",
        "if_modifier",
        "unless_modifier",
    )


def loops(code: Code) -> list[Loop]:
    """For `code.shared`."""
    grammar, document = code.grammar, code.document
    found = [loop for node in code.nodes(*grammar.loops, *grammar.comprehensions) for loop in _written(node, document)]
    return found + [loop for call in code.calls_to(*_ITERATORS) if (loop := _callback(call, document))]


def _written(node: SgNode, document: Document) -> Iterator[Loop]:
    body = node.field("body")
    if body is None:
        return
    for clause in (node, *(part for part in parts(node) if part.kind() in ("range_clause", "for_in_clause"))):
        item, source = field(clause, "left", "name", "pattern"), field(clause, "right", "value")
        if item and source:
            yield Loop(node, source, [item], body, document)
            return
    heading = next((part for part in parts(node) if part.kind() == "for_clause"), node)
    condition = heading.field("condition") or parts(node)[0]
    if (call := as_call(condition, document.grammar)) and call.receiver and call.name in ("Next", "next"):
        yield Loop(node, call.receiver, [call.receiver], body, document)
    elif (limit := condition.field("right")) and (counter := condition.field("left")):
        is_batched = "+=" in text_of(field(heading, "increment", "update"))
        if limit.text().endswith((".length", ".size()")) and not is_batched:
            yield Loop(node, limit.field("object") or limit, [counter], body, document)
        elif limit.text().startswith("len(") and not is_batched and (sized := parts(limit.field("arguments"))):
            yield Loop(node, sized[0], [counter], body, document)


def _callback(call: Call, document: Document) -> Loop | None:
    closure = call.node.field("block") or next(iter(call.arguments), None)
    if not call.receiver or not closure or closure.kind() not in document.grammar.closures:
        return None
    # Java's `Optional` has `map` and `filter` too.
    if document.language == "java" and call.name != "forEach" and "stream" not in call.callee.lower():
        return None
    function = Function(closure, document.grammar)
    items = [parameter.node for parameter in function.parameters]
    return Loop(call.node, call.receiver, items, function.body, document) if function.body else None
