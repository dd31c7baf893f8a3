import json
import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import LANGUAGES, Migration, Script, is_migration
from prparty.search.analysis.database.sql import EQUALS_NULL, RESERVED_COLUMN, Statement, uneven_insert
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.outside_tools import run_tool
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange

_ANY = ("postgres", "mysql", "sqlite", "")
_TABLE = r"(?i)^(?:update|(?:alter|create|drop)\s+table(?:\s+if(?:\s+not)?\s+exists)?|insert\s+into|delete\s+from)\s+"
# Where it is wrong, what is wrong, why, and the remedy.
_MISTAKES: tuple[tuple[tuple[str, ...], re.Pattern[str], str, str], ...] = (
    (_ANY, regex(r"(?i)^drop\s+from\b"), "`DROP FROM` is not SQL", "Write `DELETE FROM`."),
    (
        _ANY,
        regex(r"(?i)^delete\s+(?:table\b|\*)"),
        "`DELETE` takes only `FROM`",
        "Write `DELETE FROM` or `DROP TABLE`.",
    ),
    (
        _ANY,
        regex(
            r"(?i)^(?!(?:create|alter|drop|insert|update|delete|truncate|lock|unlock|rename|analyze|optimize|repair"
            r"|check|checksum|describe|flush|reindex|attach|detach|show|explain|replace|refresh)\s)[a-z]+\s+table\b"
        ),
        "its first word is no command",
        "Correct the spelling.",
    ),
    (_ANY, RESERVED_COLUMN, "a column is named by a reserved word", "Quote the name, or choose another."),
    (_ANY, regex(r"(?i)^drop\s+column\b"), "`DROP COLUMN` needs its table", "Put `ALTER TABLE` before it."),
    (_ANY, regex(r"(?i),(?=\s*(?:\)|\Z|from\b|where\b))"), "a comma has nothing after it", "Remove the comma."),
    (
        _ANY,
        regex(r"(?i)(?<=\n)[ \t]*(?:alter|create|drop)\s+table\b"),
        "the statement before it has no semicolon",
        "End the previous statement with a semicolon.",
    ),
    (
        ("postgres", "sqlite"),
        regex(r'(?i)^update\s+\S+\s+set\s+"?\w+"?\.["\w]'),
        "the column after `SET` can't be qualified",
        "Leave the table's name out.",
    ),
    (
        ("",),
        regex(r'(?i)^update\s+\S+\s+set\s+"\w+"\."'),
        "the column after `SET` can't be qualified",
        "Leave the table's name out.",
    ),
    (
        ("postgres",),
        regex(r'(?i)\bdefault\s+"[^"]*"(?![.(])|`\s*=\s*"'),
        "double quotes make a name, not a string, in standard SQL",
        "Use single quotes.",
    ),
    (("mysql",), regex(_TABLE + '"'), "MySQL reads double quotes as a string", "Quote the name with backticks."),
    (("mysql", "sqlite"), regex(r"(?i)\bindex\s+concurrently\b"), "only PostgreSQL has `CONCURRENTLY`", "Remove it."),
    (("mysql", "sqlite"), regex(r"\w::\w"), "only PostgreSQL casts with `::`", "Use `CAST(… AS …)`."),
    (
        ("mysql",),
        regex(r"(?i)\balter\s+column\s+\S+\s+(?:type|(?:set|drop)\s+not\s+null)\b"),
        "MySQL changes a column with `MODIFY`",
        "Use `MODIFY COLUMN` with the whole definition.",
    ),
    (
        ("sqlite",),
        regex(r"(?i)^alter\s+table\s+\S+\s+(?:modify\b|alter\s+column\s+\S+\s+type\b|add\s+column\s+if\b)"),
        "SQLite has no such form of `ALTER TABLE`",
        "Create a new table, copy the rows and rename it.",
    ),
)
# What each tool calls the steps that its neighbours name otherwise.
_MISNAMED = {
    "ruby": {"drop_index": "remove_index", "drop_column": "remove_column", "remove_table": "drop_table"}
    | {"create_index": "add_index", "alter_column": "change_column", "drop_foreign_key": "remove_foreign_key"},
    "python": {"op.remove_index": "drop_index", "op.remove_column": "drop_column", "op.add_index": "create_index"},
}
# Routines hold semicolons of their own, and templates and client commands are not SQL yet.
_UNSPLITTABLE = regex(
    r"(?im)\bdelimiter\b|\bcreate\s+(?:\S+\s+){0,3}(?:trigger|procedure)\b|^go *$|ansi_quotes|\bdbo\b"
    r"|\bnvarchar\b|^/ *$|^--(?:;;| ?changeset|bun:split)"
)
_OTHER_DIALECT = regex(
    r"\b(?:UNSIGNED|MODIFY|AFTER `?\w+`?[,;]|OR (?:IGNORE|REPLACE) INTO|INSERT IGNORE|ON DUPLICATE|DEFAULT \")"
)
_NOT_PLAIN_SQL = regex(r"(?m)[$#]\{|\{[{%]|<%|^ *\\|[\s(=]:['\"\w]|@\w+@|(?i:from stdin)")


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    for file in files:
        yield from (hit._replace(path=file.path) for hit in _misnamed_steps(file))
    migrations = [file for file in files if file.after.shared(Migration).scripts]
    sides = [code for file in migrations for code in (file.before, file.after)]
    errors = _postgres_errors(sides)
    for file in migrations:
        old, new = (list(_mistakes(code)) or errors.get(code, [])[:1] for code in (file.before, file.after))
        known = {hit.title for hit in old}
        fresh = [hit for hit in new if hit.title not in known or (len(new) > len(old) and _is_added(hit, file))]
        # With an unknown database, PostgreSQL's grammar counts only against an edit to SQL that it accepted.
        is_guess = not file.after.shared(Migration).names_its_database and new == errors.get(file.after, [])[:1]
        if not is_guess or (file.before not in errors and all(replaced_text(file.after, h.span[0]) for h in fresh)):
            yield from (hit._replace(path=file.path) for hit in fresh)


def _misnamed_steps(file: FileChange) -> Iterator[Hit]:
    names = _MISNAMED.get(file.language, {}) if is_migration(file.path) else {}
    for call in file.after.calls if names else ():
        if call.callee in names and file.after.is_changed(call.node) and f"def {call.name}" not in file.source.after:
            yield Hit(
                call.node,
                title=f"Migrations have no `{call.callee}`",
                explanation="The migration fails when it comes to this step.",
                fix=f"Call `{names[call.callee]}`.",
                severity="medium",
            )


def _is_added(hit: Hit, file: FileChange) -> bool:
    return file.after.line_map.is_changed(*hit.span)


def _mistakes(code: Code) -> Iterator[Hit]:
    migration = code.shared(Migration)
    if _UNSPLITTABLE.search(code.document.text) and "$$" not in code.document.text:
        return
    database = migration.database if migration.names_its_database else ""
    for script, statement in migration.statements:
        if script.is_whole and statement.text.count("(") != statement.text.count(")"):
            lines = range(statement.line, statement.line + statement.text.count("\n") + 1)
            line = next(filter(code.line_map.is_changed, lines), statement.line)
            yield _hit(line, script, "its parentheses don't pair up", "Add or remove the parenthesis.")
        if script.is_whole and uneven_insert(statement.text):
            yield _hit(statement.line, script, "its columns and values differ in number", "Give each column a value.")
        if match := EQUALS_NULL.search(statement.text):
            title = f"`{' '.join(match[1].split())}` is never true"
            harm = "A comparison with NULL matches no row, so the statement silently misses the rows that it is for."
            yield Hit(_line_of(match, statement), title, harm, "Write `IS NULL` or `IS NOT NULL`.", severity="medium")
        for databases, pattern, reason, fix in _MISTAKES:
            if script.is_whole and database in databases and (match := pattern.search(statement.text)):
                yield _hit(_line_of(match, statement), script, reason, fix)


def _line_of(match: re.Match[str], statement: Statement) -> int:
    return statement.line + statement.text.count("\n", 0, match.start())


def _may_be_postgres(code: Code) -> bool:
    migration = code.shared(Migration)
    if migration.names_its_database:
        return migration.database == "postgres"
    is_edit = bool(code.file.removed and code.file.added and code.file.before.shared(Migration).scripts)
    return migration.database in ("postgres", "") and is_edit and not _OTHER_DIALECT.search(code.file.source.after)


def _postgres_errors(sides: list[Code]) -> dict[Code, list[Hit]]:
    scripts = [
        (code, script)
        for code in sides
        for script in code.shared(Migration).scripts
        if script.is_whole and script.text.strip() and _may_be_postgres(code)
        if not _NOT_PLAIN_SQL.search(script.text)
    ]
    if not scripts:
        return {}
    # Squawk looks for its configuration in the folders above, unless it is given one.
    files = {"squawk.toml": ""} | {f"{number}.sql": _quoted_alike(*pair) for number, pair in enumerate(scripts)}
    report = run_tool("squawk", ["--config", "squawk.toml", "--reporter", "json", "*.sql"], files, ok=(0, 1))
    errors: dict[Code, list[Hit]] = {}
    for error in json.loads(report):
        if error["rule_name"] == "syntax-error":
            code, script = scripts[int(error["file"].removesuffix(".sql"))]
            reason = f"PostgreSQL's grammar rejects it ({error['message']})"
            errors.setdefault(code, []).append(
                _hit(script.line + error["line"], script, reason, "Correct the statement.")
            )
    return errors


def _quoted_alike(code: Code, script: Script) -> str:
    return script.text if code.shared(Migration).database else script.text.replace("`", '"')


def _hit(line: int, script: Script, reason: str, fix: str) -> Hit:
    outcome = "a rollback fails when it is most needed" if script.is_down else "the deployment stops at this migration"
    return Hit(
        line,
        title=f"The migration's SQL won't run: {reason}",
        explanation=f"The database refuses the statement, so {outcome}.",
        fix=fix,
        severity="medium" if script.is_down else "high",
    )


RULE = Rule(
    id="invalid-migration-sql",
    kind="db/migration",
    severity="high",
    about="""A migration or a schema file holds a step that its database or its tool will refuse.

    PostgreSQL's is parsed by squawk. For MySQL, SQLite and an unknown database the rule knows a list of common
    mistakes. The database is told from the path or the SQL. SQL that is put together at run time is
    left alone.""",
    check=AllFiles(check),
    languages=LANGUAGES,
    whole_files=True,
    fires=(
        Example("db/schema.sql", "CREATE TABLE a (\n  id int),\n  name text\n);"),
        Example("migrations/1.sql", "UPDATE a SET b = 1 WHERE b = NULL;"),
        Example("migrations/1.sql", "UPDATE a SET b = 1 WHEN c;", before="UPDATE a SET b = 1 WHERE c;"),
        Example("db/migrate/1_a.rb", "def down\n  drop_column :a, :b\nend"),
        Example("migrations/002_tags.sql", "CREATE TABLE tags (\n  id int,\n  name text,\n);"),
        Example("migrations/postgres/003.sql", "ALTER TABLE books ADD COLUMN pages int DEFAULT;"),
        Example("migrations/mysql/003.sql", 'ALTER TABLE "books" ADD COLUMN pages int;'),
        Example("migrations/002_tags.sql", "CRAETE TABLE tags (name varchar(20));"),
        Example("migrations/004.js", "exports.down = (db) => db.runSql(`DELETE TABLE tags`);"),
    ),
    near_misses=(
        Example(
            "shop/migrations/0005.py",
            "operations = [RunSQL('ALTER TABLE books ADD COLUMN pages SMALLINT UNSIGNED;')]",
            unchanged={"requirements.txt": "psycopg"},
        ),
        Example("migrations/5.js", "exports.about = 'Drop column notes';\nlet sql = 'CREATE TABLE tags (';"),
        Example("migrations/postgres/5.sql", 'ALTER TABLE books ADD id uuid DEFAULT "public"."new_id"();'),
        Example("db/schema.sql", 'CREATE TABLE a (b int,\nc text DEFAULT "");', before="CREATE TABLE a (b int);"),
        Example(
            "migrations/5.sql",
            "UPDATE books SET pages = size::int;",
            unchanged={"package.json": '{"devDependencies": {"better-sqlite3": "1"}}'},
        ),
        Example("migrations/1.sql", "ALTER TABLE a ADD b int;\nALTER TABLE a ADD c int AFTER b;"),
        Example("migrations/postgres/003.sql", "ALTER TABLE \"books\" ADD COLUMN note text DEFAULT 'a,)';"),
        Example("migrations/mysql/003.sql", "ALTER TABLE `books` MODIFY pages int UNSIGNED; -- was (a,)"),
        Example("migrations/004.js", "exports.up = (db) => db.runSql('CREATE TABLE t (a jsonb,' + rest);"),
    ),
)
