from collections.abc import Iterator
from itertools import pairwise

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import runs_after
from prparty.search.analysis.database.queries import Query, is_one_off, queries
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, offset, span

_TRANSACTION = regex(
    r"(?i:transact(?!ions|ion_?id)|atomic|\bbegin(?:tx)?\b[(\"'`;]|\bcommit\b|rollback|"
    r"with_lock|\b(?:tx|trx|txn|sess|executor|querier)\b)|[a-z]Tx\b"
)
_LONGEST_SPAN = 10
_REMEDIES = {
    "python": "`with transaction.atomic():`",
    "ruby": "a `transaction do` block",
    "java": "a `@Transactional` method",
}


def check(code: Code) -> Iterator[Hit]:
    if is_one_off(code):
        return
    by_function: dict[int, tuple[Function, list[Query]]] = {}
    for query in code.shared(queries):
        if _commits_alone(query, code) and (function := code.document.function_around(query.call.node)):
            by_function.setdefault(offset(function.node), (function, []))[1].append(query)
    for function, writes in by_function.values():
        together = _belonging_together(writes)
        if together and not _may_be_in_transaction(function, code):
            yield _hit(together, code)


def _commits_alone(query: Query, code: Code) -> bool:
    # Python's database drivers and SQLAlchemy open a transaction by themselves.
    is_implicit = code.language == "python" and "objects" not in query.call.chain
    return query.writes and query.style != "repository" and not is_implicit


def _belonging_together(writes: list[Query]) -> list[Query]:
    """The first run of writes that follow one another, unless they all repeat one operation on one table."""
    run: list[Query] = []
    for first, second in pairwise(writes):
        attempt = enclosing(first.call.node, ("try_statement",))
        may_fail_alone = attempt is not None and not contains(attempt, second.call.node)
        if runs_after(first.call.node, second.call.node) and not may_fail_alone:
            run += [second] if run else [first, second]
        elif run:
            break
    is_repeat = len({(query.table, query.call.name) for query in run}) == 1 and run[0].style != "sql"
    return [] if is_repeat else run


def _may_be_in_transaction(function: Function, code: Code) -> bool:
    outermost = function.node
    for ancestor in function.node.ancestors():
        if ancestor.kind() in code.grammar.functions + code.grammar.closures + code.grammar.calls:
            outermost = ancestor
    whole = Function(outermost, code.grammar)
    is_class_wide = code.language == "java" and "\n@Transactional" in code.document.text
    # Rails runs a model's callbacks inside the transaction of the save.
    is_callback = code.language == "ruby" and "/models/" in code.path and f":{function.name}" in code.document.text
    texts = [node.text() for node in (whole.declaration, *whole.decorators)]
    return is_class_wide or is_callback or any(map(_TRANSACTION.search, texts))


def _hit(writes: list[Query], code: Code) -> Hit:
    first, last = first_line(writes[0].call.node), span(writes[-1].call.node)[1]
    tables = list(dict.fromkeys(f"`{query.table}`" for query in writes if query.table))
    where = f" to {', '.join(tables[:-1])} and {tables[-1]}" if len(tables) > 1 else ""
    return Hit(
        (first, min(last, first + _LONGEST_SPAN - 1)),
        title=f"{len(writes)} writes{where} run with no transaction",
        explanation="Each commits by itself. If a later one fails, the earlier ones stay, "
        "and the data is left half changed.",
        fix=f"Run them in {_REMEDIES.get(code.language, 'one transaction')}, so that they succeed or fail together.",
        # Django, Rails and Spring can open the transaction further out, where this rule doesn't see.
        severity="low" if code.language in _REMEDIES or (writes[0].style != "sql" and len(writes) < 3) else "medium",
    )


RULE = Rule(
    id="writes-without-transaction",
    kind="db/transaction",
    severity="medium",
    about="""A function makes several writes, one after the other, outside any transaction.

    A failure between them leaves the data half changed. Writes in different branches, functions that mention a
    transaction or take one, migrations and scripts are left alone.""",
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
            func (s *Store) Remove(id int) error {
                if _, err := s.db.Exec("DELETE FROM members WHERE team_id = $1", id); err != nil {
                    return err
                }
                _, err := s.db.Exec("DELETE FROM teams WHERE id = $1", id)
                return err
            }""",
        ),
    ),
    near_misses=(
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
