from collections.abc import Iterator
from itertools import islice

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration, is_migration
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange
from prparty.v1.change_pb2 import Relation

_LONG_HISTORY = 5  # migrations
_GUARDS = (".squawk.toml", "initializers/strong_migrations.rb", "initializers/online_migrations.rb")
_ACCEPTS_LOCK = regex(r"safety_assured|squawk-ignore")
_KEEPS_STORAGE = regex(r"(?i)\btype\s+(?:text|varchar|character varying)\b")
_LEAVES_TRANSACTION = regex(r"disable_ddl_transaction!|autocommit|AUTOCOMMIT|(?i:\bcommit\b)|atomic = False")
_OPENS_TRANSACTION = regex(r"ActiveRecord::Migration|from alembic import|\(migrations\.Migration\)|(?im:^ *begin;)")


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    if not migration.up:  # most files; working out their database would read them whole
        return
    concurrent = next((step for step in migration.up if step.concurrent), None)
    if concurrent and _is_in_transaction(code, concurrent.line):
        yield Hit(
            concurrent.line,
            title="A concurrent index is built inside a transaction",
            explanation="PostgreSQL refuses `CONCURRENTLY` in a transaction, so the migration fails.",
            fix="Run this migration outside a transaction.",
            severity="high",
        )
    if not _ACCEPTS_LOCK.search(code.document.text) or "concurrently" in code.file.removed_text.lower():
        yield from islice(_locks(code, migration), 1)  # the advice for one holds for the whole file


def _locks(code: Code, migration: Migration) -> Iterator[Hit]:
    was_concurrent = "concurrently" in code.file.removed_text.lower()
    # Django's own index operation leaves the choice to the backend.
    is_portable = not was_concurrent and "migrations.AddIndex" in code.document.text
    matters = was_concurrent or (migration.database == "postgres" and not code.file.change.shared(_accepts_locks))
    for step in migration.on_existing_tables if matters else ():
        if step.action == "create_index" and not step.concurrent and "?" not in step.table and not is_portable:
            yield Hit(
                step.line,
                title=f"Building the index blocks writes to `{step.table}`",
                explanation="PostgreSQL holds every insert, "
                f"update and delete on `{step.table}` until the index is built.",
                fix="If the table can be large, build the index concurrently, outside a transaction.",
            )
        elif step.action == "change_type" and not _KEEPS_STORAGE.search(code.document.lines[step.line - 1]):
            yield Hit(
                step.line,
                title=f"Changing the type of `{step.name}` locks `{step.table}`",
                explanation="PostgreSQL rewrites the table for most changes of type, "
                "and blocks reads and writes meanwhile.",
                fix="If the table can be large, add a new column, fill it in batches and then switch to it.",
            )


def _accepts_locks(change: WholeChange) -> bool:
    """A project that has come a long way without ever avoiding a lock takes them as part of an upgrade."""
    has_precedent = any(Relation.RELATION_PRECEDENT in file.relations for file in change.related.values())
    is_careful = has_precedent or any(path.endswith(_GUARDS) for path in change.paths)
    return not is_careful and sum(map(is_migration, change.paths)) > _LONG_HISTORY


def _is_in_transaction(code: Code, line: int) -> bool:
    earlier = "\n".join(code.document.lines[:line]) if code.language == "sql" else code.document.text
    return bool(_OPENS_TRANSACTION.search(earlier)) and not _LEAVES_TRANSACTION.search(earlier)


_INDEX = "CREATE INDEX books_title ON books (title);"
_CAREFUL = {"migrations/postgres/100.sql": "CREATE INDEX CONCURRENTLY books_year ON books (year);"}
_HISTORY = {f"migrations/postgres/{number}.sql": "SELECT 1;" for number in range(_LONG_HISTORY)}

RULE = Rule(
    id="locking-migration",
    kind="db/migration",
    severity="low",
    about="""A PostgreSQL migration locks an existing table for as long as it takes to read or rewrite it.

    On a large table that is an outage. Building an index concurrently avoids it, but fails inside a transaction,
    which is high. Other or unknown databases, tables that the same change creates, and locks that the migration
    accepts with `safety_assured` or `squawk-ignore` are left alone. So is a project with over five migrations that has
    never avoided a lock and has no tool that checks for them, unless the change takes `CONCURRENTLY` out.""",
    check=EachSide(check),
    languages=LANGUAGES,
    fires=(
        Example("migrations/postgres/108.sql", _INDEX, unchanged=_HISTORY | _CAREFUL),
        Example("migrations/008.sql", _INDEX, before=_INDEX.replace("INDEX", "INDEX CONCURRENTLY")),
        Example("migrations/postgres/008.sql", _INDEX),
        Example("migrations/008.sql", "ALTER TABLE books ALTER COLUMN details TYPE jsonb;"),
        Example(
            "db/migrate/008_index.rb",
            """
            class IndexTitles < ActiveRecord::Migration[7.1]
              def change
                add_index :books, :title, algorithm: :concurrently
              end
            end""",
        ),
    ),
    near_misses=(
        Example("migrations/postgres/108.sql", _INDEX, unchanged=_HISTORY),
        Example("migrations/008.sql", _INDEX),
        Example("migrations/postgres/008.sql", f"-- squawk-ignore require-concurrent-index-creation\n{_INDEX}"),
        Example("migrations/mysql/008.sql", _INDEX),
        Example("migrations/postgres/008.sql", f"CREATE TABLE books (title text);\n{_INDEX}"),
        Example("migrations/postgres/008.sql", _INDEX.replace("INDEX", "INDEX CONCURRENTLY")),
    ),
)
