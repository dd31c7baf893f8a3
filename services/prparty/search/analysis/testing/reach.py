"""Which of a change's new functions a test reaches.

A test reaches a function by naming it, by requesting its route, or by reaching a function that names it. Only the
changed and related files are known, so "no test" means none among those.
"""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from sys import intern
from typing import NamedTuple

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import removed_names
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Call, string_value
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, JAVASCRIPT, is_test_path, language_of
from prparty.syntax.nodes import enclosing, offset, span
from prparty.v1.change_pb2 import Relation

_ROUTING_CALLS = ("get", "post", "put", "patch", "delete", "all", "handle", "handlefunc")
_ROUTING_DECORATOR = regex(r"""(?i)(?:get|post|put|patch|delete|route|mapping)\((?:\w+ ?= ?)?["']([^"']*)""")
_EXPORT_LIST = regex(r"(?m)^(?:export(?: default)?|module\.exports =) (\{[^{}]{0,5000}\}|\w+;?$)")
_PATH_SEGMENT = regex(r"/([\w-]+)")
_TEST_AFFIX = regex(r"^test_|[._-](?:test|spec|e2e|unit|integration)s?(?=$|\.)|(?:Tests?|IT)$")


class NewFunction(NamedTuple):
    file: FileChange
    position: int  # among the functions in view
    name: str  # for a handler with no name, its route: "POST /orders"
    own_name: str
    route: str
    span: Span
    is_public: bool
    tests: tuple[str, ...] = ()  # the paths of the tests that reach it

    @property
    def function(self) -> Function:
        return self.file.after.functions[self.position]


def new_functions(change: WholeChange) -> list[NewFunction]:
    """The functions and route handlers that the change adds outside tests. Moved and renamed ones aren't new."""
    return [new for file in change.one_by_one(_program_files(change)) for new in file.digest(added_functions)]


def with_their_tests(change: WholeChange, added: list[NewFunction]) -> list[NewFunction]:
    """The same functions, each with the tests that reach it."""
    tests = change.shared(known_tests)
    if not added or not tests:
        return added
    names = {new.own_name for new in change.shared(new_functions)}
    functions = (
        function
        for file in change.one_by_one(_program_files(change))
        if not names.isdisjoint(identifiers_in(file.after.text))
        for function in file.after.document.functions
    )
    reaching = tests_by_name(tests, functions)
    routed = tests if any(new.route for new in added) else {}
    segments = {path: set(_PATH_SEGMENT.findall(text)) for path, text in routed.items()}
    found = []
    for new in added:
        paths = set(reaching.get(new.own_name, ()))
        if last_segment := _PATH_SEGMENT.findall(new.route)[-1:]:
            paths.update(path for path in tests if last_segment[0] in segments[path])
        elif new.route:  # its path is that of its router, which is mounted elsewhere
            paths.update(path for path in tests if module_name(path) == module_name(new.file.path))
        found.append(new._replace(tests=tuple(sorted(paths))))
    return found


def _program_files(change: WholeChange) -> list[FileChange]:
    return [
        file
        for file in change.files.values()
        if language_of(file.path) in CODE and not is_test_path(file.path) and not file.source.hunks_only
    ]


def removed_program_lines(change: WholeChange) -> set[str]:
    return {line.strip() for file in _program_files(change) for _, line in file.removed}


def known_tests(change: WholeChange) -> dict[str, str]:
    """The text of each changed or related test file, by path."""
    texts = {path: file.text for path, file in change.related.items()}
    texts |= {path: file.source.after for path, file in change.files.items() if not file.is_deleted}
    return {path: text for path, text in texts.items() if is_test_path(path) and language_of(path) in CODE}


def own_tests(file: FileChange) -> dict[str, str]:
    """The text of each unchanged test file that is named for this file, by path."""
    return file.change.shared(_tests_by_subject).get(file.path, {})


def _tests_by_subject(change: WholeChange) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for path, test in change.related.items():
        for subject in test.for_paths if Relation.RELATION_TEST in test.relations else ():
            found.setdefault(subject, {})[path] = test.text
    return found


def module_name(path: str) -> str:
    """What a source file and its test file have in common: "cart" for `Cart.java` and `test_cart.py`."""
    return _TEST_AFFIX.sub("", path.rpartition("/")[2].rpartition(".")[0]).lower()


def is_exported(function: Function, code: Code) -> bool:
    """Whether code outside its file or class may call it."""
    grammar, language, name = code.grammar, code.language, function.name
    if not name or name.startswith(("_", "#")) or enclosing(function.node, grammar.functions + grammar.closures):
        return False
    heading = function.declaration.text().partition("(")[0].split()
    if language == "go":
        return name[0].isupper()
    if language == "java":
        return "public" in function.node.named_children()[0].text().split()
    if language in JAVASCRIPT and not function.owner:
        return heading[0].startswith(("export", "module.exports")) or name in code.shared(_listed_exports)
    if language == "ruby":
        body = function.node.parent()
        return offset(function.node) <= code.shared(_private_sections).get(offset(body or function.node), inf)
    return "private" not in heading and "protected" not in heading


def is_module(code: Code) -> bool:
    """Whether a script exports something, which keeps its other names to itself."""
    return any(node.kind() == "export_statement" for node in code.document.root.named_children())


def _listed_exports(code: Code) -> set[str]:
    return identifiers_in(" ".join(_EXPORT_LIST.findall(code.document.text)))


def _private_sections(code: Code) -> dict[int, int]:
    """Where `private` first stands in each Ruby class, by where the class's body starts."""
    marks = [node for node in code.document.nodes("identifier") if node.text() in ("private", "protected")]
    return {offset(mark.parent() or mark): offset(mark) for mark in reversed(marks)}


def added_functions(file: FileChange) -> list[NewFunction]:
    """A digest: one file's share of `new_functions`."""
    code, removed, found = file.after, file.change.shared(removed_program_lines), []
    for position, function in enumerate(code.functions):
        first, last = span(function.node)
        if not code.line_map.is_changed(first):
            continue
        route = _own_route(function)
        lines = [(number, line.strip()) for number, line in enumerate(code.document.lines[first - 1 : last], first)]
        is_fresh = [code.line_map.is_changed(n) and line not in removed for n, line in lines if len(line) > 8]
        if (function.name or route) and sum(is_fresh) * 3 >= len(is_fresh) * 2 and not _existed(function, file):
            name = function.qualified_name if function.name else route
            route = route or file.shared(_routes_by_handler).get(function.name, "")
            is_public = bool(route) or is_exported(function, code)
            found.append(NewFunction(file, position, name, function.name, route, function.span, is_public))
    return found


def _existed(function: Function, file: FileChange) -> bool:
    """Its heading is on a changed line, so the old one would be among the removed lines."""
    if not function.name or function.name not in file.shared(removed_names):
        return False
    return function.qualified_name in file.shared(_old_functions)


def _old_functions(file: FileChange) -> set[str]:
    return {function.qualified_name for function in file.before.document.functions}


def _own_route(function: Function) -> str:
    for decorator in function.decorators:
        if match := _ROUTING_DECORATOR.search(decorator.text()):
            return f"/{match[1].lstrip('/')}"
    arguments = function.node.parent()
    parent = arguments and arguments.parent()
    return _route_of(Call(parent, function.grammar)) if parent and parent.kind() in function.grammar.calls else ""


def _route_of(call: Call) -> str:
    if call.name.lower() not in _ROUTING_CALLS or not call.arguments:
        return ""
    path = string_value(call.arguments[0], call.grammar) or ""
    return f"{call.name.upper()} {path}" if path.startswith("/") else ""


def _routes_by_handler(file: FileChange) -> dict[str, str]:
    routes = [(call, route) for call in file.after.calls if (route := _route_of(call))]
    return {call.arguments[-1].text().rpartition(".")[2]: route for call, route in routes}


def tests_by_name(tests: dict[str, str], functions: Iterable[Function]) -> dict[str, set[str]]:
    """For each function's name, the tests that name it or name a function that leads to it."""
    uses: dict[str, set[str]] = {}
    for function in functions:
        uses.setdefault(function.name, set()).update(map(intern, identifiers_in(function.node.text()) if tests else ()))
    uses = {name: uses.keys() & used for name, used in uses.items()}
    reaching: dict[str, set[str]] = defaultdict(set)
    for path, text in tests.items():
        pending = list(uses.keys() & identifiers_in(text))
        while pending:
            name = pending.pop()
            if path not in reaching[name]:
                reaching[name].add(path)
                pending += uses[name]
    return reaching
