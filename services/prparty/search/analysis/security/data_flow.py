"""Follows a value backwards, through assignments and a file's own calls, to where it comes from."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.control.conditions import CHOICES
from prparty.search.analysis.security.protections import cleans
from prparty.search.analysis.security.request_input import (
    cannot_hold_text,
    is_filled_from_request,
    is_plain_text,
    reads_request,
)
from prparty.search.analysis.security.scopes import Binding, Scope, binds_request
from prparty.search.analysis.security.string_building import BINARY, Piece, holes, pieces
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, member
from prparty.syntax.functions import Function, Parameter
from prparty.syntax.nodes import contains, offset, parts, text_of, unwrap

# Past these, a value's origin is unknown. They keep the work for one value bounded.
_MAX_DEPTH = 24
_MAX_BRANCHES = 12

_LITERALS = vocabulary(
    "integer float number int_literal decimal_integer_literal true false null nil none simple_symbol"
)
_SUBSCRIPTS = ("subscript", "subscript_expression", "index_expression", "element_reference", "slice_expression")
_LISTS = ("array", "list", "tuple", "spread_element")
_RECORDS = ("object", "dictionary", "hash")
_SIZES = ("length", "size", "count")
# Calls whose result still holds the text of their receiver or arguments.
_CARRIERS = vocabulary(
    "str String string toString to_s trim strip lstrip rstrip TrimSpace TrimPrefix TrimSuffix Trim lower upper "
    "toLowerCase toUpperCase ToLower ToUpper downcase upcase join Join joinpath resolve normalize normpath abspath "
    "Path Paths of File Pathname concat split Split slice substring decode encode b64decode decode64 unquote atob "
    "decodeURIComponent from read getBytes format Sprintf Sprint text presence squish URL URI create parse loads "
    "ByteArrayInputStream ObjectInputStream getOriginalFilename original_filename dedent toUri "
    "toFile toPath StringBuilder"
)
# Those that put several values together, so that the input need not come first.
_JOINERS = vocabulary("join Join joinpath resolve concat format Sprintf Sprint of File")
_MAPS = ("map", "flatMap", "forEach")
_SCHEMES = ("", "//", "http://", "https://")
_PLAIN_TEXT = regex(r"""["'][\w ]*["']$""")
_GETTERS = ("get", "Get", "getlist", "fetch", "dig", "pop")
# The fields of a typed request that are numbers, dates or choices far more often than text.
_SELDOM_TEXT = vocabulary("id ids pid port count limit offset page size year date time at type kind status value")


class Trust(IntEnum):
    SAFE = 0  # a constant, a number, or a value that was escaped or checked
    UNKNOWN = 1
    ARGUMENT = 2  # whatever the function's caller passes
    TYPED = 3  # from the request, but through a type that may make it a number or a choice
    UNTRUSTED = 4  # any text from the request


class Origin(NamedTuple):
    trust: Trust
    source: SgNode | None = None
    leads: bool = True  # nothing but a scheme stands before the source's text

    def trailing(self) -> "Origin":
        return self._replace(leads=False)


_SAFE, _UNKNOWN = Origin(Trust.SAFE), Origin(Trust.UNKNOWN)


def _least_trusted(origins: Iterable[Origin]) -> Origin:
    return max(origins, key=lambda origin: (origin.trust, origin.leads), default=_SAFE)


def _typed(node: SgNode, name: str) -> Origin:
    return Origin(Trust.TYPED, node) if _SELDOM_TEXT.isdisjoint(name_words(name)[-1:]) else _UNKNOWN


class DataFlow:
    """Use it as `code.shared(DataFlow)`."""

    def __init__(self, code: Code) -> None:
        self.code, self.grammar, self.document = code, code.grammar, code.document
        self._scopes: dict[SgNode, Scope] = {}
        self._origins: dict[SgNode, Origin] = {}
        self._depth = 0

    def origin(self, node: SgNode) -> Origin:
        """The least trusted thing that the expression's value may hold."""
        if node not in self._origins and self._depth < _MAX_DEPTH:
            self._origins[node] = _UNKNOWN  # for a value that depends on itself
            self._depth += 1
            found = self._trace(unwrap(node, self.grammar))
            self._depth -= 1
            self._origins[node] = _SAFE if found.trust > Trust.SAFE and self.was_checked(node) else found
        return self._origins.get(node, _UNKNOWN)

    def values(self, name: SgNode) -> list[SgNode]:
        """What a variable may have been given by the time of this use, the latest first."""
        for scope in self._scopes_around(name):
            if (bindings := self._reaching(scope, name)) or name.text() in scope.parameters:
                return [binding.value for binding in bindings]
        return []

    def spelled_out(self, node: SgNode, depth: int = 3) -> list[Piece]:
        """The pieces of a string, with each variable that has one value replaced by that value's pieces."""
        built: list[Piece] = []
        for piece in pieces(node, self.grammar):
            if depth and not isinstance(piece, str) and piece.kind() == "identifier" and len(built) < 200:
                values = self.values(piece)
                inner = self.spelled_out(values[0], depth - 1) if len(values) == 1 else []
                if any(isinstance(part, str) for part in inner) and not self.was_checked(piece):
                    built += inner
                    continue
            built.append(piece)
        return built

    def local_function(self, call: Call) -> Function | None:
        function = self._functions.get(call.name)
        if function is None or call.receiver is None:
            return function
        own = text_of(function.node.field("receiver")).lstrip("(").partition(" ")[0]  # Go's name for `self`
        return function if call.receiver.text() in ("self", "this", own) else None

    def _trace(self, node: SgNode) -> Origin:
        kind = node.kind()
        if kind in _LITERALS:
            return _SAFE
        if kind in self.grammar.identifiers or kind == "constant":
            return self._variable(node)
        if (built := pieces(node, self.grammar)) != [node]:
            return self._string(built)
        if kind in self.grammar.calls:
            return self._result(Call(node, self.grammar))
        if kind in self.grammar.members or kind in _SUBSCRIPTS:
            return self._part(node)
        return self._combination(node)

    def _string(self, built: list[Piece]) -> Origin:
        return _least_trusted(
            self.origin(hole) if before in _SCHEMES else self.origin(hole).trailing() for before, hole in holes(built)
        )

    def _combination(self, node: SgNode) -> Origin:
        kind, inner = node.kind(), parts(node)
        if kind in CHOICES:
            return self._worst(inner[::2] if self.code.language == "python" else inner[1:])
        if kind in (*BINARY, "boolean_operator"):
            operator = text_of(node.field("operator"))
            if operator in ("||", "??", "or", "&&", "and"):
                return self._worst(inner[1:] if operator in ("&&", "and") else inner)
            keeps_text = operator in ("%", "/") and self.code.language == "python"  # `/` for pathlib
            return self._worst(inner).trailing() if keeps_text else _SAFE
        if kind in _RECORDS:  # its fields are not told apart, so one from the request says nothing of the rest
            is_constant = self._worst([part.field("value") or part for part in inner]).trust == Trust.SAFE
            return _SAFE if is_constant else _UNKNOWN
        if kind == "type_conversion_expression":
            return self._worst(inner[-1:])
        return self._worst(inner).trailing() if kind in _LISTS else _UNKNOWN

    def _worst(self, nodes: list[SgNode]) -> Origin:
        return _least_trusted(map(self.origin, nodes))

    def _part(self, node: SgNode) -> Origin:
        name = member(node, self.grammar)[1] if node.kind() in self.grammar.members else ""
        if name != "length" and reads_request(node.text(), self.code.language):
            is_validated = any(scope.is_validated for scope in self._scopes_around(node))
            return _typed(node, name) if is_validated else Origin(Trust.UNTRUSTED, node)
        if given := self._field_value(parts(node)[0], name):
            return self.origin(given)
        whole = self.origin(parts(node)[0])
        if whole.trust == Trust.TYPED:
            return _typed(node, name)
        if whole.trust == Trust.UNTRUSTED and name not in ("length", "ID"):
            return whole
        if name.isupper() or name in (*_SIZES, "id", "pk"):
            return _SAFE
        return _UNKNOWN if whole.trust == Trust.ARGUMENT else whole

    def _field_value(self, record: SgNode, name: str) -> SgNode | None:
        """What the request put under this name in an object that is written out."""
        values = self.values(record) if name else []
        for entry in parts(values[0])[:_MAX_BRANCHES] if len(values) == 1 and values[0].kind() == "object" else ():
            value = entry.field("value") or entry
            if text_of(entry.field("key") or entry) == name and self.origin(value).trust == Trust.UNTRUSTED:
                return value
        return None

    def _result(self, call: Call) -> Origin:
        if cleans(call.name) or call.name in _SIZES:
            return _SAFE
        if binds_request(call):
            return Origin(Trust.TYPED, call.node)
        inherited = self.origin(call.receiver) if call.receiver else _SAFE
        if inherited.trust != Trust.UNTRUSTED and reads_request(call.node.text(), self.code.language):
            is_direct = not call.receiver or not reads_request(call.receiver.text(), self.code.language)
            if is_direct:
                return Origin(Trust.UNTRUSTED, call.node)
        if call.name in _GETTERS and call.chain[0] != "Paths":
            return self._item(call, inherited)
        if inherited.trust == Trust.TYPED and call.name.startswith("get") and not call.arguments:
            return _typed(call.node, call.name)
        if call.name in _MAPS and call.arguments and call.arguments[0].kind() in self.grammar.closures:
            return self._outcome(Function(call.arguments[0], self.grammar)).trailing()
        return self._carried(call, inherited) or self._returned(call)

    def _item(self, getter: Call, inherited: Origin) -> Origin:
        if getter.receiver is None:
            return _UNKNOWN
        for value in self.values(getter.receiver)[:1] or [getter.receiver]:
            # Printed whole it is encoded, but what is read from it is not.
            if (made := as_call(value, self.grammar)) and made.name == "URLSearchParams" and made.arguments:
                inherited = self._worst(made.arguments)
        if inherited.trust == Trust.UNTRUSTED:
            return _SAFE if "type" in getter.keywords else Origin(Trust.UNTRUSTED, getter.node)
        return inherited if inherited.trust == Trust.SAFE else _UNKNOWN

    def _carried(self, call: Call, inherited: Origin) -> Origin | None:
        given = [*call.arguments, *call.keywords.values()]
        if call.name in ("replace", "replaceAll"):  # a pattern or a mark may well take the danger out
            is_harmless = inherited.trust == Trust.UNTRUSTED and given and _PLAIN_TEXT.match(given[0].text())
            return inherited if is_harmless else None
        if call.name not in _CARRIERS and call.name not in _GETTERS:
            return None
        if call.name in ("parse", "create", "loads") and call.chain[0].lower() not in ("json", "uri"):
            return _UNKNOWN  # a schema's
        first = [] if call.name in _JOINERS else given[:1]
        return _least_trusted([inherited, self._worst(first), self._worst(given).trailing()])

    def _outcome(self, function: Function) -> Origin:
        if function.body is None:
            return _UNKNOWN
        returns = self.document.nodes(*self.grammar.returns, within=function.node)[:_MAX_BRANCHES]
        return self._worst([part for node in returns for part in parts(node)] or [function.body])

    def _returned(self, call: Call) -> Origin:
        function = self.local_function(call)
        if function is None:
            return _UNKNOWN
        found = self._outcome(function)
        if found.trust < Trust.ARGUMENT:
            return found
        # What a helper returns may have come from another caller's argument.
        is_own_read = found.trust == Trust.UNTRUSTED and found.source and contains(function.node, found.source)
        given = self._worst(call.arguments)
        return found if is_own_read or found.trust <= given.trust else given

    def _variable(self, node: SgNode) -> Origin:
        name = node.text()
        for scope in self._scopes_around(node):
            bindings = self._reaching(scope, node)
            origins = [self._bound(name, binding) for binding in bindings]
            if scope.function and name in scope.parameters and not (bindings and self._settles(bindings[-1], node)):
                origins.append(self._argument(name, scope.function, scope.parameters[name]))
            if origins:
                found = _least_trusted(origins)
                # An empty collection may have been filled since.
                is_empty = bindings and bindings[-1].value.text() in ("[]", "{}")
                if found.trust == Trust.UNKNOWN and not scope.function and name[:1].isupper():
                    return _SAFE
                return _UNKNOWN if found.trust == Trust.SAFE and is_empty else found
        return _SAFE if name[:1].isupper() else _UNKNOWN  # a constant, an enum or a table of the program's own

    def _bound(self, name: str, binding: Binding) -> Origin:
        if binding.value.text() in ("req", "request") and reads_request(f"req.{name}", self.code.language):
            return Origin(Trust.UNTRUSTED, binding.value)  # const { query } = req
        found = self.origin(binding.value)
        return found if binding.replaces else found.trailing()

    def _argument(self, name: str, function: Function, parameter: Parameter) -> Origin:
        if cannot_hold_text(parameter):
            return _SAFE
        if is_filled_from_request(name, parameter, function, self.code.path):
            return Origin(Trust.UNTRUSTED if is_plain_text(parameter) else Trust.TYPED, parameter.node)
        if items := self._iterated(function):
            found = self.origin(items) if parameter == function.parameters[0] else _SAFE
            return _UNKNOWN if found.trust == Trust.ARGUMENT else found
        if not function.name or parameter.name in ("self", "cls"):
            return _UNKNOWN
        index = [other.name for other in function.parameters if other.name not in ("self", "cls")].index(parameter.name)
        given = [
            value
            for call in self._callers.get(function.name, [])[:_MAX_BRANCHES]
            if (value := call.keywords.get(parameter.name) or next(iter(call.arguments[index:]), None))
        ]
        found = self._worst(given)
        return found if given and found.trust != Trust.UNKNOWN else Origin(Trust.ARGUMENT, parameter.node)

    def _iterated(self, callback: Function) -> SgNode | None:
        """The list whose items it is given."""
        arguments = callback.node.parent()
        call = as_call(arguments.parent(), self.grammar) if arguments and arguments.kind() == "arguments" else None
        return call.receiver if call and call.name in _MAPS else None

    def _reaching(self, scope: Scope, use: SgNode) -> list[Binding]:
        found, position = [], offset(use)
        for binding in reversed(scope.bindings.get(use.text(), [])[-200:]):
            if binding.value.range().end.index <= position or not scope.function:
                found.append(binding)
                if self._settles(binding, use) or len(found) == _MAX_BRANCHES:
                    break
        return found

    def _settles(self, binding: Binding, use: SgNode) -> bool:
        """Whether every path to the use passes this assignment, so that earlier values are gone."""
        block = binding.statement.parent()
        while block and block.kind().endswith(("expression_statement", "declaration")):
            block = block.parent()
        return binding.replaces and block is not None and contains(block, use)

    def was_checked(self, node: SgNode) -> bool:
        """Whether the value was put to some test before this use."""
        text, position = node.text(), offset(node)
        variable = text[:200].partition(".")[0]
        scopes = self._scopes_around(node) if len(text) < 200 else []
        for scope in scopes[:-1] or scopes:
            if scope.checked.get(text, position + 1) <= position:
                return True
            if variable in scope.parameters or variable in scope.bindings:  # further out, the name is another's
                break
        return False

    def _scopes_around(self, node: SgNode) -> list[Scope]:
        """The innermost first, and the file's last."""
        holders: list[tuple[SgNode, Function | None]] = [(f.node, f) for f in self.document.functions_around(node)]
        holders.append((self.document.root, None))
        for holder, function in holders:
            if holder not in self._scopes:
                self._scopes[holder] = Scope(self.code, holder, function)
        return [self._scopes[holder] for holder, _ in holders]

    @cached_property
    def _functions(self) -> dict[str, Function]:
        return {function.name: function for function in self.document.functions}

    @cached_property
    def _callers(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in self.document.calls():
            if self.local_function(call):
                found[call.name].append(call)
        return found
