from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import is_migration
from prparty.search.analysis.edits.safeguards import Safeguard, bare_losses, hit_for
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_INDEX = Safeguard(
    CODE,
    ("index",),
    regex(r"\bdb_index=True|(?<=[, ] )index(?:=True|: true)|\b(?:models|db|sa)\.Index\(.*\)|@Index\(.*\)"),
    title="A column loses its index: {0} was removed",
    explanation="Queries that filter or sort on it will scan the whole table.",
    fix="Restore {0}, unless another index starts with the same column.",
    substitute=regex(r"(?i)\w*index\b(?:=True|: true|\(.*\))|unique"),
)
_COLUMN = regex(r"(?:[cC]olumn|Field|@Prop)\(|\bt\.\w+ |\badd_reference |\btype: [A-Z]")
_OPTIONS = 6  # lines


def check(file: FileChange) -> Iterator[Hit]:
    for loss in bare_losses(file, _INDEX):
        # Data frames, routers and crawlers have an `index` option too.
        above = file.before.document.lines[max(loss.number - _OPTIONS, 0) : loss.number]
        is_of_a_column = not loss.what.startswith("index") or _COLUMN.search("\n".join(above))
        # A migration that comes with it shows that the author means it.
        is_migrated = any(other.is_new and is_migration(other.path) for other in file.change.files.values())
        is_migrated |= file.language == "python" and is_migration(file.path)  # it only mirrors the model
        column = loss.old_line.split()[0]
        is_commented_out = loss.old_line.strip() in file.added_text and column not in loss.edit.new
        if is_of_a_column and not is_migrated and not is_commented_out:
            yield hit_for(file, loss.number, loss.what, _INDEX)


RULE = Rule(
    id="index-removed",
    kind="db/query",
    severity="low",
    about="""A model drops an index, and no migration comes with it.

    Either the next generated migration drops the index unnoticed, or the model and the database disagree.""",
    check=EachFile(check),
    languages=CODE,
    fires=(
        Example("models.py", "day = Column(Date, default=now)", before="day = Column(Date, default=now, index=True)"),
        Example(
            "models.py",
            before="class Visit(Model):\n    day = DateField(null=True, db_index=True)",
            after="class Visit(Model):\n    day = DateField(null=True)",
        ),
    ),
    near_misses=(
        Example("models.py", "# day = DateField(db_index=True)", before="day = DateField(db_index=True)"),
        Example("a.py", "frame.to_csv(path, sep=';')", before="frame.to_csv(path, sep=';', index=True)"),
        Example(
            "models.py",
            before="class Visit(Model):\n    day = DateField(db_index=True)",
            after="class Visit(Model):\n    day = DateField(unique=True)",
        ),
    ),
)
