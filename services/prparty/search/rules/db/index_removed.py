from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import is_migration
from prparty.search.analysis.edits.safeguards import Safeguard, lost_safeguards
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_SAFEGUARDS = (
    Safeguard(
        CODE,
        ("index",),
        regex(r"\bdb_index=True|(?<=[, ] )index(?:=True|: true)|\b(?:models|db|sa)\.Index\(.*\)|@Index\(.*\)"),
        title="A column loses its index: {0} was removed",
        explanation="Queries that filter or sort on it will scan the whole table.",
        fix="Restore {0}, unless another index starts with the same column.",
        substitute=regex(r"(?i)\w*index\b(?:=True|: true|\(.*\))|unique"),
    ),
)


def check(file: FileChange) -> Iterator[Hit]:
    for hit in lost_safeguards(file, _SAFEGUARDS):
        # A migration that comes with it shows that the author means it.
        if not any(other.is_new and is_migration(other.path) for other in file.change.files.values()):
            yield hit


RULE = Rule(
    id="index-removed",
    kind="db/query",
    severity="low",
    about="""A model drops an index, and no migration comes with it.

    Either the next generated migration drops the index unnoticed, or the model and the database disagree.""",
    check=EachFile(check),
    languages=CODE,
    fires=(
        Example(
            "models.py",
            before="class Visit(Model):\n    day = DateField(null=True, db_index=True)",
            after="class Visit(Model):\n    day = DateField(null=True)",
        ),
    ),
    near_misses=(
        Example(
            "models.py",
            before="class Visit(Model):\n    day = DateField(db_index=True)",
            after="class Visit(Model):\n    day = DateField(unique=True)",
        ),
    ),
)
