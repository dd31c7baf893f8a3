"""What the rules' own examples don't show: severities, lines, and the choice of database."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prparty.domain.words import word
from prparty.runtime.errors import PrPartyError
from prparty.search.analysis.database.sql import split_statements
from prparty.search.analysis.outside_tools import run_tool
from prparty.search.engine.rule import Example
from prparty.v1.finding_pb2 import Severity
from tests.support.reviews import findings_of


@pytest.mark.parametrize(
    ("statement", "severity"),
    [
        ("await pool.query(`select * from tags where book = $1`, [book.id])", "high"),
        ("await query('SELECT * FROM tags WHERE book = $1', [book.id])", "high"),
        ("await sql`SELECT * FROM tags WHERE book = ${book.id}`", "high"),
        ("await knex('tags').where({ book: book.id })", "high"),
        ("await Tag.find({ book: book.id })", "high"),
        ("prisma.tag.findMany({ where: { book: book.id } })", "medium"),
    ],
)
def test_a_query_in_a_loop_weighs_as_much_as_it_is_certain(statement, severity):
    source = f"async function load(books) {{\n  for (const book of books) {{\n    book.tags = {statement};\n  }}\n}}"
    findings = findings_of("query-in-loop", Example("books.ts", source))
    assert [(finding.line_start, word(Severity, finding.severity)) for finding in findings] == [(3, severity)]


@pytest.mark.parametrize(
    ("drivers", "fires"), [(["pg"], True), (["mysql2"], False), (["better-sqlite3"], False), (["pg", "mysql2"], False)]
)
def test_the_manifest_decides_whether_postgresql_advice_applies(drivers, fires):
    manifest = '{"dependencies": {' + ", ".join(f'"{driver}": "1"' for driver in drivers) + "}}"
    source = "exports.up = (knex) => knex.raw('CREATE INDEX titles ON books (title)');"
    example = Example("migrations/1.js", source, unchanged={"package.json": manifest})
    assert bool(findings_of("locking-migration", example)) == fires


def test_an_error_in_embedded_sql_is_reported_on_its_own_line():
    source = """
        exports.up = (db) => db.runSql(`
          ALTER TABLE books ADD COLUMN details jsonb;
          ALTER TABLE books ADD COLUMN pages int DEFAULT;
        `);"""
    assert [found.line_start for found in findings_of("invalid-migration-sql", Example("migrations/1.js", source))] == [
        3
    ]


def test_a_repository_cannot_switch_ruff_off():
    example = Example("stamp.py", "now = clock()", unchanged={"ruff.toml": 'builtins = ["clock"]\nexclude = ["*"]'})
    assert findings_of("python-slip", example)


def test_a_tool_that_fails_raises():
    with pytest.raises(PrPartyError, match="ruff ended with status 2"):
        run_tool("ruff", ["--no-such-option"], {})


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text(alphabet="a;\n-(", max_size=8), min_size=1, max_size=5))
def test_strings_and_comments_never_split_a_statement(contents):
    statements = [f"SELECT '{text}' /* {text} */, $${text}$$;\n" for text in contents]
    starts = ["".join(statements[:index]).count("\n") + 1 for index in range(len(statements))]
    assert [statement.line for statement in split_statements("".join(statements))] == starts
