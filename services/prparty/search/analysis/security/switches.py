"""Named settings and their values, however they are written: assignments, keywords, object keys or setters."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.security.sinks import is_tooling
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import field, parts, text_of

_PAIRS = ("pair", "keyword_argument", "keyed_element", "element_value_pair")
_DEVELOPMENT = regex(r"(?i)(^|[/._-])(dev|development|local|test|testing|debug|ci|example|sample|demo)([/._-]|$)")
_LAST_NAME = regex(r"(\w+)\W{0,3}$")


class Switch(NamedTuple):
    node: SgNode
    name: str  # as written
    value: str  # in lower case, with no quotes or spaces


def switched(code: Code, dangerous: Mapping[str, tuple[str, ...]]) -> Iterator[Switch]:
    """The settings that are given one of their dangerous values, in code meant for production.

    The table's names are in lower case with no underscores. A setting under an `if` is someone's choice.
    """
    if is_for_development(code.path):
        return
    for name, switches in code.shared(_by_name).items():
        for node, written, value in switches if name in dangerous else ():
            plain = "".join(value.text()[:100].lower().replace('"', "").replace("'", "").split())
            if plain in dangerous[name] and not is_optional(node, code):
                yield Switch(node, written, plain)


def is_for_development(path: str) -> bool:
    return is_tooling(path) or _DEVELOPMENT.search(path) is not None


def is_optional(node: SgNode, code: Code) -> bool:
    for holder in node.ancestors():
        if holder.kind() in code.grammar.conditionals and "__name__" not in text_of(holder.field("condition")):
            return True
        if text_of(holder.field("operator")) == "&&":
            return True
        if holder.kind() in code.grammar.classes and text_of(holder.field("name")).startswith(("Dev", "Test", "Local")):
            return True
    return False


def _by_name(code: Code) -> dict[str, list[tuple[SgNode, str, SgNode]]]:
    found: dict[str, list[tuple[SgNode, str, SgNode]]] = {}

    def add(node: SgNode, target: str, value: SgNode) -> None:
        if (name := _LAST_NAME.search(target[-60:])) and not target.endswith(f"[{name[1]}]"):  # a variable key
            found.setdefault(name[1].lower().replace("_", ""), []).append((node, name[1], value))

    for node in code.nodes(*_PAIRS):
        if len(sides := parts(node)) == 2:
            add(node, sides[0].text(), sides[1])
    for node in code.nodes(*code.grammar.assignments):
        if value := field(node, "right", "value"):
            add(node, text_of(field(node, "left", "name")), value)
    for call in code.calls if code.language == "java" else ():
        if len(call.arguments) == 1:
            add(call.node, call.name.removeprefix("set"), call.arguments[0])
    return found
