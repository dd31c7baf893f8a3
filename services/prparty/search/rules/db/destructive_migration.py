from collections.abc import Iterator

from prparty.search.analysis.database.migrations import LANGUAGES, Migration, is_migration
from prparty.search.analysis.database.sql import Step
from prparty.search.analysis.text.wording import IDENTIFIER
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    if not migration.up or "SeparateDatabaseAndState" in code.document.text:
        return
    first_copy = min((step.line for step in migration.up if step.action == "copy"), default=len(code.document.text))
    added = {step.table: step for step in migration.up if step.action == "add_column"}
    drops = []
    for step in migration.on_existing_tables:
        if step.line > first_copy or "?" in step.table + step.name:
            continue
        if step.action == "empty_table":
            yield _emptied(step)
        elif step.action == "drop_column" and step.table in added and _look_alike(step.name, added[step.table].name):
            yield _replaced(step, added[step.table])
        elif step.action in ("drop_column", "drop_table") and not _is_retired(step, code):
            drops.append(step)
    if drops:
        yield _dropped(drops)


def _look_alike(old: str, new: str) -> bool:
    old, new = (name.lower().replace("_", "") for name in (old, new))
    return old in new or new in old


def _is_retired(step: Step, code: Code) -> bool:
    """The change takes the name out of the code too, so the loss is meant."""
    name = (step.name or step.table).replace("_", "").lower()
    return not code.file.change.shared(_removed_words).isdisjoint(
        (name, name.removesuffix("s"), name.removesuffix("id"))
    )


def _removed_words(change: WholeChange) -> set[str]:
    files = (file for file in change.files.values() if not is_migration(file.path))
    lines = (line for file in files for _, line in file.removed)
    return {word for line in lines for word in IDENTIFIER.findall(line.lower().replace("_", ""))}


def _emptied(step: Step) -> Hit:
    return Hit(
        step.line,
        title=f"The migration deletes every row of `{step.table}`",
        explanation="No rollback brings the rows back.",
        fix="Limit it with `WHERE`, or keep a copy of the table first.",
        key=step.table,
    )


def _replaced(old: Step, new: Step) -> Hit:
    return Hit(
        old.line,
        title=f"`{old.table}.{old.name}` is dropped and `{new.name}` added, with no copy between them",
        explanation=f"The values in `{old.name}` are lost for good, and `{new.name}` starts empty.",
        fix="Rename or alter the column, or copy its values before dropping it.",
        key=old.name,
    )


def _dropped(steps: list[Step]) -> Hit:
    first = steps[0].label
    more = f" and {len(steps) - 1} more" if len(steps) > 1 else ""
    return Hit(
        steps[0].line,
        title=f"The migration drops `{first}`{more}",
        explanation="No rollback brings the data back, and any running version that still uses it starts to fail.",
        fix="Check that no deployed code uses it, and that its data is kept or unwanted.",
        key=first,
    )


RULE = Rule(
    id="destructive-migration",
    kind="db/data_loss",
    severity="medium",
    about="""A migration empties a table, drops data, or renames a column by dropping it and adding another.

    No down step restores the data. A drop is left alone when the data is copied first, or when the change also takes
    the name out of the code.""",
    check=EachSide(check),
    languages=LANGUAGES,
    fires=(
        Example("migrations/006.sql", "ALTER TABLE users DROP COLUMN name, ADD COLUMN full_name text;"),
        Example("migrations/006.sql", "DELETE FROM invoices;"),
        Example("db/migrate/006_tidy.rb", "def change\n  remove_column :users, :phone\nend"),
        Example("shop/migrations/0006.py", "operations = [migrations.RemoveField(model_name='user', name='phone')]"),
    ),
    near_misses=(
        Example("migrations/006.py", "op.execute('CREATE TEMP TABLE ids (id int)')\nop.execute('DROP TABLE ids')"),
        Example(
            "migrations/006.sql",
            """
            ALTER TABLE users ADD COLUMN full_name text;
            UPDATE users SET full_name = name;
            ALTER TABLE users DROP COLUMN name;""",
        ),
        Example("migrations/006.down.sql", "DROP TABLE tags;"),
        Example("migrations/006.sql", "DELETE FROM invoices WHERE total IS NULL;"),
    ),
)
