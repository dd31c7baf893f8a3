from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import Migration
from prparty.search.analysis.database.queries import queries
from prparty.search.analysis.database.sql import EQUALS_NULL, RESERVED, RESERVED_COLUMN, masked, uneven_insert
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.names.origins import earlier_values
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, string_value
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, parts, span, text_of

_MENTIONS_SQL = ("select ", "insert ", "update ", "delete ", "create table", "alter ", "where", "having")
_STATEMENT = regex(r"\s*(?:SELECT\s|INSERT\s+INTO\s|UPDATE\s+\S+\s+SET\s|DELETE\s+FROM\s|CREATE\s+TABLE\s|ALTER\s)")
_TAKES_CLAUSE = regex(r"(?i)(?:where|having|whereRaw)$")
_SPARE_COMMA = regex(r",(?=\s*(?:FROM|WHERE)\s)")
_QUOTED_NAME = regex(rf"""(?i)\\?[`"](%s|[#$]?\{{[\w.]+\}}|{RESERVED})\\?[`"]""")
_NUMBERED = regex(r"\$(\d+)")
_POSITIONAL = regex(r"\?|%s")
_OTHER_BINDING = regex(r"\?[?\w|&]|%[^s]|(?<!:):\w|@\w")
_BINDS = regex(r"(?:Exec|Query|QueryRow)(?:Context)?$|query$|execute$")
_REFUSED = "The database refuses the statement, so it fails every time that it runs."
_SPARE_VALUE = "Most drivers refuse a spare value. The rest ignore it, which hides that the SQL doesn't use it."


def check(code: Code) -> Iterator[Hit]:
    if not any(map(code.text.lower().__contains__, _MENTIONS_SQL)):
        return
    strings = [(node, string_value(node, code.grammar, hole="…") or "") for node in code.nodes(*code.grammar.strings)]
    pieces = [(node, masked(text)) for node, text in strings if _is_sql(node, text) and code.is_changed(node)]
    for node, _ in pieces:
        yield from _unquoted(node, code)
    if code.shared(Migration).scripts:  # they have a rule of their own
        return
    for node, sql in pieces:
        yield from _mistakes(node, sql, code)
    yield from (_unpaired(node, code) for node, sql in pieces if _left_open(sql) and _was_paired(node, sql, code))
    for query in code.shared(queries):
        if query.style == "sql" and _BINDS.match(query.call.name):
            yield from _miscounted(query.call, code)


def _is_sql(node: SgNode, text: str) -> bool:
    parent = node.parent()
    if parent is None or parent.kind() == "expression_statement":  # a docstring
        return False
    is_argument = parent.kind() in ("arguments", "argument_list")
    return bool(_STATEMENT.match(text) or (is_argument and _TAKES_CLAUSE.search(text_of(parent.prev())[-20:])))


def _mistakes(node: SgNode, sql: str, code: Code) -> Iterator[Hit]:
    def line(position: int) -> int:
        return first_line(node) + sql.count("\n", 0, position)

    if match := RESERVED_COLUMN.search(sql):
        title = f"`{match[1]}` is a reserved word in SQL"
        yield Hit(line(match.start(1)), title, _REFUSED, "Quote the column's name, or choose another.", key=title)
    if match := _SPARE_COMMA.search(sql):
        yield Hit(line(match.start()), "A comma in the SQL has nothing after it", _REFUSED, "Remove the comma.")
    if match := EQUALS_NULL.search(sql):
        title = f"`{' '.join(match[1].split())}` is never true"
        harm = "A comparison with NULL matches no row."
        yield Hit(line(match.start(1)), title, harm, "Write `IS NULL` or `IS NOT NULL`.", key=title, severity="medium")
    if counts := uneven_insert(sql):
        title = f"The `INSERT` names {counts[0]} columns and gives {counts[1]} values"
        yield Hit(_edited_line(node, code), title, _REFUSED, "Give one value for each column.", key=title)


def _left_open(text: str) -> int:
    return text.count("(") - text.count(")")


def _was_paired(node: SgNode, sql: str, code: Code) -> bool:
    """Pieces that are joined later may close each other's parentheses, so the sum over all of them must be worse."""
    was, now = (side.shared(_open_in_strings) for side in (code.file.before, code))
    return bool(replaced_text(code, _edited_line(node, code))) and now - was == _left_open(sql) and abs(now) > abs(was)


def _open_in_strings(code: Code) -> int:
    return sum(
        _left_open(string_value(node, code.grammar, hole="") or "") for node in code.nodes(*code.grammar.strings)
    )


def _edited_line(node: SgNode, code: Code) -> int:
    first, last = span(node)
    return next(filter(code.line_map.is_changed, range(first, last + 1)), first)


def _unpaired(node: SgNode, code: Code) -> Hit:
    title = "The parentheses in the SQL don't pair up"
    return Hit(_edited_line(node, code), title, _REFUSED, "Add or remove the parenthesis.")


def _unquoted(node: SgNode, code: Code) -> Iterator[Hit]:
    """An edit that does nothing but take the quotes off a name that needs them."""
    line = _edited_line(node, code)
    old = replaced_text(code, line).strip()
    match = _QUOTED_NAME.search(old)
    if match and old.replace(match[0], match[1]) == code.document.lines[line - 1].strip():
        yield Hit(
            line,
            title=f"The name `{match[1]}` lost its quotes in the SQL",
            explanation="Unquoted, a reserved word or a name with a hyphen makes the database refuse the statement.",
            fix="Restore the quotes.",
            severity="medium",
        )


def _miscounted(call: Call, code: Code) -> Iterator[Hit]:
    given = call.arguments[call.name.endswith("Context") :]
    sql = masked(_whole_text(given[0], code)) if given else ""
    values = given[1:]
    if code.language != "go":
        if not values or values[0].kind() not in ("array", "list", "tuple"):
            return
        values = parts(values[0])
    numbers = [int(number) for number in _NUMBERED.findall(sql)]
    wanted = max(numbers) if numbers else 0 if _OTHER_BINDING.search(sql) else len(_POSITIONAL.findall(sql))
    is_spread = any(value.text().endswith("...") or value.text().startswith(("...", "*")) for value in values)
    if wanted and values and wanted != len(values) and not is_spread:
        title = f"The SQL has {wanted} placeholders and is given {len(values)}"
        is_short = wanted > len(values)
        harm, fix = _REFUSED if is_short else _SPARE_VALUE, "Pass one value for each placeholder."
        yield Hit(_edited_line(call.node, code), title, harm, fix, key=title, severity=None if is_short else "medium")


def _whole_text(node: SgNode, code: Code) -> str:
    """Empty unless it is one literal, or a name that only ever holds one."""
    if node.kind() == "identifier":
        values = earlier_values(node.text(), node, code.document)
        node = values[0] if len(values) == 1 and f"{node.text()} +=" not in code.text else node
    return string_value(node, code.grammar) or ""


RULE = Rule(
    id="invalid-sql",
    kind="db/query",
    severity="high",
    about="""SQL in the application's code has a mistake that any database refuses.

    Its placeholders or its values don't add up, a comma is left over, a column is named by a reserved word, or an edit
    unpairs its parentheses or unquotes a name. Tests with a mocked database don't show it. Pieces that are joined at
    run time are judged only by what no other piece could put right.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("books.ts", "const put = (b) => db.query('UPDATE books SET title = $1 WHERE id = $2', [b.title]);"),
        Example("books.py", "def put(cur, row):\n    cur.execute('INSERT INTO books (a, b, c) VALUES (?, ?)', row)"),
        Example("books.py", "def get(cur):\n    return cur.execute('SELECT id, title, FROM books')"),
        Example("books.py", "def get(cur):\n    return cur.execute('SELECT id FROM books WHERE shelf = NULL')"),
        Example("schema.go", "package a\nconst schema = `CREATE TABLE books (id INTEGER, order INTEGER)`"),
        Example(
            "books.go",
            'package a\nfunc Get(id int) {\n\tdb.QueryRowContext(ctx, "SELECT 1 FROM books WHERE id = ?", id, 2)\n}',
        ),
        Example(
            "books.rb",
            before='def long\n  where("LENGTH(title) > 80")\nend',
            after='def long\n  where("(LENGTH(title) > 80")\nend',
        ),
        Example(
            "books.py",
            before="def get(cur):\n    return cur.execute('SELECT `order` FROM books')",
            after="def get(cur):\n    return cur.execute('SELECT order FROM books')",
        ),
    ),
    near_misses=(
        Example("books.ts", "const get = (id) => db.query('SELECT 1 FROM books WHERE id = $1 OR copy = $1', [id]);"),
        Example("books.ts", "const get = (ids) => db.query('SELECT 1 FROM books WHERE a = ? AND b = ?', [...ids]);"),
        Example("books.py", "def put(cur):\n    cur.execute(f'INSERT INTO books (a, b, c) VALUES (1, {rest})')"),
        Example("books.py", "def put(cur):\n    cur.execute(\"INSERT INTO books (a, b) VALUES ('x, y', max(1, 2))\")"),
        Example(
            "books.py",
            before="def find(ids):\n    return 'SELECT id FROM books'",
            after="def find(ids):\n    return 'SELECT id FROM books WHERE id IN (' + marks(ids) + ')'",
        ),
    ),
)
