from collections.abc import Iterator

from prparty.search.analysis.database.migrations import LANGUAGES, Migration
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    emptied = {step.table for step in migration.up if step.action == "empty_table"}
    for step in migration.on_existing_tables:
        is_required = step.action == "add_column" and step.required and step.table not in emptied
        if is_required and migration.database not in ("mysql", "other"):
            yield Hit(
                step.line,
                title=f"`{step.table}.{step.name}` is added as NOT NULL with no default",
                explanation=f"The rows already in `{step.table}` have no value for it, "
                "so the migration passes on an empty database and fails on a real one.",
                fix=f"Give `{step.name}` a default, or add it as nullable, fill it and then require it.",
                key=step.name,
            )


RULE = Rule(
    id="required-column",
    kind="db/migration",
    severity="medium",
    about="""A migration adds a NOT NULL column with no default to a table that may have rows.

    PostgreSQL and SQLite refuse it. MySQL, which fills the column itself, and tables that the same change creates
    are left alone.""",
    check=EachSide(check),
    languages=LANGUAGES,
    fires=(
        Example("migrations/007.sql", "ALTER TABLE books ADD COLUMN price numeric(8, 2) NOT NULL;"),
        Example(
            "migrations/007.js",
            "exports.up = (knex) => knex.schema.alterTable('books', (t) => { t.string('isbn').notNullable(); });",
        ),
        Example("alembic/a2.py", "def upgrade():\n    op.add_column('books', Column('isbn', Text, nullable=False))"),
    ),
    near_misses=(
        Example("migrations/007.sql", "ALTER TABLE books ADD COLUMN price numeric(8, 2) NOT NULL DEFAULT 0;"),
        Example("migrations/mysql/007.sql", "ALTER TABLE books ADD COLUMN pages int NOT NULL;"),
    ),
)
