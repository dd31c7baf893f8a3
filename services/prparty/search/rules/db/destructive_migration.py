from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration, is_migration
from prparty.search.analysis.database.sql import Step
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange

# A squashed migration repeats old steps, and a generated column fills itself.
_KEEPS_DATA = regex(r"SeparateDatabaseAndState|\breplaces = |GeneratedField|(?i:generated always)|Computed\(")
_PRESERVES = regex(r"(?i)rename|\bwhere\b|\bupdate\b|\binsert\b|RunPython")
_DISPOSABLE = regex(r"(?i)cache|(?:^|_)(?:te?mp|old|backup|bak)(?:_|$)")
_WORD_BREAK = regex(r"(?<=[a-z])(?=[A-Z])")
_ANOTHER_KIND = frozenset({"id", "ids", "at", "is", "has", "enabled", "hash", "hashed", "encrypted", "count", "type"})


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    if not migration.up or _KEEPS_DATA.search(code.document.text):
        return
    first_copy = min((step.line for step in migration.up if step.action == "copy"), default=len(code.document.text))
    added = {step.table: step for step in migration.up if step.action == "add_column"}
    drops = []
    for step in migration.on_existing_tables:
        if step.line > first_copy or "?" in step.table + step.name:
            continue
        if step.action == "drop_column" and step.table in added and _is_renamed(step.name, added[step.table].name):
            if not _is_copied_elsewhere(step, code):
                yield _replaced(step, added.pop(step.table))
        elif step.action == "empty_table" and (_used_to_keep(step, code) or not _DISPOSABLE.search(step.table)):
            yield _emptied(step)
        elif step.action in ("drop_column", "drop_table") and (_used_to_keep(step, code) or not _is_meant(step, code)):
            drops.append(step)
    if drops:
        yield _dropped(drops)


def _is_renamed(old: str, new: str) -> bool:
    """Nobody drops and adds the same name by accident, and `x_id` or `x_at` holds other values than `x`."""
    was, now = (set(_WORD_BREAK.sub("_", name).lower().split("_")) for name in (old, new))
    return old != new and (was <= now or now <= was) and (was ^ now).isdisjoint(_ANOTHER_KIND)


def _is_copied_elsewhere(step: Step, code: Code) -> bool:
    others = (file for file in code.file.change.files.values() if file is not code.file and is_migration(file.path))
    return any(step.name in file.added_text for file in others)


def _used_to_keep(step: Step, code: Code) -> bool:
    """Whether the migration renamed, copied or chose among that data until the change."""
    name = (step.name or step.table).lower()
    lost = (line.lower() for _, line in code.file.removed if _PRESERVES.search(line))
    kept = (line.lower() for _, line in code.file.added if _PRESERVES.search(line))
    was_kept, is_kept = (any(name in identifiers_in(line) for line in lines) for lines in (lost, kept))
    return code is code.file.after and was_kept and not is_kept


def _is_meant(step: Step, code: Code) -> bool:
    """The data is disposable, or is built again or copied, or the change takes its name out of the code too."""
    name = (step.name or step.table).replace("_", "").lower()
    spellings = (name, name.removesuffix("s"), name.removesuffix("id"))
    return (
        _DISPOSABLE.search(step.name or step.table) is not None
        or (step.table, step.name) in code.shared(_added_columns)
        or code.file.change.shared(_copies_data)
        or not code.file.change.shared(_removed_words).isdisjoint(spellings)
    )


def _added_columns(code: Code) -> set[tuple[str, str]]:
    return {(step.table, step.name) for step in code.shared(Migration).up if step.action == "add_column"}


def _copies_data(change: WholeChange) -> bool:
    """Whether one new migration moves data, so that another can drop its source."""
    files = (file for file in change.files.values() if file.is_new and is_migration(file.path))
    actions = [{step.action for step in file.after.shared(Migration).up} for file in files]
    return any("copy" in each and each.isdisjoint(("drop_column", "drop_table")) for each in actions)


def _removed_words(change: WholeChange) -> set[str]:
    files = (file for file in change.files.values() if not is_migration(file.path))
    return {word for file in files for word in identifiers_in(file.removed_text.lower().replace("_", ""))}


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

    No down step restores the data. A drop is left alone when the data is copied first, when the column is added
    again, or when the change also takes the name out of the code. So are caches, backups and squashed migrations.""",
    check=EachSide(check),
    languages=LANGUAGES,
    fires=(
        Example("shop/migrations/0006.py", "operations = [migrations.RemoveField(model_name='user', name='phone')]"),
        Example("migrations/006.sql", "DROP TABLE invoices;"),
        Example("migrations/006.sql", "TRUNCATE TABLE invoices;"),
        Example("migrations/006.sql", "DELETE FROM invoices;"),
        Example("db/migrate/006_tidy.rb", "def change\n  remove_column :users, :phone\nend"),
        Example("migrations/006.sql", "ALTER TABLE users DROP COLUMN name, ADD COLUMN full_name text;"),
        Example("migrations/006.sql", "DELETE FROM invoices;", before="DELETE FROM invoices WHERE total IS NULL;"),
        Example(
            "db/migrate/006_tidy.rb",
            "def change\n  remove_column :users, :phone\nend",
            before="def change\n  rename_column :users, :phone, :mobile\nend",
        ),
    ),
    near_misses=(
        Example("migrations/6.sql", "ALTER TABLE a DROP total, ADD net_total int GENERATED ALWAYS AS (b + c) STORED;"),
        Example(
            "migrations/6.py",
            before="run('DROP TABLE IF EXISTS %s' % name)\nif old: run('DELETE FROM logs WHERE 1')",
            after="run('DROP TABLE IF EXISTS %s' % name)",
        ),
        Example("migrations/006.sql", "TRUNCATE TABLE page_cache;"),
        Example("migrations/006.sql", "ALTER TABLE books DROP COLUMN words, ADD COLUMN words tsvector;"),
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
