"""Follows a value backwards, through assignments and a file's own calls, to where it comes from."""

from collections import defaultdict
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import vocabulary
from prparty.search.analysis.security.protections import cleans, is_validator
from prparty.search.analysis.security.request_input import cannot_hold_text, is_filled_from_request, reads_request
from prparty.search.analysis.security.string_building import BINARY, Piece, pieces
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, assignment, member
from prparty.syntax.functions import Function, Parameter
from prparty.syntax.nodes import contains, field, offset, parts, text_of, unwrap

# Past these, a value's origin is unknown. They keep the work for one value bounded.
_MAX_DEPTH = 24
_MAX_BRANCHES = 12

_LITERALS = vocabulary(
    "integer float number int_literal decimal_integer_literal true false null nil none simple_symbol"
)
_SUBSCRIPTS = ("subscript", "subscript_expression", "index_expression", "element_reference", "slice_expression")
_CHOICES = ("ternary_expression", "conditional_expression", "conditional")
_COLLECTIONS = ("array", "list", "tuple", "object", "dictionary", "hash", "pair", "spread_element")
_EACH_LOOPS = ("for_in_statement", "for_statement", "range_clause", "enhanced_for_statement")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
# Calls whose result still holds the text of their receiver or arguments.
_CARRIERS = vocabulary(
    "str String string toString to_s trim strip lstrip rstrip TrimSpace TrimPrefix TrimSuffix Trim lower upper "
    "toLowerCase toUpperCase ToLower ToUpper downcase upcase join Join joinpath resolve normalize normpath abspath "
    "Path Paths of File Pathname concat split Split slice substring decode encode b64decode decode64 unquote atob "
    "decodeURIComponent from read getBytes format Sprintf Sprint text presence squish URL URI create parse loads "
    "URLSearchParams ByteArrayInputStream ObjectInputStream getOriginalFilename original_filename replaceAll dedent"
)
_GETTERS = ("get", "Get", "getlist", "fetch", "dig", "pop")
_TEST = regex(r"\b(?:in|instanceof)\b|[=!]==? ?[\"':][\w-]|=~|!~|\w\??\((?!\))|\.is\w+\(|\w\?")
_HARMLESS_TEST = regex(r"\b(?:len|isinstance|isEmpty|isBlank|isArray|exists\w*|isfile|get)\(|\b(?:blank|present|nil)\?")
_IDENTIFIER = regex(r"[@$]?[A-Za-z_]\w*(?:\??\.\w+|\[:?[\"']?\w+[\"']?\])*")


class Trust(IntEnum):
    SAFE = 0  # a constant, a number, or a value that was escaped or checked
    UNKNOWN = 1
    ARGUMENT = 2  # whatever the function's caller passes
    UNTRUSTED = 3  # from the request


class Origin(NamedTuple):
    trust: Trust
    source: SgNode | None = None


_SAFE, _UNKNOWN = Origin(Trust.SAFE), Origin(Trust.UNKNOWN)


class _Binding(NamedTuple):
    statement: SgNode
    value: SgNode
    replaces: bool  # unlike `+=`


class _Scope:
    """The names of one function, or of the file."""

    def __init__(self, code: Code, node: SgNode, function: Function | None) -> None:
        self.code, self.node, self.function = code, node, function
        self.parameters: dict[str, Parameter] = {}
        for parameter in function.parameters if function else ():
            self.parameters |= dict.fromkeys(_IDENTIFIER.findall(parameter.name), parameter)

    def _own(self, *kinds: str) -> list[SgNode]:
        document = self.code.document
        if self.function:
            return document.nodes(*kinds, within=self.node)
        statements = (inner for outer in parts(self.node) for inner in parts(outer))
        return [node for outer in statements for node in (outer, *parts(outer)) if node.kind() in kinds]

    @cached_property
    def bindings(self) -> dict[str, list[_Binding]]:
        found = defaultdict(list)
        for node in self._own(*self.code.grammar.assignments, *_EACH_LOOPS):
            _, targets, values = assignment(node)
            replaces = text_of(node.field("operator")) in ("", "=")
            for index, target in enumerate(targets if values else ()):
                is_pattern = target.kind().endswith("pattern")
                for name in self.code.document.nodes(*_NAMES, within=target) if is_pattern else [target]:
                    found[name.text()].append(_Binding(node, values[min(index, len(values) - 1)], replaces))
        return found

    @cached_property
    def checked(self) -> dict[str, int]:
        """Where each expression is first put to a real test, and not just asked whether it is there."""
        grammar = self.code.grammar
        found: dict[str, int] = {}
        for node in self._own(*grammar.conditionals, *grammar.calls, "assert_statement", "switch_statement"):
            if node.kind() in grammar.calls:
                tested = node.field("arguments") if is_validator(Call(node, grammar).name) else None
            else:
                tested = field(node, "initializer", "condition", "value") or next(iter(parts(node)[1:2]), node)
                is_test = "switch" in node.kind() or _TEST.search(_HARMLESS_TEST.sub("", tested.text()))
                tested = tested if is_test and "typeof" not in tested.text() else None
            for name in _IDENTIFIER.findall(text_of(tested)):
                found.setdefault(name, offset(node))
                found.setdefault(name.rpartition(".")[0], offset(node))
        return found


class DataFlow:
    """Use it as `code.shared(DataFlow)`."""

    def __init__(self, code: Code) -> None:
        self.code, self.grammar, self.document = code, code.grammar, code.document
        self._scopes: dict[SgNode, _Scope] = {}
        self._origins: dict[SgNode, Origin] = {}
        self._depth = 0

    def origin(self, node: SgNode) -> Origin:
        """The least trusted thing that the expression's value may hold."""
        if node not in self._origins and self._depth < _MAX_DEPTH:
            self._origins[node] = _UNKNOWN  # for a value that depends on itself
            self._depth += 1
            found = self._trace(unwrap(node, self.grammar))
            self._depth -= 1
            self._origins[node] = _SAFE if found.trust > Trust.SAFE and self._was_checked(node) else found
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
                if any(isinstance(part, str) for part in inner) and not self._was_checked(piece):
                    built += inner
                    continue
            built.append(piece)
        return built

    def local_function(self, call: Call) -> Function | None:
        is_own = call.receiver is None or call.receiver.text() in ("self", "this") or self.code.language == "go"
        return self._functions.get(call.name) if is_own else None

    def _trace(self, node: SgNode) -> Origin:
        kind = node.kind()
        if kind in _LITERALS:
            return _SAFE
        if kind in self.grammar.identifiers or kind == "constant":
            return self._variable(node)
        if (built := pieces(node, self.grammar)) != [node]:
            return self._worst([piece for piece in built if not isinstance(piece, str)])
        if kind in self.grammar.calls:
            return self._result(Call(node, self.grammar))
        if kind in self.grammar.members or kind in _SUBSCRIPTS:
            return self._part(node)
        return self._combination(node)

    def _combination(self, node: SgNode) -> Origin:
        kind, inner = node.kind(), parts(node)
        if kind in _CHOICES:
            return self._worst(inner[::2] if self.code.language == "python" else inner[1:])
        if kind in (*BINARY, "boolean_operator"):
            operator = text_of(node.field("operator"))
            keeps_text = operator in ("||", "??", "or", "&&", "and", "%") or (
                operator == "/" and self.code.language == "python"  # pathlib
            )
            return self._worst(inner) if keeps_text else _SAFE
        if kind in (*_COLLECTIONS, "type_conversion_expression"):
            return self._worst(inner[-1:] if kind in ("pair", "type_conversion_expression") else inner)
        return _UNKNOWN

    def _worst(self, nodes: list[SgNode]) -> Origin:
        return max(map(self.origin, nodes), key=lambda origin: origin.trust, default=_SAFE)

    def _part(self, node: SgNode) -> Origin:
        if reads_request(node.text(), self.code.language):
            return Origin(Trust.UNTRUSTED, node)
        name = member(node, self.grammar)[1] if node.kind() in self.grammar.members else ""
        if name.isupper() or name in ("length", "size", "count", "id", "pk", "ID"):
            return _SAFE
        whole = self.origin(parts(node)[0])
        return _UNKNOWN if whole.trust == Trust.ARGUMENT else whole

    def _result(self, call: Call) -> Origin:
        if cleans(call.name):
            return _SAFE
        receiver = [call.receiver] if call.receiver else []
        inherited = self._worst(receiver)
        if inherited.trust != Trust.UNTRUSTED and reads_request(call.node.text(), self.code.language):
            is_direct = not call.receiver or not reads_request(call.receiver.text(), self.code.language)
            if is_direct:
                return Origin(Trust.UNTRUSTED, call.node)
        if call.name in _GETTERS and inherited.trust == Trust.UNTRUSTED:
            return _SAFE if "type" in call.keywords else Origin(Trust.UNTRUSTED, call.node)
        if call.name in _GETTERS and call.chain[0] != "Paths":
            return inherited if receiver and inherited.trust == Trust.SAFE else _UNKNOWN
        if call.name in _CARRIERS or call.name in _GETTERS:
            is_schema = call.name in ("parse", "create", "loads") and call.chain[0].lower() not in ("json", "uri")
            return _UNKNOWN if is_schema else self._worst([*receiver, *call.arguments, *call.keywords.values()])
        return self._returned(call)

    def _returned(self, call: Call) -> Origin:
        function = self.local_function(call)
        if function is None or function.body is None:
            return _UNKNOWN
        returns = self.document.nodes(*self.grammar.returns, within=function.node)[:_MAX_BRANCHES]
        found = self._worst([part for node in returns for part in parts(node)] or [function.body])
        if found.trust < Trust.ARGUMENT:
            return found
        # What a helper returns may have come from another caller's argument.
        is_own_read = found.trust == Trust.UNTRUSTED and found.source and contains(function.node, found.source)
        return found if is_own_read else min(found, self._worst(call.arguments), key=lambda origin: origin.trust)

    def _variable(self, node: SgNode) -> Origin:
        name = node.text()
        for scope in self._scopes_around(node):
            bindings = self._reaching(scope, node)
            origins = [self.origin(binding.value) for binding in bindings]
            if scope.function and name in scope.parameters and not (bindings and self._settles(bindings[-1], node)):
                origins.append(self._argument(scope.function, scope.parameters[name]))
            if origins:
                found = max(origins, key=lambda origin: origin.trust)
                # An empty collection may have been filled since.
                is_empty = bindings and bindings[-1].value.text() in ("[]", "{}")
                return _UNKNOWN if found.trust == Trust.SAFE and is_empty else found
        return _SAFE if name.isupper() else _UNKNOWN

    def _argument(self, function: Function, parameter: Parameter) -> Origin:
        if cannot_hold_text(parameter):
            return _SAFE
        if is_filled_from_request(parameter, function):
            return Origin(Trust.UNTRUSTED, parameter.node)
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

    def _reaching(self, scope: _Scope, use: SgNode) -> list[_Binding]:
        found, position = [], offset(use)
        for binding in reversed(scope.bindings.get(use.text(), [])[-200:]):
            if binding.value.range().end.index <= position or not scope.function:
                found.append(binding)
                if self._settles(binding, use) or len(found) == _MAX_BRANCHES:
                    break
        return found

    def _settles(self, binding: _Binding, use: SgNode) -> bool:
        """Whether every path to the use passes this assignment, so that earlier values are gone."""
        block = binding.statement.parent()
        while block and block.kind().endswith(("expression_statement", "declaration")):
            block = block.parent()
        return binding.replaces and block is not None and contains(block, use)

    def _was_checked(self, node: SgNode) -> bool:
        scope = self._scopes_around(node)[0]
        text = node.text()
        return len(text) < 200 and scope.checked.get(text, offset(node)) < offset(node)

    def _scopes_around(self, node: SgNode) -> list[_Scope]:
        """The innermost first, and the file's last."""
        holders: list[tuple[SgNode, Function | None]] = [(f.node, f) for f in self.document.functions_around(node)]
        holders.append((self.document.root, None))
        for holder, function in holders:
            if holder not in self._scopes:
                self._scopes[holder] = _Scope(self.code, holder, function)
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
