from collections.abc import Iterator

from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.database.queries import queries_among
from prparty.search.analysis.names.origins import names_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, offset, text_of

_BEGINS = ("Begin", "BeginTx", "Beginx")
_HANDLES = ("tx", "trx", "txn", "transaction", "t", "manager", "entityManager")


def check(code: Code) -> Iterator[Hit]:
    if code.language == "go":
        begun: dict[int, tuple[Call, str, Function]] = {}  # the first in each function
        for _, targets, values in code.assignments:
            call = as_call(values[0], code.grammar) if len(targets) == 2 and values else None
            if call and call.name in _BEGINS and (function := code.document.function_around(call.node)):
                begun.setdefault(offset(function.node), (call, targets[0].text(), function))
        for begin, handle, function in begun.values():
            yield from _by_hand(begin, handle, function, code)
    for call in code.calls_to("$transaction", "transaction", "Transaction"):
        callback = next((node for node in call.arguments if node.kind() in code.grammar.closures), None)
        given = Function(callback, code.grammar).parameters if callback else []
        if callback and given and given[0].name in _HANDLES and "sequelize" not in call.callee.lower():
            yield from _outside(code.document.calls(within=callback), call, given[0].name, code)
    if code.language in JAVASCRIPT:
        for call in code.calls_to("query"):
            opening = text_of(next(iter(call.arguments), None)).strip("'\"`;").upper()
            if opening in ("BEGIN", "START TRANSACTION") and text_of(call.receiver).lower().endswith("pool"):
                yield Hit(
                    call.node,
                    title="The transaction is opened on the pool",
                    explanation="Each query may get a different connection, "
                    "so the statements that follow are not part of it.",
                    fix="Take one client from the pool and run the whole transaction on it.",
                )


def _by_hand(begin: Call, handle: str, function: Function, code: Code) -> Iterator[Hit]:
    calls = [call for call in code.document.calls(within=function.node) if offset(call.node) > offset(begin.node)]
    text = function.node.text().lower()
    endings = {call.name: call for call in calls if call.chain[0] == handle}
    # Another function may end a transaction that it is handed.
    is_handed_on = any(handle in map(text_of, call.arguments) for call in calls)
    if commit := endings.get("Commit"):
        yield from _outside([call for call in calls if offset(call.node) < offset(commit.node)], begin, handle, code)
        has_cleanup = "rollback" in text or (is_handed_on and "defer " in text)
        if not has_cleanup and len(code.document.nodes("return_statement", within=function.node)) > 3:
            yield Hit(
                begin.node,
                title=f"`{handle}` is never rolled back",
                explanation="An early return leaves the transaction open, holding its connection and its locks.",
                fix=f"Add `defer {handle}.Rollback()` once it has begun.",
                severity="medium",
            )
    elif any(name.startswith("Exec") for name in endings) and not (
        is_handed_on or "commit" in text or f"return {handle}" in text
    ):
        yield Hit(
            begin.node,
            title=f"`{handle}` is never committed",
            explanation="Its writes are thrown away.",
            fix=f"Call `{handle}.Commit()` and check its error.",
        )


def _outside(calls: list[Call], opener: Call, handle: str, code: Code) -> Iterator[Hit]:
    """Queries that go to the handle that the transaction came from."""
    outer = opener.chain[:-1]
    if outer in ((), ("this",)):  # a helper of the project's own, which may pass the transaction along unseen
        return
    has_written = False
    for query in queries_among(calls, code.document):
        call = query.call
        if call.chain[: len(outer)] != outer or handle in names_in(statement_of(call.node), code.document):
            has_written |= query.writes
        # Until the transaction has written, a read sees the same rows outside it.
        elif (query.writes or has_written) and _runs_there(call, code):
            yield Hit(
                first_line(call.node),
                title=f"The query runs on `{'.'.join(outer[:2])}`, outside the transaction around it",
                explanation="It takes another connection, so it isn't rolled back with the rest, "
                "doesn't see their writes, "
                "and can wait for ever on their locks.",
                fix=f"Run it, and any like it, on `{handle}`.",
                severity="high" if query.writes else "medium",
            )
            return


def _runs_there(call: Call, code: Code) -> bool:
    """Not a query that is only built, nor one that records a failure."""
    is_run = code.language == "go" or text_of(call.node.parent()).startswith(("await ", "return "))
    after_rollback = text_of(statement_of(call.node).prev()).removeprefix("_ = ").startswith("tx.Rollback(")
    return is_run and not after_rollback and enclosing(call.node, code.grammar.catches) is None


RULE = Rule(
    id="transaction-misuse",
    kind="db/transaction",
    severity="high",
    about="""A query bypasses the transaction around it, or a transaction is never ended.

    The code looks atomic and isn't. Sequelize, which can pass the transaction along by itself, is left alone.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"go"},
    triggers=("ransaction", "Begin", "BEGIN"),
    whole_files=True,
    fires=(
        Example(
            "teams.ts",
            """
            export const found = (name: string) => prisma.$transaction(async (tx) => {
              const team = await tx.team.create({ data: { name } });
              await prisma.member.create({ data: { teamId: team.id } });
            });""",
        ),
        Example("teams.go", 'package a\nfunc Wipe() {\n\ttx, _ := db.Begin()\n\ttx.Exec("DELETE FROM teams")\n}'),
        Example("teams.js", "async function start() {\n  await pool.query('BEGIN');\n}"),
    ),
    near_misses=(
        Example("teams.js", "knex.transaction((trx) => knex('teams').transacting(trx).insert({ name }));"),
        Example("teams.js", "transaction(async (tx) => { await db.team.create({ data }); });"),
        Example(
            "teams.go",
            """
            package teams
            func (s *Store) Wipe() error {
                tx, _ := s.db.Begin()
                defer tx.Rollback()
                statement, _, _ := s.db.builder.Delete("teams").ToSql()
                tx.Exec(statement)
                return tx.Commit()
            }""",
        ),
    ),
)
