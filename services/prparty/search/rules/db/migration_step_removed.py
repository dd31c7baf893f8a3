from collections.abc import Iterator

from prparty.search.analysis.database.migrations import LANGUAGES, Migration, is_migration
from prparty.search.analysis.database.sql import Step
from prparty.search.analysis.edits.counterparts import counterpart
from prparty.search.analysis.edits.hunks import added_code
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange

_MAKES = {"create_table": "creates the table", "add_column": "adds the column", "create_index": "creates the index"}


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted or not is_migration(file.path):
        return
    was, now = file.before.shared(Migration).up, file.after.shared(Migration).up
    if not now or any("?" in step.table for step in now):  # emptied, or written with names that can't be known
        return
    kept = set(map(_identity, now))
    lost = [step for step in was if step.action in _MAKES and _identity(step) not in kept]
    for step in lost[:3]:
        if not _is_made_elsewhere(step, file) and not _is_given_up(step, file):
            label = f"on `{step.table}`" if step.action == "create_index" else f"`{step.label}`"
            yield Hit(
                counterpart(file, step.line),
                title=f"The migration no longer {_MAKES[step.action]} {label}",
                explanation="Databases that already ran it have it and new ones won't, so their schemas differ "
                "and code that counts on it fails or slows down there.",
                fix="Restore the step, and make any change to the schema in a new migration.",
            )


def _identity(step: Step) -> tuple[str, ...]:
    """An index may be renamed."""
    return step.action, step.table.lower(), "" if step.action == "create_index" else step.name.lower()


def _is_made_elsewhere(step: Step, file: FileChange) -> bool:
    others = (other for other in file.change.files.values() if other is not file and is_migration(other.path))
    is_inline = step.action == "create_index" and any(
        "index" in line.lower() for line in file.change.shared(added_code)
    )
    is_folded = step.action == "add_column" and any(
        other.action == "create_table" and other.table == step.table for other in file.after.shared(Migration).up
    )
    return is_inline or is_folded or any(step.table in other.added_text for other in others)


def _is_given_up(step: Step, file: FileChange) -> bool:
    """When the application stops naming it too, the migration is a draft that is being reworked with its feature."""
    name = _bare(step.name if step.action == "add_column" else "index" if step.action == "create_index" else step.table)
    others = (other for other in file.change.files.values() if other is not file)
    return any(name in _bare(other.removed_text) for other in others)


def _bare(text: str) -> str:
    return text.lower().replace("_", "")


_PATH = "migrations/004_owner.sql"
_COLUMN = "ALTER TABLE notes ADD COLUMN owner_id int;\n"
_INDEX = "CREATE INDEX notes_owner ON notes (owner_id);\n"

RULE = Rule(
    id="migration-step-removed",
    kind="db/migration",
    severity="low",
    about="""A migration that the base already has no longer makes one of its tables, columns or indexes.

    A migration runs once, so the edit reaches only new databases. It is left alone when the step moves to another
    migration, or the change takes the same name out of the application.""",
    check=EachFile(check),
    languages=LANGUAGES,
    whole_files=True,
    fires=(
        Example(_PATH, _COLUMN, before=_COLUMN + _INDEX),
        Example(_PATH, _COLUMN.replace("notes", "users"), before=_COLUMN),
    ),
    near_misses=(Example(_PATH, _COLUMN + _INDEX.replace("notes_owner", "by_owner"), before=_COLUMN + _INDEX),),
)
