"""Functions and their parameters, in one shape for every language."""

from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.syntax.grammars import Grammar
from prparty.syntax.nodes import enclosing, field, first_line, parts, span, text_of

_NAMING_PARENTS = ("variable_declarator", "public_field_definition", "field_definition", "pair")
_ASSIGNING_PARENTS = ("assignment_expression", "assignment")
_DECLARING_PARENTS = (
    *(*_NAMING_PARENTS, *_ASSIGNING_PARENTS, "lexical_declaration", "variable_declaration"),
    *("export_statement", "decorated_definition", "expression_statement"),
)
DECORATORS = ("decorator", "annotation", "marker_annotation")
_REST = ("rest_pattern", "list_splat_pattern", "splat_parameter", "spread_parameter", "variadic_parameter_declaration")
_KEYWORD_REST = ("dictionary_splat_pattern", "hash_splat_parameter", "block_parameter")


class Parameter(NamedTuple):
    node: SgNode
    name: str  # a destructuring pattern's whole text
    type: str
    default: SgNode | None
    optional: bool  # a caller may leave it out
    variadic: bool
    keyword_only: bool


class Function:
    def __init__(self, node: SgNode, grammar: Grammar) -> None:
        self.node, self.grammar = node, grammar

    @cached_property
    def name(self) -> str:
        """Empty for a closure that is not assigned to a name."""
        if name := self.node.field("name"):
            return name.text()
        parent = self.node.parent()
        if parent and parent.kind() in _NAMING_PARENTS + _ASSIGNING_PARENTS:
            return text_of(field(parent, "name", "key", "property", "left")).rpartition(".")[2]
        return ""

    @cached_property
    def owner(self) -> str:
        """The name of its class, or of its receiver's type in Go."""
        if receiver := next(iter(parts(self.node.field("receiver"))), None):
            return text_of(receiver.field("type")).lstrip("*").partition("[")[0]
        holder = enclosing(self.node, self.grammar.classes)
        return text_of(holder.field("name")) if holder else ""

    @property
    def qualified_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def body(self) -> SgNode | None:
        return self.node.field("body")

    @property
    def is_async(self) -> bool:
        return any(child.kind() == "async" for child in self.node.children())

    @cached_property
    def declaration(self) -> SgNode:
        """The whole statement that defines it, with any `export`, `const` or Python decorators."""
        return declaration_of(self.node)

    @cached_property
    def span(self) -> Span:
        """The lines of its declaration, decorators included."""
        first, last = span(self.declaration)
        return min([first, *map(first_line, self.decorators)]), last

    def holds(self, line: int) -> bool:
        return self.span[0] <= line <= self.span[1]

    @cached_property
    def decorators(self) -> list[SgNode]:
        return decorators_of(self.node)

    @cached_property
    def doc(self) -> list[SgNode]:
        """Its docstring, or the comments that stand directly above it."""
        if self.grammar.parser != "python":
            return comments_above(
                self.decorators[0] if self.span[0] < first_line(self.declaration) else self.declaration
            )
        opening = next(iter(parts(self.body)), None)
        inner = parts(opening) if opening and opening.kind() == "expression_statement" else []
        return [node for node in inner[:1] if node.kind() == "string"]

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Python's `self` is among them; Go's receiver is not."""
        listed = field(self.node, "parameters", "parameter")
        found: list[Parameter] = []
        after_star = False
        for node in [listed] if listed and listed.kind() == "identifier" else parts(listed):
            if not node.kind().endswith("_separator"):
                found += _parameters(node, after_star=after_star)
            after_star |= self.grammar.parser == "python" and node.text().startswith("*")
        return found


def declaration_of(node: SgNode) -> SgNode:
    while (parent := node.parent()) and parent.kind() in _DECLARING_PARENTS:
        node = parent
    return node


def decorators_of(node: SgNode) -> list[SgNode]:
    """The decorators or annotations of a function, a class or a parameter."""
    parent = node.parent()
    found = []
    if parent and parent.kind() in ("decorated_definition", "export_statement", "class_body"):
        sibling = node.prev()
        while sibling and sibling.kind() in (*DECORATORS, "export", "default", "comment"):
            found.append(sibling)
            sibling = sibling.prev()
        found.reverse()
    for child in node.named_children():
        found += child.named_children() if child.kind() == "modifiers" else [child]
    return [candidate for candidate in found if candidate.kind() in DECORATORS]


def comments_above(node: SgNode) -> list[SgNode]:
    comments: list[SgNode] = []
    parent = node.parent()
    # Ruby leaves the comment on a class's first method outside the class's body.
    previous = node.prev() or (parent.prev() if parent and parent.kind() == "body_statement" else None)
    while previous and previous.kind().endswith("comment") and span(previous)[1] == first_line(node) - 1:
        comments.append(previous)
        node, previous = previous, previous.prev()
    return comments[::-1]


def _parameters(node: SgNode, *, after_star: bool) -> list[Parameter]:
    """One declaration, which in Go can name several parameters."""
    names = [name for name in node.field_children("name") if name.is_named()]
    if not names and node.kind() != "object_pattern" and node.kind() != "array_pattern":
        inner = [part for part in parts(node) if part.kind() not in ("modifiers", "type_identifier")]
        names = [field(node, "pattern", "left") or (inner[-1 if node.kind() in _REST else 0] if inner else node)]
    default = field(node, "value", "right")
    kinds = {node.kind(), *(name.kind() for name in names)}
    keyword_rest = not kinds.isdisjoint(_KEYWORD_REST)
    variadic = keyword_rest or not kinds.isdisjoint(_REST)
    optional = variadic or default is not None or "optional_parameter" in kinds
    keyword_only = after_star or keyword_rest or "keyword_parameter" in kinds
    annotation = text_of(node.field("type")).removeprefix(":").strip()
    return [
        Parameter(node, name.text().lstrip("*.&"), annotation, default, optional, variadic, keyword_only)
        for name in names or [node]
    ]
