from collections.abc import Iterator
from itertools import islice

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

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
    yield from islice(_locks(code, migration), 1)  # the advice for one holds for the whole file


def _locks(code: Code, migration: Migration) -> Iterator[Hit]:
    text = code.document.text
    for step in migration.on_existing_tables:
        if step.action not in ("create_index", "change_type") or migration.database != "postgres":
            continue
        # Django's own index operations leave the choice to the backend.
        if step.action == "create_index" and not step.concurrent and "migrations.AddIndex" not in text:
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


def _is_in_transaction(code: Code, line: int) -> bool:
    earlier = "\n".join(code.document.lines[:line]) if code.language == "sql" else code.document.text
    return bool(_OPENS_TRANSACTION.search(earlier)) and not _LEAVES_TRANSACTION.search(earlier)


RULE = Rule(
    id="locking-migration",
    kind="db/migration",
    severity="low",
    about="""A PostgreSQL migration locks an existing table for as long as it takes to read or rewrite it.

    On a large table that is an outage. Building an index concurrently avoids it, but fails inside a transaction,
    which is high. Other databases, and tables that the same change creates, are left alone.""",
    check=EachSide(check),
    languages=LANGUAGES,
    fires=(
        Example("migrations/postgres/008.sql", "CREATE INDEX books_title ON books (title);"),
        Example("migrations/008.sql", "ALTER TABLE books ALTER COLUMN details TYPE jsonb USING details::jsonb;"),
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
        Example("migrations/mysql/008.sql", "CREATE INDEX books_title ON books (title);"),
        Example("migrations/postgres/008.sql", "CREATE TABLE tags (name text);\nCREATE INDEX ON tags (name);"),
        Example("migrations/postgres/008.sql", "CREATE INDEX CONCURRENTLY books_title ON books (title);"),
    ),
)
