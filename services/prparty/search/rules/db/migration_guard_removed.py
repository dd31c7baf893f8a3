from collections.abc import Iterable

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, is_migration
from prparty.search.analysis.edits.safeguards import Safeguard, lost_safeguards
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange

_SAFEGUARDS = (
    Safeguard(
        LANGUAGES,
        ("exists", "conflict", "ignore"),
        regex(
            r"(?i)\bif (?:not )?exists\b|\bif_(?:not_)?exists(?:=|: )true|\bon conflict\b.*\bnothing|\binsert ignore\b"
        ),
        title="The migration lost its {0}",
        explanation="It now fails on a database where this step was already done, "
        "such as after a run that stopped half way.",
        fix="Restore {0}.",
    ),
    Safeguard(
        LANGUAGES,
        ("on delete", "ondelete", "on_delete"),
        regex(r"""(?i)\bon[ _]?delete[ :=("']+(?:cascade|set null|nullify)"""),
        title="A foreign key lost its {0}",
        explanation="Deleting a parent row now fails while any row refers to it.",
        fix="Restore {0}, or delete the dependent rows first.",
    ),
    Safeguard(
        LANGUAGES,
        ("where ",),
        regex(r"(?i)\bwhere [^;`\n]{1,60}"),
        title="The migration's statement lost its {0}",
        explanation="It now reaches every row of the table.",
        fix="Restore the condition.",
        kind="db/data_loss",
        substitute=regex(r"(?i)\bwhere\b[^;`\n]{0,60}"),
    ),
    Safeguard(
        {"python"},
        ("reverse_", "noop"),
        regex(r"\breverse_(?:code|sql)=[\w.]*|(?:migrations\.)?Run(?:Python|SQL)\.noop"),
        title="The migration can no longer be reversed: {0} was removed",
        explanation="Django refuses to roll back past an operation that has no reverse.",
        fix="Restore {0}.",
    ),
)


def check(file: FileChange) -> Iterable[Hit]:
    return lost_safeguards(file, _SAFEGUARDS) if is_migration(file.path) else ()


RULE = Rule(
    id="migration-guard-removed",
    kind="db/migration",
    severity="low",
    about="""A migration's statement stays but loses its `IF EXISTS`, `WHERE` or `ON DELETE`, or its reverse.

    Such clauses are usually there because some database needed them.""",
    check=EachFile(check),
    languages=LANGUAGES,
    fires=(Example("migrations/010.sql", before="DROP INDEX IF EXISTS old_titles;", after="DROP INDEX old_titles;"),),
    near_misses=(
        Example("migrations/010.sql", before="DROP INDEX IF EXISTS old_titles;\nSELECT 1;", after="SELECT 1;"),
    ),
)
