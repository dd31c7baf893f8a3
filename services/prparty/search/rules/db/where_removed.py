from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import is_migration
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.edits.removals import is_bare_removal
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_WRITE = regex(r"""(?i)["'`]((?:delete from|update) (\w+))((?: set| where)[^"`;]*+)?(?=;?["'`] ?[,)])""")


def check(file: FileChange) -> Iterator[Hit]:
    for line, old, new in small_edits(file) if not is_migration(file.path) else ():
        limited = {match[1].lower() for match in _WRITE.finditer(old) if " where " in match[0].lower()}
        for match in _WRITE.finditer(new) if limited and "where" not in new.lower() else ():
            is_whole = not any(mark in match[0] for mark in ("{", "%s %s")) and "where" not in file.added_text.lower()
            if (
                match[1].lower() in limited
                and is_whole
                and is_bare_removal(file, file.after.line_map.follow(line), spare=0)
            ):
                yield Hit(
                    line + new.count("\n", 0, match.start()),
                    title=f"`{match[1]}` lost its `WHERE`",
                    explanation=f"The statement now reaches every row of `{match[2]}`.",
                    fix="Restore the condition.",
                )


_END = 'def end(db, user):\n    db.execute("DELETE FROM sessions{}", (user,))\n'

RULE = Rule(
    id="where-removed",
    kind="db/data_loss",
    severity="high",
    about="""An `UPDATE` or a `DELETE` loses its `WHERE`.

    Only a statement that is written out whole in one string counts, in a function that is otherwise the same.
    Migrations have `migration-guard-removed`.""",
    check=EachFile(check),
    languages=CODE,
    triggers=("DELETE FROM", "delete from", "UPDATE ", "update "),
    fires=(Example("auth.py", _END.format(""), before=_END.format(" WHERE user_id = ?")),),
    near_misses=(Example("auth.py", _END.format(" WHERE owner = ?"), before=_END.format(" WHERE user_id = ?")),),
)
