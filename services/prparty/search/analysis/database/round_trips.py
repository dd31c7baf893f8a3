"""The queries that a loop makes for each element, and what else it does meanwhile."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.changes import Span, merge_spans, overlaps
from prparty.domain.patterns import regex
from prparty.search.analysis.control.loops import Loop, acts, has_effect, loops, stands_alone
from prparty.search.analysis.control.paths import is_conditional, statements
from prparty.search.analysis.database.queries import Query, is_queryset, queries, queries_among
from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.names.callees import Callee, callee_of
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.nodes import contains, first_line, offset, span, text_of

_LONGEST_HELPER = 4  # statements
_IN_BULK = regex(
    r"(?i:\bin ?\(?[?$:%]|= ?any ?\(|(?:bulk|batch)\w{0,30}\(|prefetch|preload|(?:joined|selectin)load|by_?ids|allbyid)"
    r"|\bIN ?\(|\bJOIN\s|__in\b|\.in_\(|\bin: |\$in\b|Op\.in\b|[a-z]In\(|inArray|select_related|\binclude: "
    r"|\.includes\(:|\.(?:annotate|index_by|executemany|saveAll|(?:create|insert|update|delete)(?:Many|_all))\b"
)
_ASYNC_MARK = regex(r"(?<=\.)a(?=get|create|update|delete|save|count|exists|first)|Async$|_async$")
_PRINTS = regex(r"(?i)print")
_ROW_WRITES = ("save", "delete", "destroy", "update")
_SET_WRITES = ("delete(", "update(", "delete_all", "update_all")


class Trip(NamedTuple):
    call: Call  # in the loop
    query: Query  # which it is, or which it runs


def round_trips(loop: Loop, code: Code) -> Iterator[Trip]:
    """The calls in the loop that query for its current element."""
    direct = code.shared(_queries_by_offset)
    for call in code.document.calls(within=loop.body):
        query = direct.get(offset(call.node))
        if query and query.call.node.range() != call.node.range():
            continue
        query = query or _saves_item(call, loop, code) or _through_helper(call, code)
        if query and loop.varies(call.node):
            yield Trip(call, query)


def _queries_by_offset(code: Code) -> dict[int, Query]:
    return {offset(query.call.node): query for query in code.shared(queries)}


def _saves_item(call: Call, loop: Loop, code: Code) -> Query | None:
    """Forms, files and dictionaries have such methods too, so it is an ORM's only if the element looks like a row."""
    is_write = call.name in _ROW_WRITES and len(call.chain) == 2 and call.chain[0] in loop.items
    if not is_write or code.language not in ("python", "ruby") or (code.language == "python" and call.arguments):
        return None
    sets_field = any(
        text_of(node.field("left")).startswith(f"{call.chain[0]}.")
        for node in code.document.nodes(*code.grammar.assignments, within=loop.body)
    )
    is_row = (call.name == "save" and sets_field) or walks_rows(loop, code)
    return Query(call, True, "", "orm" if is_row else "repository")


def _through_helper(call: Call, code: Code) -> Query | None:
    callee = callee_of(call, code)
    if callee is None or (callee.document is code.document and contains(callee.function.node, call.node)):
        return None
    known = code.shared(_helpers)
    if callee not in known:
        known[callee] = _query_in(*callee)
    query = known[callee]
    # A helper that reads, but is called for what it does, is a whole operation, which no single query replaces.
    return query if query and (query.writes or not (stands_alone(call) or acts(call))) else None


def _helpers(_: Code) -> dict[Callee, Query | None]:
    return {}


def _query_in(function: Function, document: Document) -> Query | None:
    """The query that a function always runs, if it does little else."""
    length = len(statements(function.body))
    if length > _LONGEST_HELPER or "cache" in function.node.text().lower():
        return None
    calls = document.calls(within=function.node)
    inner = queries_among(calls, document)
    if any(query.writes for query in inner):
        does_more = length > 1 or len(inner) > 1 or inner[0].style == "repository"
    else:
        does_more = any(map(acts, calls))
    always = (query for query in inner if not is_conditional(query.call.node, function.node, document.grammar))
    return None if does_more else next(always, None)


def replaces_bulk(trip: Trip, loop: Loop, code: Code) -> bool:
    """Whether its function used to handle those rows in one statement."""
    if code is not code.file.after:
        return False
    line = first_line(trip.call.node)
    for old, new in code.file.shared(edited_scopes):
        if new.holds(line) and not new.name.startswith("test"):
            was, now = old.node.text(), new.node.text()
            whole = [f"{loop.label}.{write}" for write in _SET_WRITES] if trip.query.writes else []
            return (
                len(_IN_BULK.findall(was)) > len(_IN_BULK.findall(now))
                or any(was.count(write) > now.count(write) for write in whole)
                or _outside_loops(trip.query, old, code.file.before) > _outside_loops(trip.query, new, code)
            )
    return False


def _outside_loops(like: Query, function: Function, code: Code) -> int:
    """How many such queries it makes there."""
    found = queries_among(code.document.calls(within=function.node), code.document)
    alike = (query for query in found if query.writes == like.writes and like.table in (query.table, ""))
    lines = [first_line(query.call.node) for query in alike]
    return sum(not overlaps(code.shared(_loop_bodies), line, line) for line in lines)


def walks_rows(loop: Loop, code: Code) -> bool:
    """Whether the collection is what another query found. A field of one row is seldom long."""
    source = loop.source.text()
    if loop.source.kind() in code.grammar.members and not source.endswith(".rows"):
        return False
    known = code.shared(_queries_by_offset)
    for origin in loop.origins[:2]:
        call = as_call(origin, code.grammar)
        if offset(origin) in known or is_queryset(origin.text()) or (call and _through_helper(call, code)):
            return True
    # Go fills a slice through a pointer.
    function = code.document.function_around(loop.node) if code.language == "go" else None
    return function is not None and any(f"{name}(&{source})" in function.node.text() for name in ("Find", "Scan"))


def does_other_work(loop: Loop, trips: list[Trip], code: Code) -> bool:
    """Whether it writes, sends or waits for anything besides these, which makes it a series of jobs."""
    own = {offset(trip.call.node) for trip in trips}
    known = code.shared(_queries_by_offset)
    for call in code.document.calls(within=loop.body):
        query = known.get(offset(call.node))
        if offset(call.node) in own or (query and not query.writes) or _PRINTS.match(call.name):
            continue
        is_awaited = text_of(call.node.parent()).startswith("await ") and call.chain[0] != "Promise"
        if is_awaited or acts(call) or has_effect(call):
            return True
    return False


def is_new(trip: Trip, loop: Loop, code: Code) -> bool:
    """An old query doesn't become a new fault because the code around it now shows more."""
    if not code.is_changed(trip.call.node) and not code.is_changed(loop.source):
        return False
    was, now = (side.shared(_calls_in_loops)[_blocking_form(trip.call)] for side in (code.file.before, code))
    return code is code.file.before or now > was


def _blocking_form(call: Call) -> str:
    return _ASYNC_MARK.sub("", call.callee)


def _calls_in_loops(code: Code) -> Counter[str]:
    bodies = code.shared(_loop_bodies)
    return Counter(_blocking_form(call) for call in code.calls if overlaps(bodies, *span(call.node)))


def _loop_bodies(code: Code) -> list[Span]:
    written = (node.field("body") or node for node in code.nodes(*code.grammar.loops))
    return merge_spans([span(body) for body in (*written, *(loop.body for loop in code.shared(loops)))])
