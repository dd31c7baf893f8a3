from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.control.loops import loops
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import first_line, span


def check(code: Code) -> Iterator[Hit]:
    for loop in code.shared(loops):
        cursor = loop.source.text()
        if code.language == "python" and cursor.isidentifier():
            reuse = next((call for call in code.document.calls(loop.body) if call.callee == f"{cursor}.execute"), None)
            if reuse:
                yield Hit(
                    first_line(reuse.node),
                    title=f"`{cursor}` is reused while the loop reads it",
                    explanation="The new statement replaces its rows, so the loop ends after the first.",
                    fix="Use a second cursor, or fetch all the rows first.",
                    severity="high",
                )
        elif code.language == "go" and f"{cursor}.Next()" in loop.node.text().partition("{")[0]:
            yield from _in_go(loop.node, loop.body, cursor, code)


def _in_go(loop: SgNode, body: SgNode, rows: str, code: Code) -> Iterator[Hit]:
    function = code.document.function_around(loop)
    text = function.node.text() if function else ""
    for call in code.document.calls(body) if f"{rows}, err := tx.Query" in text else ():
        if call.chain[0] == "tx" and call.name.startswith(("Exec", "Query")) and not _may_be_sqlite(code):
            yield Hit(
                first_line(call.node),
                title=f"`{call.callee}` runs while `{rows}` is still open",
                explanation="A transaction has one connection, and the PostgreSQL and MySQL drivers refuse a statement "
                "while it is delivering rows.",
                fix=f"Read `{rows}` into a slice and close it first.",
            )
            break
    # Where the file checks it elsewhere, leaving it out is a slip and not a habit.
    is_custom = f"{rows}.Err()" in code.file.source.before
    if is_custom and f"{rows}.Scan(" in body.text() and f"{rows}.Err()" not in text:
        yield Hit(
            span(loop)[1],
            title=f"`{rows}.Err()` is not checked after the loop",
            explanation="An error part of the way through ends the loop too, so a short result passes for a whole one.",
            fix=f"Return `{rows}.Err()` if it is not nil.",
            severity="low",
        )


def _may_be_sqlite(code: Code) -> bool:
    manifests = (file.text for path, file in code.file.change.related.items() if path.endswith("go.mod"))
    return any("sqlite" in text for text in (code.path, code.document.text, *manifests))


RULE = Rule(
    id="cursor-misuse",
    kind="db/query",
    severity="medium",
    about="""A cursor is used for another statement while a loop reads it, or its error is never checked.

    The missing `Err()` is reported only in a file that checks it elsewhere, or did.""",
    check=EachSide(check),
    languages={"python", "go"},
    triggers=(".execute(", ".Next()"),
    whole_files=True,
    fires=(
        Example("fix.py", "def fix(cursor):\n    for row in cursor:\n        cursor.execute(FIX, row)"),
        Example(
            "fix.go",
            """
            package a
            func Fix(tx *sql.Tx) {
                rows, err := tx.Query(all)
                for rows.Next() {
                    tx.Exec(fix)
                }
            }""",
        ),
    ),
    near_misses=(
        Example("fix.py", "def fix(cursor):\n    for row in cursor.fetchall():\n        cursor.execute(FIX, row)"),
    ),
)
