from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.loops import Loop, loops
from prparty.search.analysis.control.paths import is_conditional, leaves_early, statement_of
from prparty.search.analysis.database.migrations import is_migration
from prparty.search.analysis.database.queries import Query, is_one_off, queries, queries_among
from prparty.search.analysis.names.callees import Callee, callee_of
from prparty.search.engine.rule import EachSide, Example, Hit, Rule, SeverityWord
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, offset, span, text_of

_LONGEST_SPAN = 10
_PICKS_ONE = regex(r"""\(?(\w+) ===? ["']\w*["']\)?$""")


def check(code: Code) -> Iterator[Hit]:
    reported: set[int] = set()
    for loop in code.shared(loops):
        trips = [trip for trip in _round_trips(loop, code) if offset(trip[0].node) not in reported]
        if trips and loop.grows_with_data and not _runs_jobs(loop, code):
            reported.update(offset(call.node) for call, _ in trips)
            call, query = min(trips, key=lambda trip: trip[1].writes)
            # One-off code may take its time, except that a migration's row-by-row writes hold locks.
            if not is_one_off(code) or (query.writes and is_migration(code.path) and code.language != "ruby"):
                yield _hit(call, query, loop, code, only_reads=not any(query.writes for _, query in trips))


def _runs_jobs(loop: Loop, code: Code) -> bool:
    """Each round opens a transaction or a file, so it is meant to succeed or fail alone."""
    return any(call.name in ("transaction", "$transaction", "open") for call in code.document.calls(within=loop.body))


def _round_trips(loop: Loop, code: Code) -> Iterator[tuple[Call, Query]]:
    """The calls in the loop that query for its current element, each with the query that it runs."""
    direct = code.shared(_queries_by_offset)
    for call in code.document.calls(within=loop.body):
        query = direct.get(offset(call.node))
        if query and query.call.node.range() != call.node.range():
            continue
        query = query or _saves_item(call, loop, code) or _through_helper(call, loop, code)
        if query and loop.varies(call.node) and not _is_rare(call, query, loop) and _could_be_bulk(query):
            yield call, query


def _queries_by_offset(code: Code) -> dict[int, Query]:
    return {offset(query.call.node): query for query in code.shared(queries)}


def _saves_item(call: Call, loop: Loop, code: Code) -> Query | None:
    """In a Django migration `save()` has no signals or overrides to run, so a bulk update does the same."""
    is_save = call.name == "save" and len(call.chain) == 2 and call.chain[0] in loop.items
    return (
        Query(call, True, "", "orm") if is_save and code.language == "python" and "migrations/" in code.path else None
    )


def _through_helper(call: Call, loop: Loop, code: Code) -> Query | None:
    # A helper whose result nobody wants is a whole operation, which no single query replaces.
    if _stands_alone(call):
        return None
    callee = callee_of(call, code) if call.arguments or call.keywords else None
    if callee is None or (callee.document is code.document and contains(callee.function.node, call.node)):
        return None
    known = code.shared(_lookups)
    if callee not in known:
        known[callee] = _lookup_in(*callee)
    return known[callee]


def _stands_alone(call: Call) -> bool:
    parent = call.node.parent()
    if parent and parent.kind() in call.grammar.wrappers:
        parent = parent.parent()
    return parent is not None and parent.kind() in (
        "expression_statement",
        "body_statement",
        "if_modifier",
        "unless_modifier",
    )


def _lookups(_: Code) -> dict[Callee, Query | None]:
    return {}


def _lookup_in(function: Function, document: Document) -> Query | None:
    """The query that a function always runs, if it only reads."""
    inner = queries_among(document.calls(within=function.node), document)
    if any(query.writes for query in inner) or "cache" in function.node.text().lower():
        return None
    return next(
        (query for query in inner if not is_conditional(query.call.node, function.node, document.grammar)), None
    )


def _could_be_bulk(query: Query) -> bool:
    """Not when the loop goes on to use the row that it has just made."""
    name = query.call.name.lower()
    return not (query.writes and "create" in name and ("_or_" in name or not _stands_alone(query.call)))


def _is_rare(call: Call, query: Query, loop: Loop) -> bool:
    """Whether most rounds of the loop may pass it by."""
    if is_conditional(call.node, loop.body, call.grammar):
        branch = enclosing(call.node, ("if_statement",))
        if branch and (picked := _PICKS_ONE.match(text_of(branch.field("condition")))) and picked[1] in loop.items:
            return True
        return query.writes or query.style == "repository" or leaves_early(statement_of(call.node).parent())
    return False


def _walks_query_result(loop: Loop, code: Code) -> bool:
    known = code.shared(_queries_by_offset)
    return any(offset(origin) in known or ".objects." in origin.text() for origin in loop.origins)


def _awaits_for_each_argument(call: Call, loop: Loop, code: Code) -> bool:
    """The caller decides how many round trips there are, and each waits for the last."""
    function = code.document.function_around(call.node)
    is_argument = function is not None and loop.label.partition(".")[0] in (each.name for each in function.parameters)
    return is_argument and text_of(call.node.parent()).startswith("await ")


def _hit(call: Call, query: Query, loop: Loop, code: Code, *, only_reads: bool) -> Hit:
    first, last = span(call.node)
    at = call.node if last - first < _LONGEST_SPAN else (first, first + _LONGEST_SPAN - 1)
    if query.writes:
        return Hit(
            at,
            title=f"`{call.callee}` writes one row at a time",
            explanation=f"It makes a round trip to the database for each element of `{loop.label}`, "
            "so the time that it holds its connection and locks grows with the data.",
            fix=f"Collect the rows in the loop and write them in bulk ({_BULK_WRITES.get(code.language, _ANY_BULK)}).",
            severity="low",
        )
    severity: SeverityWord = "medium"
    if query.style == "repository" or is_conditional(call.node, loop.body, code.grammar) or not only_reads:
        severity = "low"
    elif query.style == "sql" or _walks_query_result(loop, code) or _awaits_for_each_argument(call, loop, code):
        severity = "high"
    return Hit(
        at,
        title=f"`{call.callee}` runs a query for each element of `{loop.label}`",
        explanation=f"With a thousand elements in `{loop.label}` that is a thousand round trips to the database, "
        "so the response slows down as the data grows.",
        fix=f"Fetch the rows for all of `{loop.label}` in one query, with a join or `IN`, "
        "and look them up in the loop.",
        severity=severity,
    )


_ANY_BULK = "one multi-row statement"
_BULK_WRITES = {"python": "`bulk_create` or `bulk_update`", "ruby": "`insert_all` or `update_all`", "java": "`saveAll`"}

RULE = Rule(
    id="query-in-loop",
    kind="db/n+1",
    severity="high",
    about="""A loop queries the database once for each element, directly or through a helper.

    The number of round trips grows with the data. It is high for a read that is written in SQL, that follows
    another query's rows or that is awaited for each element of an argument. It is low for writes and for calls known
    only by their names. Loops over fixed lists, retries and batches
    are left alone, as are reads in migrations and scripts.""",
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
            """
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
        Example("orders.rb", "def owners(orders)\n  orders.map { |order| User.find(order.owner_id) }\nend"),
    ),
    near_misses=(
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
