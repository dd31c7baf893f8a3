from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration
from prparty.search.analysis.database.sql import Step
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_UNDOES = {"drop_table": "create_table", "drop_column": "add_column", "drop_index": "create_index"}
_MAKES = ("create_table", "add_column")
_DOWN_FILE = regex(r"(?<=[./_-])down(?=\.sql$)")


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    down = migration.down
    up = migration.up or _up_file(code)
    yield from _repeated(migration)
    if code is code.file.after and up and not down and code.file.before.shared(Migration).down:
        yield from (_left_behind(step, code.file.source.hunks[-1].new_start) for step in up if step.action in _MAKES)
    if not up or not down or any("?" in step.table + step.name or step.action == "rename" for step in up + down):
        return
    undone = {(_UNDOES.get(step.action), _subject(step)) for step in down}
    dropped = {step.table.lower() for step in down + up if step.action == "drop_table"}
    words = _words_of_down_step(code, down)
    left = [
        step
        for step in up
        if step.action in _UNDOES.values() and (step.action, _subject(step)) not in undone
        if step.table.lower() not in dropped
    ]
    done = {(step.action, _subject(step)) for step in up}
    for step in down:
        meant = [other for other in left if other.action == _UNDOES.get(step.action) and _label(other)]
        if meant and (meant[0].action, _subject(step)) not in done:
            left.remove(meant[0])
            yield _wrong_name(step, meant[0])
    for step in left:
        if step.action in _MAKES and (step.name or step.table).lower() not in words:
            yield _left_behind(step, down[0].line)


def _repeated(migration: Migration) -> Iterator[Hit]:
    """A down step that is a copy of the up step."""
    up, down = ([(step.action, step.label) for step in steps] for steps in (migration.up, migration.down))
    if up and up == down and {action for action, _ in up} <= {*_MAKES, "drop_table", "drop_column"}:
        yield Hit(
            migration.down[0].line,
            title=f"The down step repeats the change to `{up[0][1]}` instead of undoing it",
            explanation="A rollback fails, or leaves the schema as the up step made it.",
            fix="Write the reverse of the up step.",
        )


def _up_file(code: Code) -> list[Step]:
    path = _DOWN_FILE.sub("up", code.path)
    document = code.file.change.document(path) if path != code.path else None
    return Migration(code, document).up if document else []


def _words_of_down_step(code: Code, down: list[Step]) -> set[str]:
    """It may undo a step in a way that isn't recognised, such as by a list of names."""
    lines = code.document.lines[down[0].line - 1 : down[-1].line + 5]
    return identifiers_in(" ".join(lines).lower())


def _subject(step: Step) -> str:
    return _label(step).lower()


def _label(step: Step) -> str:
    return step.name if step.action.endswith("index") else step.label


def _wrong_name(step: Step, meant: Step) -> Hit:
    return Hit(
        step.line,
        title=f"The down step drops `{_label(step)}`, but the up step creates `{_label(meant)}`",
        explanation=f"A rollback leaves `{_label(meant)}` in place, and either fails or destroys `{_label(step)}`.",
        fix=f"Drop `{_label(meant)}` instead.",
        key=_label(step),
    )


def _left_behind(step: Step, line: int) -> Hit:
    return Hit(
        line,
        title=f"The down step leaves `{_label(step)}` behind",
        explanation="After a rollback it still exists, so the schema differs from the one that the migration found.",
        fix=f"Drop `{_label(step)}` in the down step.",
        key=_label(step),
        severity="low",
    )


RULE = Rule(
    id="down-step-mismatch",
    kind="db/migration",
    severity="medium",
    about="""A migration's down step drops something other than what its up step creates, or only part of it.

    Down steps are seldom run before the day that they are needed. One that is empty is taken to be so on purpose.""",
    check=EachSide(check),
    languages=LANGUAGES,
    whole_files=True,
    fires=(
        Example(
            "db/migrate/5.rb", "def up\n  add_column :a, :b, :text\nend\ndef down\n  add_column :a, :b, :text\nend"
        ),
        Example(
            "migrations/005_tags.js",
            """
            exports.up = (knex) => knex.schema.createTable("book_tags", (t) => t.increments());
            exports.down = (knex) => knex.schema.dropTable("tags");""",
        ),
        Example(
            "migrations/005_tags.sql",
            """
            -- +goose Up
            ALTER TABLE books ADD COLUMN pages int, ADD COLUMN isbn text;
            -- +goose Down
            ALTER TABLE books DROP COLUMN pages;""",
        ),
    ),
    near_misses=(
        Example(
            "alembic/versions/a1_pages.py",
            """
            def upgrade():
                op.create_table("tags", sa.Column("id", sa.Integer))
                op.add_column("books", sa.Column("pages", sa.Integer))

            def downgrade():
                op.drop_column("books", "pages")
                op.drop_table("tags")""",
        ),
    ),
)
