from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration
from prparty.search.analysis.database.sql import Step
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.document import Document
from prparty.syntax.nodes import first_line, text_of

_UNDOES = {"drop_table": "create_table", "drop_column": "add_column", "drop_index": "create_index"}
_MAKES = ("create_table", "add_column")
_DOWN_HEADING = regex(r"(?im)(?:\b(?:def|func|function|async|const|goose|migrate)[ :]|exports\.|^ *)_?down(?:grade)?\b")
_DJANGO_OPERATION = regex(r"\bmigrations\.(?!RunSQL)")
_DOWN_FILE = regex(r"(?<=[./_-])down(?=\.sql$)")


def check(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    down = migration.down
    up_file = None if migration.up else _up_file(code)
    up = Migration(code, up_file).up if up_file else migration.up
    yield from _repeated(migration)
    if code is code.file.after and up and not down and _lost_its_down_step(code, migration):
        yield from (_left_behind(step, code.file.source.hunks[-1].new_start) for step in up if step.action in _MAKES)
    if code is code.file.after and code.language == "ruby" and "def change" in code.document.text:
        yield from _no_longer_reversible(code)
    # Rails reverses `change` by itself.
    if not up or not any(step.action in _UNDOES for step in down) or "def change" in code.document.text:
        return
    if any("?" in step.table + step.name or step.action == "rename" for step in up + down):
        return
    undone = {(_UNDOES.get(step.action), _subject(step)) for step in down}
    dropped = {step.table.lower() for step in down + up if step.action == "drop_table"}
    # Either step may do its work in a way that isn't recognised, so only a name that it never mentions counts.
    heading = _DOWN_HEADING.search(code.document.text)
    start = 0 if up_file else heading.start() if heading else len("\n".join(code.document.lines[: down[0].line - 1]))
    up_words = identifiers_in((up_file.text if up_file else code.document.text[:start]).lower())
    down_words = identifiers_in(code.document.text[start:].lower())
    # Django reverses its own operations.
    up = [step for step in up if up_file or not _DJANGO_OPERATION.search(code.document.lines[step.line - 1])]
    left = [
        step
        for step in up
        if step.action in _UNDOES.values() and (step.action, _subject(step)) not in undone
        if step.table.lower() not in dropped and _label(step)
    ]
    for step in down:
        meant = [other for other in left if other.action == _UNDOES.get(step.action) and not _names(down_words, other)]
        if meant and not _names(up_words, step):
            left.remove(meant[0])
            yield _wrong_name(step, meant[0])
    missed = (step for step in left if step.action in _MAKES and not _names(down_words, step))
    if first := next(missed, None):
        yield _left_behind(first, down[0].line)


def _no_longer_reversible(code: Code) -> Iterator[Hit]:
    """Rails can reverse only what `change` describes in full."""
    before = code.file.before
    removals = {tuple(map(text_of, call.arguments[:2])): call for call in before.calls_to("remove_column")}
    for call in code.calls_to("remove_column"):
        old = removals.get(tuple(map(text_of, call.arguments[:2])))
        if old and (len(old.arguments) > len(call.arguments) or old.keywords.keys() > call.keywords.keys()):
            yield Hit(
                call.node,
                title="`remove_column` no longer describes the column in full",
                explanation="A rollback makes the column from this line, so it fails or makes a different column.",
                fix="Restore the column's type and options.",
            )
    had_down = "def down" in before.document.text or "reversible" in before.document.text
    if had_down and "reversible" not in code.document.text and "up_only" not in code.document.text:
        for call in code.calls_to("change_column", "execute")[:1]:
            yield Hit(
                first_line(call.node),
                title=f"`{call.name}` can't be reversed inside `change`",
                explanation="The migration had a down step. Now a rollback raises `IrreversibleMigration`.",
                fix="Write `up` and `down` instead of `change`.",
            )


def _lost_its_down_step(code: Code, migration: Migration) -> bool:
    was = code.file.before.shared(Migration)
    return bool(was.down) and [step.label for step in was.up] == [step.label for step in migration.up]


def _names(words: set[str], step: Step) -> bool:
    """Rails calls the column `owner_id` the reference `owner`."""
    name = (step.name or step.table).lower()
    has_table = step.action.endswith("index") or step.table.lower() in words
    return has_table and not words.isdisjoint((name, f"{name}_id", name.removesuffix("_id")))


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


def _up_file(code: Code) -> Document | None:
    path = _DOWN_FILE.sub("up", code.path)
    return code.file.change.document(path) if path != code.path else None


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

    Down steps are seldom run before the day that they are needed. One that is empty is taken to be so on purpose.
    A Rails `change` counts when an edit takes away what Rails needs to reverse it.""",
    check=EachSide(check),
    languages=LANGUAGES,
    whole_files=True,
    fires=(
        Example(
            "db/migrate/4.rb",
            before="def change\n  remove_column :books, :pages, :integer, default: 0\nend",
            after="def change\n  remove_column :books, :pages\nend",
        ),
        Example(
            "db/migrate/4.rb",
            before="def up\n  change_column :a, :b, :text\nend\ndef down\n  change_column :a, :b, :string\nend",
            after="def change\n  change_column :a, :b, :text\nend",
        ),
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
            "shop/migrations/0001_initial.py",
            """
            operations = [
                migrations.CreateModel(name="Coupon", fields=[]),
                migrations.RunSQL(
                    "CREATE INDEX live_codes ON shop_coupon (code);",
                    reverse_sql="DROP INDEX live_codes;",
                ),
            ]""",
        ),
        Example(
            "migrations/006-tags.ts",
            """
            export async function up(db) {
              await db.schema.createTable("tags").addColumn("id", "uuid").addColumn("name", "text").execute();
              await db.schema.alterTable("books").addColumn("tag", "uuid").execute();
            }
            export async function down(db) {
              await db.schema.alterTable("books").dropColumn("tag").execute();
              await db.schema.dropTable("tags").execute();
            }""",
        ),
        Example(
            "db/migrate/6_pages.rb",
            """
            def change
              add_column :books, :pages, :integer
              reversible { |way| way.down { remove_column :books, :leaves } }
            end""",
        ),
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
