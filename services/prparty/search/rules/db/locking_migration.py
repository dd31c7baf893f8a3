from collections.abc import Iterator
from itertools import islice

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange

_GUARDS = (".squawk.toml", "initializers/strong_migrations.rb", "initializers/online_migrations.rb")
_ACCEPTS_LOCK = regex(r"safety_assured|squawk-ignore")
_KEEPS_STORAGE = regex(r"(?i)\btype\s+(?:text|varchar|character varying)\b")
_LEAVES_TRANSACTION = regex(r"disable_ddl_transaction!|autocommit|AUTOCOMMIT|(?i:\bcommit\b)|atomic = False")
_OPENS_TRANSACTION = regex(r"ActiveRecord::Migration|from alembic import|\(migrations\.Migration\)|(?im:^ *begin;)")


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    concurrent = next((step for step in migration.up if step.concurrent), None)
    if concurrent and _is_in_transaction(code, concurrent.line):
        yield Hit(
            concurrent.line,
            title="A concurrent index is built inside a transaction",
            explanation="PostgreSQL refuses `CONCURRENTLY` in a transaction, so the migration fails.",
            fix="Run this migration outside a transaction.",
            severity="high",
        )
    if _cares(code):
        yield from islice(_locks(code, migration), 1)  # the advice for one holds for the whole file


def _cares(code: Code) -> bool:
    """Most projects accept a lock during an upgrade, so there must be a sign that this one doesn't."""
    if "concurrently" in code.file.removed_text.lower():
        return True
    return not _ACCEPTS_LOCK.search(code.document.text) and code.file.change.shared(_guards_against_locks)


def _guards_against_locks(change: WholeChange) -> bool:
    return any(path.endswith(_GUARDS) for path in change.paths)


def _locks(code: Code, migration: Migration) -> Iterator[Hit]:
    was_concurrent = "concurrently" in code.file.removed_text.lower()
    for step in migration.on_existing_tables if was_concurrent or migration.database == "postgres" else ():
        if step.action == "create_index" and not step.concurrent and "?" not in step.table:
            yield Hit(
                step.line,
                title=f"Building the index blocks writes to `{step.table}`",
                explanation="PostgreSQL holds every insert, "
                f"update and delete on `{step.table}` until the index is built.",
                fix="Build the index concurrently, outside a transaction.",
            )
        elif step.action == "change_type" and not _KEEPS_STORAGE.search(code.document.lines[step.line - 1]):
            yield Hit(
                step.line,
                title=f"Changing the type of `{step.name}` locks `{step.table}`",
                explanation="PostgreSQL rewrites the table for most changes of type, "
                "and blocks reads and writes meanwhile.",
                fix="Add a new column, fill it in batches and then switch to it.",
            )


def _is_in_transaction(code: Code, line: int) -> bool:
    earlier = "\n".join(code.document.lines[:line]) if code.language == "sql" else code.document.text
    return bool(_OPENS_TRANSACTION.search(earlier)) and not _LEAVES_TRANSACTION.search(earlier)


_INDEX = "CREATE INDEX books_title ON books (title);"
_GUARDED = {".squawk.toml": 'pg_version = "16"'}

RULE = Rule(
    id="locking-migration",
    kind="db/migration",
    severity="low",
    about="""A PostgreSQL migration locks an existing table for as long as it takes to read or rewrite it.

    On a large table that is an outage. Building an index concurrently avoids it, but fails inside a transaction,
    which is high. A lock counts only where the change takes `CONCURRENTLY` away, or where the project is set up for
    Squawk, Strong Migrations or Online Migrations. Tables that the same change creates are left alone.""",
    check=EachSide(check),
    languages=LANGUAGES,
    fires=(
        Example("migrations/008.sql", _INDEX, before=_INDEX.replace("INDEX", "INDEX CONCURRENTLY")),
        Example("migrations/postgres/008.sql", _INDEX, unchanged=_GUARDED),
        Example("migrations/008.sql", "ALTER TABLE books ALTER COLUMN details TYPE jsonb;", unchanged=_GUARDED),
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
        Example("migrations/postgres/008.sql", _INDEX),
        Example("migrations/mysql/008.sql", _INDEX, unchanged=_GUARDED),
        Example("migrations/postgres/008.sql", f"CREATE TABLE books (title text);\n{_INDEX}", unchanged=_GUARDED),
        Example("migrations/postgres/008.sql", _INDEX.replace("INDEX", "INDEX CONCURRENTLY"), unchanged=_GUARDED),
    ),
)
