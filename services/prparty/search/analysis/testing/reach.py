"""Which of a change's new functions a test reaches.

A test reaches a function by naming it, by requesting its route, or by reaching a function that names it. Only the
changed and related files are known, so "no test" means none among those.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from prparty.domain.changes import Span, removed_lines
from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Call, string_value
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, JAVASCRIPT, is_test_path, language_of
from prparty.syntax.nodes import enclosing, offset, span

_ROUTING_CALLS = ("get", "post", "put", "patch", "delete", "all", "handle", "handlefunc")
_ROUTING_DECORATOR = regex(r"""(?i)(?:get|post|put|patch|delete|route|mapping)\((?:\w+ ?= ?)?["']([^"']*)""")
_EXPORT_LIST = regex(r"(?m)^(?:export(?: default)?|module\.exports =) (\{[^{}]{0,5000}\}|\w+;?$)")
_PATH_SEGMENT = regex(r"/([\w-]+)")
_TEST_AFFIX = regex(r"^test_|[._-](?:test|spec|e2e|unit|integration)s?(?=$|\.)|(?:Tests?|IT)$")


class NewFunction(NamedTuple):
    file: FileChange
    function: Function
    name: str  # for a handler with no name, its route: "POST /orders"
    span: Span
    is_public: bool
    tests: list[str]  # the paths of the tests that reach it


def new_functions(change: WholeChange) -> list[NewFunction]:
    """The functions and route handlers that the change adds outside tests. Moved and renamed ones aren't new."""
    files = [
        file
        for file in change.files.values()
        if language_of(file.path) in CODE and not is_test_path(file.path) and not file.source.hunks_only
    ]
    removed = {line.strip() for file in files for _, line in removed_lines(file.source)}
    added = [(file, function, route) for file in files for function, route in _added_functions(file, removed)]
    if not added:
        return []
    tests = change.shared(known_tests)
    names = {function.name for _, function, _ in added}
    callers = [file for file in files if tests and not names.isdisjoint(identifiers_in(file.after.text))]
    reaching = tests_by_name(tests, [function for file in callers for function in file.after.document.functions])
    segments = {path: set(_PATH_SEGMENT.findall(text)) for path, text in tests.items()}
    found = []
    for file, function, own_route in added:
        paths = set(reaching.get(function.name, ()))
        route = own_route or file.shared(_routes_by_handler).get(function.name, "")
        if last_segment := _PATH_SEGMENT.findall(route)[-1:]:
            paths.update(path for path in tests if last_segment[0] in segments[path])
        elif route:  # its path is that of its router, which is mounted elsewhere
            paths.update(path for path in tests if module_name(path) == module_name(file.path))
        is_public = bool(route) or is_exported(function, file.after)
        name = function.qualified_name if function.name else route
        found.append(NewFunction(file, function, name, function.span, is_public, sorted(paths)))
    return found


def known_tests(change: WholeChange) -> dict[str, str]:
    """The text of each changed or related test file, by path."""
    texts = {path: file.text for path, file in change.related.items()}
    texts |= {path: file.source.after for path, file in change.files.items() if not file.is_deleted}
    return {path: text for path, text in texts.items() if is_test_path(path) and language_of(path) in CODE}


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


def _listed_exports(code: Code) -> set[str]:
    return identifiers_in(" ".join(_EXPORT_LIST.findall(code.document.text)))


def _private_sections(code: Code) -> dict[int, int]:
    """Where `private` first stands in each Ruby class, by where the class's body starts."""
    marks = [node for node in code.document.nodes("identifier") if node.text() in ("private", "protected")]
    return {offset(mark.parent() or mark): offset(mark) for mark in reversed(marks)}


def _added_functions(file: FileChange, removed: set[str]) -> Iterator[tuple[Function, str]]:
    code = file.after
    for function in code.functions:
        first, last = span(function.node)
        if not code.line_map.is_changed(first):
            continue
        route = _own_route(function)
        lines = [(number, line.strip()) for number, line in enumerate(code.document.lines[first - 1 : last], first)]
        is_fresh = [code.line_map.is_changed(n) and line not in removed for n, line in lines if len(line) > 8]
        if (function.name or route) and sum(is_fresh) * 3 >= len(is_fresh) * 2 and not _existed(function, file):
            yield function, route


def _existed(function: Function, file: FileChange) -> bool:
    """Its heading is on a changed line, so the old one would be among the removed lines."""
    if not function.name or function.name not in file.shared(_removed_names):
        return False
    return function.qualified_name in file.shared(_old_functions)


def _removed_names(file: FileChange) -> set[str]:
    return identifiers_in("\n".join(line for _, line in removed_lines(file.source)))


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


def tests_by_name(tests: dict[str, str], functions: list[Function]) -> dict[str, set[str]]:
    """For each function's name, the tests that name it or name a function that leads to it."""
    uses: dict[str, set[str]] = {function.name: set() for function in functions}
    for function in functions if tests else ():
        uses[function.name].update(name for name in identifiers_in(function.node.text()) if name in uses)
    reaching: dict[str, set[str]] = defaultdict(set)
    for path, text in tests.items():
        pending = [name for name in identifiers_in(text) if name in uses]
        while pending:
            name = pending.pop()
            if path not in reaching[name]:
                reaching[name].add(path)
                pending += uses[name]
    return reaching
