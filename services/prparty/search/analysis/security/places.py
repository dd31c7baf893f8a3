"""What a guard protects: a function, a route, a class, or the whole file."""

from collections import defaultdict
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call, string_value
from prparty.syntax.functions import Function, declaration_of, decorators_of
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import field, first_line, span, text_of

ROUTE_VERBS = ("get", "post", "put", "patch", "delete")
ROUTE_METHODS = (*ROUTE_VERBS, "all", "route", "use", "group", "handle", "handlefunc", "with")
ROUTE_MARK = regex(r"(?i)@(?:[\w.]+\.)?(?:route|get|post|put|patch|delete|api_view|action|\w+Mapping)\b")
_CLIENT_FOLDER = regex(r"(?:^|/)(?:front-?end|client|static|assets|public|components|composables|(?:\w+-)?ui)/")
_CLIENT_CODE = regex(
    r"""from ["'](?:react|vue|svelte|pinia|mobx|zustand|@angular)\b"""
    r"""|\b(?:window\.location|document\.body|localStorage)\b"""
)
_SERVER_CODE = regex(r"""\b(?:req|res|ctx)\.|use server|["'](?:next/server|express|@nestjs|node:)""")


class Place(NamedTuple):
    name: str  # such as "Orders.close" or "POST /orders"; empty for the whole file
    node: SgNode

    @property
    def span(self) -> Span:
        first, last = span(declaration_of(self.node))
        return min([first, *map(first_line, decorators_of(self.node))]), last

    @property
    def short_name(self) -> str:
        """What other code calls it by. A route has no such name."""
        return "" if " " in self.name else self.name.rpartition(".")[2]


def place_of(node: SgNode, code: Code) -> Place:
    grammar = code.grammar
    for holder in (node, *node.ancestors()):
        kind = holder.kind()
        if kind in ("decorated_definition", "export_statement"):
            holder = field(holder, "definition", "declaration") or holder
        elif kind == "decorator" and (parent := holder.parent()) and parent.kind() == "class_body":
            holder = next((other for other in holder.next_all() if other.kind() not in (kind, "comment")), holder)
        elif kind in grammar.calls and (name := route_of(Call(holder, grammar)) or _wrapped_handler(holder, code)):
            return Place(name, holder)
        if holder.kind() in grammar.functions + grammar.closures and (function := Function(holder, grammar)).name:
            return Place(function.qualified_name, holder)
        if holder.kind() in grammar.classes:
            return Place(text_of(holder.field("name")), holder)
    return Place("", code.document.root)


def whole_file(code: Code) -> Code:
    return Code(code.file, code.document, code.line_map, [(1, len(code.document.lines))])


def places(code: Code) -> dict[str, list[Place]]:
    """For `code.shared`: all of the file's, by name. Overloads and the routes of two routers can share one."""
    code = code.shared(whole_file)
    routes = (call.node for call in code.calls if route_of(call))
    nodes = (*(function.node for function in code.functions), *routes, *code.document.nodes(*code.grammar.classes))
    found = defaultdict(list)
    for place in dict.fromkeys(place_of(node, code) for node in (*nodes, code.document.root)):
        found[place.name].append(place)
    return dict(found)


def successor(old: Place, before: Code) -> Place | None:
    """The place after the change, unless it is gone."""
    namesakes = before.file.after.shared(places).get(old.name, [])
    if not namesakes:
        return _renamed(old, before)
    if len(namesakes) < len(before.shared(places).get(old.name, ())):
        return None
    line = before.line_map.follow(old.span[0])
    return min(namesakes, key=lambda place: abs(place.span[0] - line))


def _renamed(old: Place, before: Code) -> Place | None:
    """A handler with a new name, whose route and body stay."""
    after, body = before.file.after, old.node.field("body")
    routes = [mark for mark in decorators_of(old.node) if ROUTE_MARK.match(mark.text())]
    if body is None or not routes or before.is_changed(routes[0]):
        return None
    line = before.line_map.follow(first_line(routes[0]))
    found = (place_of(function.node, after) for function in after.functions if function.holds(line))
    return next((place for place in found if text_of(place.node.field("body")) == body.text()), None)


def runs_in_browser(file: FileChange) -> bool:
    """There a check only decides what is shown."""
    if file.language not in JAVASCRIPT:
        return False
    if file.path.endswith(("sx", ".vue", ".svelte")):
        return True
    text = file.source.after
    return bool(_CLIENT_FOLDER.search(file.path) or _CLIENT_CODE.search(text)) and not _SERVER_CODE.search(text)


def route_of(call: Call) -> str:
    """Such as "POST /orders", for a call that registers a route."""
    if call.name.lower() not in ROUTE_METHODS or len(call.arguments) < 2:
        return ""
    path = string_value(call.arguments[0], call.grammar) or ""
    is_route = path.startswith("/") or (path and text_of(call.receiver).lower().endswith("router"))
    return f"{call.name.upper()} {path}" if is_route else ""


def _wrapped_handler(call: SgNode, code: Code) -> str:
    """The name in `close: procedure.mutation(() => {})` or `const POST = wrap(() => {})`."""
    parent = call.parent()
    if parent is None or parent.kind() not in ("pair", "variable_declarator"):
        return ""
    takes_function = any(given.kind() in code.grammar.closures for given in Call(call, code.grammar).arguments)
    return text_of(field(parent, "key", "name")) if takes_function and not code.document.function_around(call) else ""
