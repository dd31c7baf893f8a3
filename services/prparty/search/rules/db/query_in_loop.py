from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.changes import Span, merge_spans, overlaps
from prparty.domain.patterns import regex
from prparty.search.analysis.control.loops import Loop, acts, has_effect, loops, stands_alone
from prparty.search.analysis.control.paths import is_conditional, statements
from prparty.search.analysis.database.queries import Query, is_one_off, is_queryset, queries, queries_among
from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.names.callees import Callee, callee_of
from prparty.search.engine.rule import EachSide, Example, Hit, Rule, SeverityWord
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, first_line, offset, span, text_of

_LONGEST_SPAN = 10
_LONGEST_NAME = 40
_MOST_STATEMENTS = 3  # the query, a check of its result, and keeping it
_IN_BULK = regex(
    r"(?i:\bin ?\(?[?$:%]|= ?any ?\(|(?:bulk|batch)\w{0,30}\(|prefetch|preload|(?:joined|selectin)load|by_?ids|allbyid)"
    r"|\bIN ?\(|\bJOIN\s|__in\b|\.in_\(|\bin: |\$in\b|Op\.in\b|[a-z]In\(|inArray|select_related|\binclude: "
    r"|\.includes\(:|\.(?:annotate|index_by|executemany|saveAll|(?:create|insert|update|delete)(?:Many|_all))\b"
)
_PAGED = regex(
    r"(?i)\b(?:limit|take:|offset|skip:)|page_?size|per_?page|paginat|order.?by|\.order\(|latest|\.last\b|for.?update"
)
_ROW_WRITES = ("save", "delete", "destroy", "update")
_SET_WRITES = ("delete(", "update(", "delete_all", "update_all")


class _Trip(NamedTuple):
    call: Call  # in the loop
    query: Query  # which it is, or which it runs


def check(code: Code) -> Iterator[Hit]:
    reported: set[int] = set()  # the advice for one loop holds for its whole function
    for loop in code.shared(loops):
        scope = code.document.function_around(loop.node, named=True)
        place = offset(scope.node if scope else loop.node)
        trips = list(_round_trips(loop, code)) if place not in reported else []
        for trip in trips if trips and loop.grows_with_data else ():
            if (severity := _weigh(trip, trips, loop, code)) and _is_new(trip, loop, code):
                reported.add(place)
                yield _hit(trip, loop, severity)
                break


def _is_new(trip: _Trip, loop: Loop, code: Code) -> bool:
    """An old query doesn't become a new fault because the code around it now shows more."""
    if not code.is_changed(trip.call.node) and not code.is_changed(loop.source):
        return False
    was, now = (side.shared(_calls_in_loops)[trip.call.callee] for side in (code.file.before, code))
    return code is code.file.before or now > was


def _calls_in_loops(code: Code) -> Counter[str]:
    bodies = code.shared(_loop_bodies)
    return Counter(call.callee for call in code.calls if overlaps(bodies, *span(call.node)))


def _loop_bodies(code: Code) -> list[Span]:
    written = (node.field("body") or node for node in code.nodes(*code.grammar.loops))
    return merge_spans([span(body) for body in (*written, *(loop.body for loop in code.shared(loops)))])


def _weigh(trip: _Trip, trips: list[_Trip], loop: Loop, code: Code) -> SeverityWord | None:
    """None without evidence that the round trips matter and that one query could replace them."""
    call, query = trip
    if query.writes:
        is_all_it_does = len(trips) == 1 and len(statements(loop.body)) <= _MOST_STATEMENTS
        return "low" if is_all_it_does and _replaces_bulk(trip, loop, code) else None
    if not _only_gathers(loop, trips, code):
        return None
    is_plain = query.style != "repository" and not is_conditional(call.node, loop.body, code.grammar)
    walks_rows = _walks_rows(loop, code)
    is_avoidable = is_plain and not is_one_off(code) and not _PAGED.search(query.call.node.text())
    if not (is_avoidable and (walks_rows or _looks_up_keys(trip, loop, code))) and not _replaces_bulk(trip, loop, code):
        return None
    if not is_plain:
        return "low"
    waits_for_sql = query.style == "sql" and text_of(call.node.parent()).startswith("await ")
    return "high" if query.call.node == call.node and (walks_rows or waits_for_sql) else "medium"


def _round_trips(loop: Loop, code: Code) -> Iterator[_Trip]:
    """The calls in the loop that query for its current element."""
    direct = code.shared(_queries_by_offset)
    for call in code.document.calls(within=loop.body):
        query = direct.get(offset(call.node))
        if query and query.call.node.range() != call.node.range():
            continue
        query = query or _saves_item(call, loop, code) or _through_helper(call, code)
        if query and loop.varies(call.node):
            yield _Trip(call, query)


def _queries_by_offset(code: Code) -> dict[int, Query]:
    return {offset(query.call.node): query for query in code.shared(queries)}


def _saves_item(call: Call, loop: Loop, code: Code) -> Query | None:
    is_write = call.name in _ROW_WRITES and len(call.chain) == 2 and call.chain[0] in loop.items
    return Query(call, True, "", "orm") if is_write and code.language in ("python", "ruby") else None


def _through_helper(call: Call, code: Code) -> Query | None:
    # A helper whose result nobody wants is a whole operation, which no single query replaces.
    callee = None if stands_alone(call) else callee_of(call, code)
    if callee is None or (callee.document is code.document and contains(callee.function.node, call.node)):
        return None
    known = code.shared(_lookups)
    if callee not in known:
        known[callee] = _lookup_in(*callee)
    return known[callee]


def _lookups(_: Code) -> dict[Callee, Query | None]:
    return {}


def _lookup_in(function: Function, document: Document) -> Query | None:
    """The query that a function always runs, if it does little else."""
    if len(statements(function.body)) > _MOST_STATEMENTS + 1:
        return None
    calls = document.calls(within=function.node)
    inner = queries_among(calls, document)
    does_more = any(query.writes for query in inner) or any(map(acts, calls))
    if does_more or "cache" in function.node.text().lower():
        return None
    return next(
        (query for query in inner if not is_conditional(query.call.node, function.node, document.grammar)), None
    )


def _replaces_bulk(trip: _Trip, loop: Loop, code: Code) -> bool:
    """Whether its function used to handle those rows in one statement."""
    if code is not code.file.after:
        return False
    line = first_line(trip.call.node)
    for old, new in code.file.shared(edited_scopes):
        if new.span[0] <= line <= new.span[1] and not new.name.startswith("test"):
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


def _walks_rows(loop: Loop, code: Code) -> bool:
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


def _looks_up_keys(trip: _Trip, loop: Loop, code: Code) -> bool:
    """The caller decides how many there are, and the loop does little but look each one up."""
    function = code.document.function_around(loop.node)
    is_argument = function is not None and loop.label in (each.name for each in function.parameters)
    is_given = is_argument or (trip.call.node == trip.query.call.node and loop.label.endswith(("_ids", "Ids", "IDs")))
    return is_given and len(statements(loop.body)) <= _MOST_STATEMENTS


def _only_gathers(loop: Loop, trips: list[_Trip], code: Code) -> bool:
    """A loop that writes, sends or waits for anything else is a series of jobs, and a query is the least of each."""
    if loop.acts or any(trip.query.writes for trip in trips):
        return False
    reads = {offset(trip.call.node) for trip in trips}
    known = code.shared(_queries_by_offset)
    for call in code.document.calls(within=loop.body):
        is_awaited = text_of(call.node.parent()).startswith("await ") and call.chain[0] != "Promise"
        query = known.get(offset(call.node))
        is_read = not query.writes if query else offset(call.node) in reads
        if not is_read and (is_awaited or has_effect(call)):
            return False
    return True


def _hit(trip: _Trip, loop: Loop, severity: SeverityWord) -> Hit:
    call, query = trip
    first, last = span(call.node)
    at = call.node if last - first < _LONGEST_SPAN else (first, first + _LONGEST_SPAN - 1)
    is_short = call.node.text().startswith(call.callee) and len(call.callee) <= _LONGEST_NAME
    subject = f"`{call.callee}`" if is_short else "The loop"
    if query.writes:
        bulk = _BULK_WRITES.get(loop.document.language, "one multi-row statement")
        return Hit(
            at,
            title=f"{subject} writes one row at a time",
            explanation=f"It makes a round trip to the database for each element of `{loop.label}`, "
            "so the time that it holds its connection and locks grows with the data.",
            fix=f"Collect the rows in the loop and write them in bulk ({bulk}).",
            severity=severity,
        )
    return Hit(
        at,
        title=f"{subject} runs a query for each element of `{loop.label}`",
        explanation=f"Each element of `{loop.label}` costs a round trip to the database, "
        "so the time taken grows with their number.",
        fix=f"Fetch the rows for all of `{loop.label}` in one query, with a join or `IN`, "
        "and look them up in the loop.",
        severity=severity,
    )


_BULK_WRITES = {"python": "`bulk_create` or `bulk_update`", "ruby": "`insert_all` or `update_all`", "java": "`saveAll`"}

RULE = Rule(
    id="query-in-loop",
    kind="db/n+1",
    severity="high",
    about="""A loop queries the database once for each element, directly or through a helper.

    The number of round trips grows with the data. In new code it counts when the loop only gathers data, and walks
    another query's rows or looks up the keys that it was given. A write, a query in a branch and a call known only by
    its name count when the loop takes the place of a bulk statement. It is high for a direct read that awaits plain
    SQL or follows another query's rows. Fixed lists, batches, a page of rows for each element, and new loops in
    migrations and scripts are left alone.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example(
            "orders.ts",
            """
            export async function withLines(orders: Order[]) {
              for (const order of orders) {
                order.lines = await db.query("SELECT * FROM lines WHERE order_id = $1", [order.id]);
              }
            }""",
        ),
        Example(
            "orders.ts",
            "const all = (ids) => Promise.all(ids.map((id) => prisma.order.findUnique({ where: { id } })));",
        ),
        Example(
            "orders.py",
            """
            def owner_of(order):
                return User.objects.get(pk=order.owner_id)

            def owners(orders):
                return [owner_of(order) for order in orders]""",
        ),
        Example(
            "shop/migrations/0002_totals.py",
            before="""
            def fill(apps, schema_editor):
                apps.get_model("shop", "Order").objects.update(total=F("net") + F("tax"))""",
            after="""
            def fill(apps, schema_editor):
                for order in apps.get_model("shop", "Order").objects.all():
                    order.total = order.net + order.tax
                    order.save()""",
        ),
        Example(
            "orders.go",
            """
            package shop
            func Totals(db *sql.DB, orders []Order) {
                query := `SELECT sum(price) FROM lines WHERE order_id = $1`
                for _, order := range orders {
                    db.QueryRow(query, order.ID).Scan(&order.Total)
                }
            }""",
        ),
        Example(
            "Orders.java",
            "class Orders { void load(List<Long> ids) { for (Long id : ids) { add(orderRepository.findById(id)); } } }",
        ),
        Example(
            "report.ts",
            "import { ownerOf } from './users';\nconst owners = (orders) => orders.map((order) => ownerOf(order));",
            unchanged={
                "users.ts": "export const ownerOf = (o) => db.query('SELECT * FROM users WHERE id = $1', [o.by]);"
            },
        ),
        Example(
            "shelves.ts",
            before="""
            export async function fill(shelves) {
              const books = await prisma.book.findMany({ where: { shelf: { in: shelves.map(idOf) } } });
              return shelves.map((shelf) => (shelf.isOpen ? books.filter((book) => book.shelf === shelf.id) : []));
            }""",
            after="""
            export async function fill(shelves) {
              return shelves.map((shelf) => (shelf.isOpen ? prisma.book.findMany({ where: { shelf: shelf.id } }) : []));
            }""",
        ),
        Example(
            "carts.py",
            before="def clear(carts):\n    carts.delete()",
            after="def clear(carts):\n    for cart in carts:\n        cart.delete()",
        ),
        Example("orders.rb", "def owners(orders)\n  orders.map { |order| User.find(order.owner_id) }\nend"),
    ),
    near_misses=(
        Example(
            "covers.ts",
            before="""
            export async function draw(book) {
              await prisma.book.update({ where: { id: book.id }, data: { cover: await render(book) } });
            }""",
            after="""
            export async function draw(books) {
              for (const book of books) {
                const page = await load(book);
                const cover = await render(page);
                await prisma.book.update({ where: { id: book.id }, data: { cover } });
                await disk.save(cover);
              }
            }""",
        ),
        Example(
            "shop/migrations/0002_totals.py",
            """
            def fill(apps, schema_editor):
                for order in Order.objects.all():
                    Bill.objects.filter(order=order).update(total=order.total)""",
        ),
        Example(
            "digest.py",
            """
            def remind():
                for member in Member.objects.all():
                    loans = Loan.objects.filter(member=member).count()
                    mailer.remind(member, loans)""",
        ),
        Example(
            "shelves.ts",
            """
            export async function previews() {
              const shelves = await prisma.shelf.findMany();
              return Promise.all(shelves.map(({ id }) => prisma.book.findMany({ where: { shelf: id }, take: 3 })));
            }""",
        ),
        Example("health.rb", "def feeds\n  settings.feeds.map { |url| Feed.find_by(url: url) }\nend"),
        Example(
            "Orders.java",
            "class Orders { Object load(Optional<Long> id) { return id.map(it -> orderRepository.findById(it)); } }",
        ),
        Example(
            "forms.py",
            """
            def read(names, given):
                for name in names:
                    if name == "shelf":
                        given[name] = Shelf.objects.filter(pk=given[name]).first()""",
        ),
        Example(
            "photos.py",
            """
            def move(album):
                for photo in Photo.objects.filter(album=album):
                    name = storage.save(album.folder, storage.open(photo.name))
                    Photo.objects.filter(pk=photo.pk).update(name=name)""",
        ),
        Example(
            "orders.ts",
            """
            export async function load(ids: number[]) {
              for (const batch of chunk(ids, 500)) {
                await db.query("SELECT * FROM lines WHERE order_id = ANY($1)", [batch]);
              }
            }""",
        ),
        Example("orders.py", "def ids():\n    return [order.id for order in Order.objects.all()]"),
        Example("orders.py", "def counts():\n    return [Order.objects.filter(state=s).count() for s in STATES]"),
        Example("orders.ts", "const names = (ids) => ids.map((id) => byId.get(id) ?? users.find((u) => u.id === id));"),
    ),
)
