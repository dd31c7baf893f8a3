from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.loops import Loop, loops
from prparty.search.analysis.control.paths import is_conditional, statements
from prparty.search.analysis.database.queries import is_one_off
from prparty.search.analysis.database.round_trips import (
    Trip,
    does_other_work,
    is_new,
    replaces_bulk,
    round_trips,
    walks_rows,
)
from prparty.search.engine.rule import EachSide, Example, Hit, Rule, SeverityWord
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import offset, span, text_of

_LONGEST_SPAN = 10
_LONGEST_NAME = 40
_MOST_STATEMENTS = 4  # a field or two, the write, and a check of its result
_PAGED = regex(
    r"(?i)\b(?:limit|take:|offset|skip:)|page_?size|per_?page|paginat|latest|\.last\b|for.?update|between"
    r"|order(?:.?by|\()[\s\S]{0,200}first|first[\s\S]{0,200}order.?by"
)
_HAS_NO_BULK_FORM = regex(r"(?i)or_?(?:create|update)|upsert|bulk|many$")
_WHOLE_TABLE = regex(r"(?:^[A-Z][\w.:]*\.all(?:\(\))?|\.find(?:All|Many)\(\))$")
_FEW_ROWS = regex(r"(?:\[:|\.(?:limit|take|first|Limit)\(|\.slice\(0, ?|\b(?:take|limit): )(?:\d|10)\b")
_PROCEDURE = regex(r"(?is)\bselect \w+\((?!.*\bfrom\b)")  # called for what it does
_MODEL_WRITES = ("create", "update", "destroy")


def check(code: Code) -> Iterator[Hit]:
    reported: set[int] = set()  # the advice for one loop holds for its whole function
    for loop in code.shared(loops):
        scope = code.document.function_around(loop.node, named=True)
        place = offset(scope.node if scope else loop.node)
        trips = list(round_trips(loop, code)) if place not in reported else []
        for trip in trips if trips and loop.grows_with_data and not _is_cut_short(loop) else ():
            if (severity := _weigh(trip, trips, loop, code)) and is_new(trip, loop, code):
                reported.add(place)
                yield _hit(trip, loop, severity)
                break


def _is_cut_short(loop: Loop) -> bool:
    return any(_FEW_ROWS.search(each.text()[-40:]) for each in loop.origins[:2])


def _weigh(trip: Trip, trips: list[Trip], loop: Loop, code: Code) -> SeverityWord | None:
    """None without evidence that the round trips matter and that one query could replace them."""
    if not trip.query.writes:
        return None if _PROCEDURE.search(trip.query.call.node.text()) else _weigh_read(trip, trips, loop, code)
    length = len(statements(loop.body))
    is_avoidable = length <= _MOST_STATEMENTS and _is_the_whole_job(loop, code) and _only_writes(trip, loop, code)
    was_bulk = length < _MOST_STATEMENTS and replaces_bulk(trip, loop, code)
    return "low" if len(trips) == 1 and (is_avoidable or was_bulk) else None


def _is_the_whole_job(loop: Loop, code: Code) -> bool:
    """Other loops of writes, one step among many or over one record's rows, are nearly always short."""
    function = code.document.function_around(loop.node, named=True)
    is_argument = _is_given(loop, code) and "." not in loop.label
    is_unbounded = is_argument or any(_WHOLE_TABLE.search(each.text()) for each in loop.origins)
    return is_unbounded and (function is None or len(statements(function.body)) <= _MOST_STATEMENTS)


def _only_writes(trip: Trip, loop: Loop, code: Code) -> bool:
    """Every round makes the write and nothing else, so one statement could do it all."""
    call, query = trip
    is_certain = query.style != "repository" or (query.table[:1].isupper() and call.name in _MODEL_WRITES)
    is_plain = not is_conditional(call.node, loop.body, code.grammar) and not _HAS_NO_BULK_FORM.search(query.call.name)
    return is_certain and is_plain and not is_one_off(code) and not does_other_work(loop, [trip], code)


def _weigh_read(trip: Trip, trips: list[Trip], loop: Loop, code: Code) -> SeverityWord | None:
    call, query = trip
    is_direct = query.call.node == call.node
    is_always = not is_conditional(call.node, loop.body, code.grammar)
    is_plain = is_always and query.style != "repository"
    is_avoidable = is_always and not is_one_off(code) and not _PAGED.search(query.call.node.text())
    follows_rows = walks_rows(loop, code)
    if any(each.query.writes for each in trips) or does_other_work(loop, trips, code):
        return "medium" if is_avoidable and is_plain and is_direct and follows_rows else None
    is_given = _is_given(loop, code)
    is_sql = is_direct and query.style == "sql"
    has_keys = is_direct and loop.label.endswith(("_ids", "Ids", "IDs"))
    grows = follows_rows or (is_plain and (is_given or is_sql or has_keys))
    if not (is_avoidable and grows) and not replaces_bulk(trip, loop, code):
        return None
    if not is_plain:
        return "low"
    signs = (is_given, query.style == "sql", text_of(call.node.parent()).startswith("await "))
    return "high" if follows_rows or sum(signs) > 1 else "medium"


def _is_given(loop: Loop, code: Code) -> bool:
    """The caller decides how many elements there are."""
    function = code.document.function_around(loop.node)
    parameters = {each.name for each in function.parameters} - {"self", "cls"} if function else set()
    return loop.label.partition(".")[0] in parameters


def _hit(trip: Trip, loop: Loop, severity: SeverityWord) -> Hit:
    call, query = trip
    first, last = span(call.node)
    at = call.node if last - first < _LONGEST_SPAN else (first, first + _LONGEST_SPAN - 1)
    is_short = call.node.text().startswith(call.callee) and len(call.callee) <= _LONGEST_NAME
    subject = f"`{call.callee}`" if is_short else "The loop"
    # A long query is cut to its first names, and a session alone says nothing.
    label = "".join(loop.source.text().partition(")")[:2]) if loop.label.endswith("session") else loop.label
    if query.writes:
        bulk = _BULK_WRITES.get(loop.document.language, "one multi-row statement")
        return Hit(
            at,
            title=f"{subject} writes one row at a time",
            explanation=f"It makes a round trip to the database for each element of `{label}`, "
            "so the time that it holds its connection and locks grows with the data.",
            fix=f"Collect the rows in the loop and write them in bulk ({bulk}).",
            severity=severity,
        )
    return Hit(
        at,
        title=f"{subject} runs a query for each element of `{label}`",
        explanation=f"Each element of `{label}` costs a round trip to the database, "
        "so the time taken grows with their number.",
        fix=f"Fetch the rows for all of `{label}` in one query, with a join or `IN`, and look them up in the loop.",
        severity=severity,
    )


_BULK_WRITES = {"python": "`bulk_create` or `bulk_update`", "ruby": "`insert_all` or `update_all`", "java": "`saveAll`"}

RULE = Rule(
    id="query-in-loop",
    kind="db/n+1",
    severity="high",
    about="""A loop queries the database once for each element, directly or through a helper.

    The number of round trips grows with the data. A read counts when the loop walks another query's rows, or only
    gathers data for what it was given. It is high when the loop only gathers, and follows another query's rows or
    shows two of these: written SQL, an awaited call, a walk over an argument. A write is low, and counts when the loop
    walks an argument or a whole table, does nothing else, and is most of its function. Any query counts when the loop
    takes the place of a bulk statement. Fixed lists, ten rows or fewer, batches, a page or a range of rows for each
    element, stored procedures, scripts and migrations are left alone.""",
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
            "shop/totals.py",
            """
            def fill():
                for order in Order.objects.all():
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
        Example("lines.py", "def add(items):\n    for item in items:\n        Line.objects.create(sku=item.sku)"),
        Example("orders.py", "def pay(orders):\n    for one in orders:\n        one.paid = True\n        one.save()"),
        Example(
            "lines.ts",
            """
            const put = (item) => db.query("INSERT INTO lines (sku) VALUES ($1)", [item.sku]);
            export async function add(items) {
              for (const item of items) await put(item);
            }""",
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
            export async function list() {
              const shelves = await shelfRepo.findAll();
              for (const shelf of shelves) shelf.books = await bookRepo.findByShelf(shelf.id);
            }""",
        ),
        Example("orders.rb", "def owners(orders)\n  orders.map { |order| User.find(order.owner_id) }\nend"),
    ),
    near_misses=(
        Example(
            "a.py",
            "def add(skus):\n    for sku in skus:\n        Line.objects.create(sku=sku)",
            "async def add(skus):\n    for sku in skus:\n        await Line.objects.acreate(sku=sku)",
        ),
        Example(
            "a.py",
            "shops = Shop.objects.all()[:5]\nsold = [Sale.objects.get(shop=s) for s in shops]",
        ),
        Example("a.py", "def tell(post):\n    for fan in post.fans.all():\n        Note.objects.create(to=fan)"),
        Example("a.ts", "const all = (ids) => ids.map((id) => db.query('SELECT reindex_book($1)', [id]));"),
        Example(
            "a.ts", "const all = (days) => days.map((d) => db.query('SELECT * FROM a WHERE t BETWEEN $1 AND $2', d));"
        ),
        Example("users.py", "def leave(user):\n    for pin in Pin.objects.filter(user=user):\n        pin.delete()"),
        Example(
            "shop/migrations/0002_totals.py",
            """
            def fill(apps, schema_editor):
                for order in apps.get_model("shop", "Order").objects.all():
                    order.total = order.net + order.tax
                    order.save()""",
        ),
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
        Example("forms.py", "def keep(forms):\n    for form in forms:\n        form.save()"),
        Example("scripts/load.py", "def add(items):\n    for item in items:\n        Line.objects.create(sku=item)"),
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
