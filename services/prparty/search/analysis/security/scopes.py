"""What one function gives to each of its names, and which of its values it tests."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.security.protections import is_validator
from prparty.search.analysis.security.request_input import (
    BINDERS,
    follows_validator,
)
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, assignment
from prparty.syntax.functions import Function, Parameter
from prparty.syntax.nodes import field, offset, parts, text_of

_EACH_LOOPS = ("for_in_statement", "for_statement", "range_clause", "enhanced_for_statement")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_APPENDS = ("push", "append", "WriteString")
_TEST = regex(r"\b(?:in|instanceof)\b|[=!]==? ?[\"':][\w-]|=~|!~|\w\??\((?!\))|\.is\w+\(|\w\?")
_TABLE_KEY = regex(r"\w\[([A-Za-z_][\w.]{0,80})\]")
_HARMLESS_TEST = regex(r"\b(?:len|isinstance|isEmpty|isBlank|isArray|exists\w*|isfile|get)\(|\b(?:blank|present|nil)\?")
_REFERENCE = r"[@$]?[A-Za-z_]\w*(?:\??\.\w+|\[:?[\"']?\w+[\"']?\])*"
_IDENTIFIER = regex(_REFERENCE)
_TESTED = regex(rf"({_REFERENCE})(\(?)")
# A test of one of these is a test of the whole address or path. A test of any other field says nothing of the rest.
_ADDRESS_PARTS = (".host", ".hostname", ".origin", ".netloc", ".scheme", ".protocol", ".parents", ".parent")


class Binding(NamedTuple):
    statement: SgNode
    value: SgNode
    replaces: bool  # unlike `+=`


class Scope:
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
    def bindings(self) -> dict[str, list[Binding]]:
        found = defaultdict(list)
        for node in self._own(*self.code.grammar.assignments, *_EACH_LOOPS):
            _, targets, values = assignment(node)
            replaces = text_of(node.field("operator")) in ("", "=")
            for index, target in enumerate(targets if values else ()):
                is_pattern = target.kind().endswith("pattern")
                for name in self.code.document.nodes(*_NAMES, within=target) if is_pattern else [target]:
                    found[name.text()].append(Binding(node, values[min(index, len(values) - 1)], replaces))
        for variable, binding in self._additions():
            found[variable].append(binding)
        return {name: sorted(given, key=lambda binding: offset(binding.value)) for name, given in found.items()}

    def _additions(self) -> Iterator[tuple[str, Binding]]:
        """What calls put into a variable: an item of a list, a piece of a string, or the fields of a request."""
        targets: dict[SgNode, str] = {}  # by call, so that a chain of them is walked once
        for node in reversed(self._own(*self.code.grammar.calls)) if self.function else ():
            call = Call(node, self.code.grammar)
            if call.name in _APPENDS and len(call.arguments) == 1 and call.receiver:
                targets[node] = targets.get(call.receiver) or call.receiver.text()[:200]
                yield targets[node], Binding(node, call.arguments[0], replaces=False)
            elif binds_request(call):
                yield call.arguments[0].text().lstrip("&"), Binding(node, node, replaces=False)

    @cached_property
    def is_validated(self) -> bool:
        return self.function is not None and follows_validator(self.function)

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
                for key in _TABLE_KEY.findall(tested.text()):
                    found.setdefault(key, offset(node))
                tested = tested if is_test and "typeof" not in tested.text() else None
            # A call such as `check_output` is no test of the arguments that it is given itself.
            start = node.range().end.index if node.kind() in grammar.calls else offset(node)
            for name, is_called in _TESTED.findall(text_of(tested)):
                found.setdefault(name, start)
                if is_called or grammar.parser == "ruby" or name.lower().endswith(_ADDRESS_PARTS):
                    found.setdefault(name.rpartition(".")[0], start)
        return found


def binds_request(call: Call) -> bool:
    if call.name not in BINDERS or call.grammar.parser != "go" or len(call.arguments) != 1:
        return False
    return text_of(call.receiver).endswith(("(r.Body)", "(req.Body)", ".Request.Body)")) or call.name != "Decode"
