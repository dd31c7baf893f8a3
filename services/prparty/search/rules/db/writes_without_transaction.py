from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import is_conditional, runs_after, statement_of
from prparty.search.analysis.database.queries import Query, is_one_off, queries, sql_text
from prparty.search.analysis.names.origins import earlier_values, names_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, offset, span

_TRANSACTION = regex(
    r"(?i:transact(?!ions|ion_?id)|atomic|\bbegin(?:tx)?\b[(\"'`;]|\bcommit\b|rollback|"
    r"with_lock|\b(?:tx|trx|txn|sess|executor|querier)\b)|[a-z]Tx\b"
)
_CAN_REPEAT = regex(
    r"(?i)_or_create|or_create_by|upsert|on.?conflict|on.?duplicate|insert (?:or|ignore)|skipDuplicates"
)
_OPERATION = regex(r"(?i)(?P<insert>insert|create)|(?P<delete>del|destroy|remove)|(?P<update>update)")
_COUNTS = regex(r"""(?i)\b(\w+)["`]? ?= ?["`]?\1["`]? ?[+-] |\b(?:in|de)crement: |\$inc\b|\bF\(["']\w+["']\) ?[+-]""")
_MANY_ROWS = regex(r"(?i)many$|bulk|_all$|all$")
# The rest of the data is sound without these.
_INCIDENTAL = regex(r"(?i)logs?$|audit|activit|event|histor|notif|token|session|cache|stat(?:s|istic)|metric|view|job")
_PLUMBING = frozenset({"err", "ctx", "self", "this", "eq", "and", "inArray", "sql", "Date"})
_OPENS_ONE = ("atomic", "ATOMIC_REQUESTS", "transaction do", "transaction {", "with_lock", "@Transactional")
_LONGEST_SPAN = 10
# These can open the transaction further out, with nothing passed down.
_REMEDIES = {
    "python": "`with transaction.atomic():`",
    "ruby": "a `transaction do` block",
    "java": "a `@Transactional` method",
}


class _Write(NamedTuple):
    query: Query
    operation: str  # "insert", "update" or "delete"; empty for one that may safely be repeated
    text: str  # with any SQL that it names


def check(code: Code) -> Iterator[Hit]:
    if is_one_off(code):
        return
    by_function: dict[int, tuple[Function, list[_Write]]] = {}
    for query in code.shared(queries):
        if _commits_alone(query, code) and (function := code.document.function_around(query.call.node)):
            by_function.setdefault(offset(function.node), (function, []))[1].append(_write(query, code))
    for function, writes in by_function.values():
        for first, second in pairwise(writes):
            if _follows(first.query, second.query, code) and (harm := _harm(first, second, function, code)):
                if not _may_be_in_transaction(function, first.query, code) and not _were_there(first, second, code):
                    yield _hit(first, second, harm, code)
                break


def _were_there(first: _Write, second: _Write, code: Code) -> bool:
    """Both were moved or reworded, and had no transaction before either."""
    files = [file for file in code.file.change.files.values() if first.query.table in file.source.before]
    olds = (file.source.before for file in files if file is code.file or first.query.table in file.removed_text)
    names = [f"{write.query.table}.{write.query.call.name}" for write in (first, second)]
    return code is code.file.after and any(all(map(old.count, names)) and not _TRANSACTION.search(old) for old in olds)


def _commits_alone(query: Query, code: Code) -> bool:
    # Python's database drivers and SQLAlchemy open a transaction by themselves.
    is_implicit = code.language == "python" and "objects" not in query.call.chain
    return query.writes and bool(query.table) and query.style != "repository" and not is_implicit


def _write(query: Query, code: Code) -> _Write:
    call = query.call
    sql = " ".join(sql_text(given, code.document) for given in call.arguments[:3]) if query.style == "sql" else ""
    text = f"{call.node.text()} {sql}"
    verbs = [sql.strip()] if sql else [name.removeprefix("bulk").lstrip("_") for name in call.chain[1:]]
    operation = next((match.lastgroup for verb in verbs if (match := _OPERATION.match(verb))), None)
    if code.language == "java" and call.name.startswith("save"):
        operation = "insert"
    return _Write(query, "" if _CAN_REPEAT.search(text) else operation or "", text)


def _follows(first: Query, second: Query, code: Code) -> bool:
    """Whether they are one piece of work. A transaction shouldn't stay open while other work is awaited."""
    one, other = first.call.node, second.call.node
    attempts = (enclosing(node, ("try_statement",)) for node in (one, other))
    may_fail_alone = any(attempt and not (contains(attempt, one) and contains(attempt, other)) for attempt in attempts)
    between = code.document.lines[span(one)[1] : first_line(other) - 1]
    return runs_after(one, other) and not may_fail_alone and not any("await " in line for line in between)


def _harm(first: _Write, second: _Write, function: Function, code: Code) -> str:
    """What a failure between the two leaves behind, where that is plainly wrong."""
    one, other = first.query.table, second.query.table
    if _INCIDENTAL.search(one) or _INCIDENTAL.search(other):
        return ""
    counters = [write.query.table for write in (first, second) if _COUNTS.search(write.text)]
    if counters and (one != other or len(counters) == 2):
        return f"the total in `{counters[0]}` no longer agrees with the rest of the data"
    block = statement_of(first.query.call.node).parent() or function.node
    if not contains(block, second.query.call.node):  # the first is optional, so the second doesn't depend on it
        return ""
    if one == other:
        is_replaced = (first.operation, second.operation) == ("delete", "insert")
        is_lost = is_replaced and _writes_many(second.query, first.query, code)
        return f"the old rows of `{one}` are gone and the new ones never arrive" if is_lost else ""
    if not (first.operation and second.operation) or is_conditional(second.query.call.node, block, code.grammar):
        return ""
    if first.operation == "insert" and _uses_result(second.query, first.query, code):
        return f"the new row of `{one}` stays, without the write to `{other}` that goes with it"
    if first.operation == second.operation == "delete" and first.query.style != "sql":
        return ""  # a clean-up, which the next run finishes
    is_related = code.language == "java" or not _values(first, code).isdisjoint(_values(second, code))
    return f"`{one}` has changed and `{other}` has not" if is_related else ""


def _values(write: _Write, code: Code) -> set[str]:
    """The variables that it is given. Two writes that share one concern the same thing."""
    call = write.query.call
    return names_in(call.node, code.document) - {*call.chain, *_PLUMBING}


def _writes_many(insert: Query, earlier: Query, code: Code) -> bool:
    call = insert.call
    loop = enclosing(call.node, code.grammar.loops + code.grammar.closures)
    is_repeated = loop is not None and not contains(loop, earlier.call.node)
    return is_repeated or bool(_MANY_ROWS.search(call.name)) or ".map(" in call.node.text()


def _uses_result(second: Query, first: Query, code: Code) -> bool:
    made = statement_of(first.call.node)
    return any(
        f"(&{name})" in first.call.node.text()
        or any(contains(made, value) for value in earlier_values(name, second.call.node, code.document)[:1])
        for name in names_in(second.call.node, code.document) - _PLUMBING
    )


def _may_be_in_transaction(function: Function, write: Query, code: Code) -> bool:
    outermost = function.node
    for ancestor in function.node.ancestors():
        if ancestor.kind() in code.grammar.functions + code.grammar.closures + code.grammar.calls:
            outermost = ancestor
    whole = Function(outermost, code.grammar)
    if any(_TRANSACTION.search(node.text()) for node in (whole.declaration, *whole.decorators)):
        return True
    if code.language not in _REMEDIES:
        handle = write.call.chain[:2]
        is_given = len(handle) == 2 and handle[0] != "ctx" and handle[0] in (each.name for each in function.parameters)
        return is_given and not (write.style == "sql" and handle[0] in ("db", "pool"))
    is_class_wide = code.language == "java" and "\n@Transactional" in code.document.text
    # Rails runs a model's callbacks inside the transaction of the save.
    is_callback = code.language == "ruby" and "/models/" in code.path and f":{function.name}" in code.document.text
    mention = f"{function.name}("
    has_caller_with_one = any(
        text.count(mention) > (path == code.path) for path, text in code.file.change.shared(_with_transactions)
    )
    return is_class_wide or is_callback or has_caller_with_one


def _with_transactions(change: WholeChange) -> list[tuple[str, str]]:
    texts = [(path, file.source.after) for path, file in change.files.items()]
    texts += [(path, file.text) for path, file in change.related.items()]
    return [(path, text) for path, text in texts if any(word in text for word in _OPENS_ONE)]


def _hit(first: _Write, second: _Write, harm: str, code: Code) -> Hit:
    start, end = first_line(first.query.call.node), span(second.query.call.node)[1]
    tables = " and ".join(dict.fromkeys(f"`{write.query.table}`" for write in (first, second)))
    is_plain = first.query.style == "sql" or second.operation == "insert" or _COUNTS.search(first.text + second.text)
    return Hit(
        (start, min(end, start + _LONGEST_SPAN - 1)),
        title=f"The writes to {tables} run with no transaction",
        explanation=f"Each commits by itself. If the second fails, {harm}.",
        fix=f"Run them in {_REMEDIES.get(code.language, 'one transaction')}, so that they succeed or fail together.",
        key=tables,
        severity="medium" if is_plain and code.language not in _REMEDIES else "low",
    )


RULE = Rule(
    id="writes-without-transaction",
    kind="db/transaction",
    severity="medium",
    about="""A function makes two writes that depend on each other, outside any transaction.

    A failure between them leaves the data wrong. That is so when one moves a total, when a set of rows is deleted and
    written again, when the second uses the row that the first made, and when they change two tables for the same
    value. Writes that can be repeated, logs and tokens, functions that may be inside a caller's transaction,
    migrations and scripts are left alone.""",
    check=EachSide(check),
    languages=CODE,
    whole_files=True,
    fires=(
        Example(
            "bank.ts",
            """
            export async function move(from: number, to: number, sum: number) {
              await pool.query("UPDATE accounts SET balance = balance - $1 WHERE id = $2", [sum, from]);
              await pool.query("UPDATE accounts SET balance = balance + $1 WHERE id = $2", [sum, to]);
            }""",
        ),
        Example(
            "teams.py",
            """
            def found(user, name):
                team = Team.objects.create(name=name)
                Member.objects.create(team=team, user=user)""",
        ),
        Example(
            "teams.go",
            """
            package teams
            func (s *Store) SetMembers(id int, users []int) error {
                if _, err := s.db.Exec("DELETE FROM members WHERE team_id = $1", id); err != nil {
                    return err
                }
                for _, user := range users {
                    s.db.Exec("INSERT INTO members (team_id, user_id) VALUES ($1, $2)", id, user)
                }
                return nil
            }""",
        ),
        Example(
            "teams.go",
            """
            package teams
            func Remove(db *sql.DB, id int) error {
                if _, err := db.Exec("DELETE FROM members WHERE team_id = $1", id); err != nil {
                    return err
                }
                _, err := db.Exec("DELETE FROM teams WHERE id = $1", id)
                return err
            }""",
        ),
        Example(
            "orders.ts",
            """
            export async function buy(userId: number, sum: number) {
              const order = await prisma.order.create({ data: { userId } });
              await prisma.payment.create({ data: { orderId: order.id, sum } });
            }""",
        ),
    ),
    near_misses=(
        Example(
            "pages.py",
            """
            def load(urls, afresh):
                if afresh:
                    Page.objects.all().delete()
                for url in urls:
                    Page.objects.create(url=url)""",
        ),
        Example(
            "shelves.py",
            """
            def shelve(user, isbn):
                book, _ = Book.objects.get_or_create(isbn=isbn)
                Copy.objects.create(book=book, owner=user)""",
        ),
        Example(
            "teams.py",
            """
            def found(user, name):
                team = Team.objects.create(name=name)
                Member.objects.create(team=team, user=user)

            @transaction.atomic
            def sign_up(user):
                found(user, user.name)""",
        ),
        Example(
            "codes.ts",
            """
            export async function renew(userId: number, code: string) {
              await db.delete(codes).where(eq(codes.userId, userId));
              await db.insert(codes).values({ userId, code });
            }""",
        ),
        Example(
            "teams.ts",
            """
            export async function found(db: Client, name: string) {
              const team = await db.team.create({ data: { name } });
              await db.member.create({ data: { teamId: team.id } });
            }""",
        ),
        Example(
            "1700-teams.ts",
            """
            export class Teams1700 implements MigrationInterface {
              async up(queryRunner: QueryRunner) {
                await queryRunner.query("INSERT INTO teams (name) SELECT name FROM groups");
                await queryRunner.query("DELETE FROM groups WHERE name IS NOT NULL");
              }
            }""",
        ),
        Example(
            "teams.ts",
            """
            export const found = (name: string) => prisma.$transaction(async (tx) => {
              const team = await tx.team.create({ data: { name } });
              await tx.member.create({ data: { teamId: team.id } });
            });""",
        ),
        Example(
            "teams.ts",
            """
            export async function save(team: Team) {
              if (team.id) {
                return db.query("UPDATE teams SET name = $1 WHERE id = $2", [team.name, team.id]);
              }
              await db.query("INSERT INTO teams (name) VALUES ($1)", [team.name]);
            }""",
        ),
    ),
)
