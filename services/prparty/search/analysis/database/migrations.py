"""A migration as its SQL and its steps, up and down, whichever tool runs it."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.database.schema_calls import step_of
from prparty.search.analysis.database.sql import Statement, Step, split_statements, steps_in
from prparty.search.engine.subjects import Code, WholeChange
from prparty.syntax.calls import Call, string_value
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, offset, text_of
from prparty.v1.change_pb2 import Relation

LANGUAGES = CODE | {"sql"}

_PATH = regex(
    r"(?i)(?:^|/)(?:[\w-]*migrat(?:e|ions?)|alembic|flyway|drizzle|changelog)/|(?:^|/)migrations?\.go$|(?:^|/)V[\d._]+__|[._](?:up|down)\.sql$"
)
_SCHEMA_FILE = regex(r"(?i)(?:schema|structure|upgrade|install)[\w./-]{0,80}\.sql$")
_DOWN_FILE = regex(r"(?i)[./_-](?:down|undo|rollback)\.sql$|(?:^|/)U[\d._]+__")
_DOWN_MARK = regex(r"(?im)^--\s*(?:\+goose |\+migrate |migrate:|!|//@)?(?:downs?|undo)(?: migration)?\s*$")
_DOWN_NAME = regex(r"(?i)_?(?:down|reverse|backward|rollback|revert|undo)")
_SQL_OPENING = regex(
    r"(?i)\s*(?:--[^\n]*\n\s*)*+"
    r"(?:(?:create|alter|drop)\s+(?:table|temp|temporary|index|unique|view|type|or|from|column|extension|trigger)"
    r"|insert\s+into|delete\s+from|update\s+\S+\s+set|truncate\s+table)\s"
)
_RUNS_SQL = ("runSql", "RunSQL", "raw", "execute", "query")
_TAKES_SQL = regex(r"(?i)(?:sql|raw|exec|execute|query|context|text|run|update|prepare)$")
# Not the first piece of a statement that is put together later.
_LOOKS_COMPLETE = regex(r";\s*\Z|\n[^\n]*[^\s(,]\s*\Z")
_DATABASES = {"postgres": "postgres|pg|pgsql|postgresql", "mysql": "mysql|mariadb", "sqlite": "sqlite3?"}
_OTHER_DATABASES = "clickhouse|mssql|sqlserver|oracle|h2|cassandra|snowflake|bigquery|duckdb|spanner|d1"
_IN_PATH = regex(
    "(?i)(?<![a-z])(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in {**_DATABASES, "other": _OTHER_DATABASES}.items())
    + ")(?![a-z])"
)
_IN_TEXT = regex(
    r"(?i)(?P<postgres>\b(?:jsonb|timestamptz|bigserial|concurrently|plpgsql|gen_random_uuid|with time zone|bytea)\b)"
    r"|(?P<mysql>\b(?:auto_increment|engine ?= ?innodb|utf8mb4)\b)|(?P<sqlite>\bpragma \w+|\bkey autoincrement\b)"
)
_ASKS_DATABASE = regex(
    r"getDialect|[dD]ialect(?:\.name|\.Name|\(| ?==)|adapter_name|\.vendor\b|[dD]river ?==|config\.client"
)
_IN_MANIFEST = regex(
    r"""(?P<postgres>psycopg|asyncpg|["'](?:pg|postgres)["']|adapter-pg|lib/pq|jackc/pgx|org\.postgresql)"""
    r"|(?P<mysql>(?i:mysql|mariadb))|(?P<sqlite>sqlite|libsql)"
)


class Script(NamedTuple):
    line: int
    text: str
    is_down: bool
    is_whole: bool = True  # nothing is filled in or joined on when it runs


def is_migration(path: str) -> bool:
    return _PATH.search(path) is not None


def declares_migration(text: str) -> bool:
    """TypeORM finds its migrations by its settings, so they may be in any folder."""
    return "implements MigrationInterface" in text


class Migration:
    """For `code.shared`. A schema file has scripts but no steps, and any other file has neither."""

    def __init__(self, code: Code, document: Document | None = None) -> None:
        self._code, self._document = code, document or code.document
        self._applies = is_migration(self._document.path)

    @cached_property
    def scripts(self) -> list[Script]:
        if not self._applies and not _SCHEMA_FILE.search(self._document.path):
            return []
        return _sections(self._document) if self._document.language == "sql" else list(_embedded(self._document))

    @cached_property
    def statements(self) -> list[tuple[Script, Statement]]:
        return [(script, found) for script in self.scripts for found in split_statements(script.text, script.line)]

    @cached_property
    def up(self) -> list[Step]:
        return [step for step, is_down in self._steps if not is_down]

    @cached_property
    def down(self) -> list[Step]:
        return [step for step, is_down in self._steps if is_down]

    @cached_property
    def on_existing_tables(self) -> list[Step]:
        """The up steps, less those on tables that this change creates, which are empty and unused."""
        created = _created(self.up) | self._code.file.change.shared(_new_tables) if self.up else set()
        return [step for step in self.up if step.table.lower() not in created]

    @cached_property
    def database(self) -> str:
        """ "postgres", "mysql", "sqlite" or "other"; empty when the path, the SQL and the manifests don't settle it."""
        file = self._code.file
        manifests = [
            related.text
            for related in file.change.related.values()
            if Relation.RELATION_MANIFEST in related.relations and file.path in related.for_paths
        ]
        named = self._named_databases or _named(_IN_MANIFEST, manifests)
        return next(iter(named)) if len(named) == 1 else ""

    @cached_property
    def names_its_database(self) -> bool:
        """A manifest is weaker evidence: it may list a driver only for tests, or for one feature."""
        return bool(self._named_databases)

    @cached_property
    def _named_databases(self) -> set[str]:
        file = self._code.file
        texts = [file.source.before, file.source.after]
        is_branching = self._document.language != "sql" and any(map(_ASKS_DATABASE.search, texts))
        return _named(_IN_PATH, [file.path]) or (set(_DATABASES) if is_branching else _named(_IN_TEXT, texts))

    @cached_property
    def _steps(self) -> list[tuple[Step, bool]]:
        if not self._applies:
            return []
        steps = [(step, script.is_down) for script, statement in self.statements for step in steps_in(statement)]
        for call in self._document.calls():
            if step := step_of(call):
                steps.append((step, _is_in_down_step(call.node, self._document)))
        return sorted(steps, key=lambda step: step[0].line)


def _named(pattern: re.Pattern[str], texts: list[str]) -> set[str]:
    return {match.lastgroup or "" for text in texts for match in pattern.finditer(text)}


def _created(steps: list[Step]) -> set[str]:
    return {step.table.lower() for step in steps if step.action == "create_table"}


def _new_tables(change: WholeChange) -> set[str]:
    files = (file for file in change.files.values() if file.is_new and is_migration(file.path))
    return {table for file in files for table in _created(file.after.shared(Migration).up)}


def _is_in_down_step(node: SgNode, document: Document) -> bool:
    grammar = document.grammar
    for ancestor in node.ancestors():
        if ancestor.kind() in grammar.functions + grammar.closures:
            name = Function(ancestor, grammar).name
        elif ancestor.kind() in grammar.calls:
            call = Call(ancestor, grammar)
            is_reverse = call.name == "RunSQL" and len(call.arguments) > 1 and offset(node) >= offset(call.arguments[1])
            name = "reverse" if is_reverse else call.name
        else:
            name = text_of(ancestor.field("name")) if ancestor.kind() == "keyword_argument" else ""
        if _DOWN_NAME.match(name):
            return True
    return False


def _sections(document: Document) -> list[Script]:
    text = document.text
    if mark := _DOWN_MARK.search(text):
        up = text[: mark.start()]
        return [Script(1, up, is_down=False), Script(up.count("\n") + 1, text[mark.start() :], is_down=True)]
    return [Script(1, text, is_down=bool(_DOWN_FILE.search(document.path)))]


def _embedded(document: Document) -> Iterator[Script]:
    grammar = document.grammar
    for node in document.nodes(*grammar.strings):
        text = string_value(node, grammar, hole="?") or ""
        parent = node.parent()
        if parent is None or parent.kind() == "expression_statement":  # a docstring
            continue
        is_argument = parent.kind() in ("arguments", "argument_list")
        is_run = is_argument and text_of(parent.prev()).endswith(_RUNS_SQL) and text.lstrip()[:3].isupper()
        if _SQL_OPENING.match(text) or (is_run and not text_of(parent.prev()).endswith("raw") and " " in text.strip()):
            is_joined = parent.kind().startswith(("binary", "concatenated", "attribute", "member", "augmented"))
            is_given = bool(_TAKES_SQL.search(text_of(parent.prev() if is_argument else node.prev())))
            is_complete = is_given or bool(_LOOKS_COMPLETE.search(text))
            if not is_complete and not text.lstrip()[:4].isupper():  # a message, such as "Drop column notes"
                continue
            is_whole = is_complete and not is_joined and not any(mark in text for mark in "?%\\{")
            text = text.replace("\\`", "`").replace('\\"', '"').replace("\\'", "'")
            yield Script(first_line(node), text, _is_in_down_step(node, document), is_whole)
