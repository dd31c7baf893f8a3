import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.purpose import is_acknowledged, is_typed_by_people
from prparty.search.analysis.security.sinks import is_tooling, quoted, sinks
from prparty.search.analysis.security.string_building import holes, literal_text, outermost, pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule, SeverityWord
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, first_line, text_of
from prparty.v1.finding_pb2 import Trait

_STATEMENT = regex(
    r"^\s*(?:select\s[\s\S]{1,2000}?\sfrom\s[\s\S]{0,2000}?(?:where|order by|limit)\s|update\s+\S+\s+set\s"
    r"|insert\s+into\s+[^\s(]+\s*(?:\(|values|select|set)|delete\s+from\s+\S+\s+where\s)",
    re.I,
)
_SQL_WORD = regex(r"(?i)\b(?:select|insert|update|delete|from|where|order by|drop|alter|create|call|exec|truncate)\s")
_CATALOGUE = regex(r"(?i)information_schema|\bpg_\w|sqlite_master|\bsys\.|\b(?:pragma|create|alter|show|comment on)\s")
_FRAGMENT = regex(
    r"\b(?:SELECT|WHERE|ORDER BY|GROUP BY|HAVING|I?LIKE|VALUES|CASE WHEN)\s|^\s*(?:AND|OR) \S+ ?(?:[=<>]|IN\b)"
    r"|(?i:\b(?:\w{0,12}_ts(?:query|vector)|to_\w{1,12}|date_\w{1,8}|json\w?_\w{1,16}|lower|upper|unaccent|similarity))"
    r"\((?:[\w.']+, ?)?'%?\0%?'[,)]"
)
_IN_QUOTES = regex(r"(?:[=<>(,]|like|interval)\s*\\?'[%\w ]{0,20}$", re.I)
_AS_VALUE = regex(r"(?:[\w\")]\s*(?:[=<>]|!=|<>|[<>]=)|\blike|\bin\s*\(|\b(?:order by|limit|offset))\s*$", re.I)
_EQUALS = regex(r"(?:[\w\")]\s*(?:=|!=|<>)|\blike)\s*$", re.I)
_PLACEHOLDERS = (" ?", "?", " :", " %s", *(f"{space}${digit}" for space in ("", " ") for digit in "123456789"))
_TAGGED = regex(r"(?:sql|Raw)(?:<.{1,80}>)?`")
_ORDERING = regex(r"(?i)sort|order|direction")
_OWN_SQL = regex(r"(?i)placeholder|clause|sql|table|schema|quer(y|ies)\w|condition|\bmarks?\b|bind")
_MESSAGES = regex(r"(?i)error|exception|log|print|warn|debug|info|fatal")
# The calls that take a clause with no keyword in it. A `query` or a `get` may have nothing to do with SQL.
_TAKES_CLAUSE = regex(r"(?i)(?:where|having|order|by|group|joins|\bnot|raw|literal|update_all|extra|sql)`")
# The calls whose first argument is never anything but SQL text.
_TAKES_ONLY_SQL = regex(
    r"(?:[a-z]Raw|Unsafe|RawSQL|[a-z_]sql|Arel\.sql|\bOrder|OrderBy|(?:cursor|cur|conn|connection)\.execute|Statement"
    r"|(?:execute|create|Native)Query|executeUpdate|executescript|queryFor\w+|(?:db|tx)\.(?:Query|Exec|Raw)\w*"
    r"|(?:knex|objects)\.raw)`"
)
_TRAITS = (Trait.TRAIT_REACHES_DATABASE,)


def check(code: Code) -> Iterator[Hit]:
    flow = code.shared(DataFlow)
    reported = set()
    for text in _sql_texts(code):
        built = pieces(text, code.grammar)
        is_catalogue = _CATALOGUE.search(literal_text(built)) is not None
        for before, value in holes(built):
            trust, source, _ = flow.origin(value)
            if trust == Trust.UNTRUSTED and source:
                if source not in reported:
                    yield _from_request(value, source)
                reported.add(source)
            elif severity := _unbound(code, before, value, trust, is_catalogue=is_catalogue):
                yield Hit(
                    value,
                    title=f"{quoted(value)} is written into SQL text instead of being bound",
                    explanation=f"Nothing here escapes or checks {quoted(value)}, so SQL within it becomes part of "
                    "the statement. If a user can influence it, they can read or change other rows.",
                    fix=f"Pass {quoted(value)} as a bound parameter, or choose it from a fixed list if it names a "
                    "column or a direction.",
                    severity=severity,
                    traits=_TRAITS,
                )
    for sink in sinks(code, "sql"):
        if _TAKES_ONLY_SQL.search(sink.name) and sink.value.kind() not in ("array", "list"):
            trust, source, _ = flow.origin(sink.value)
            if trust == Trust.UNTRUSTED and source and source not in reported:
                yield _from_request(sink.value, source)


def _sql_texts(code: Code) -> list[SgNode]:
    """The expressions that build a statement, or a part of one."""
    flow = code.shared(DataFlow)
    found: dict[SgNode, None] = {}
    for sink in sinks(code, "sql"):
        for value in (sink.value, *flow.values(sink.value)):
            text = literal_text(pieces(value, code.grammar), "")
            if _SQL_WORD.search(text) or (text.strip() and _TAKES_CLAUSE.search(sink.name)):
                found[value] = None
    covered = 0
    for string in code.nodes(*code.grammar.strings):
        text = string.text()
        if len(text) > 8 and (" " in text or "('" in text) and string.range().start.index >= covered:
            whole = outermost(string, code.grammar)
            covered = whole.range().end.index
            text = literal_text(pieces(whole, code.grammar))
            if "\0" in text and (_STATEMENT.search(text) or _FRAGMENT.search(text)) and _is_executed(code, whole):
                found[whole] = None
    return [text for text in found if not _has_typed_tag(text, code)]


def _has_typed_tag(text: SgNode, code: Code) -> bool:
    """The grammar reads a tag with a type, `sql<Row>`, as two comparisons."""
    start = text.range().start.index
    return code.document.text.startswith(">`", start - 1) and code.document.text[start - 2] != "="


def _is_executed(code: Code, text: SgNode) -> bool:
    """A tagged template binds its values, and a message only quotes SQL."""
    call = enclosing(text, code.grammar.calls)
    if call is None:
        return True
    return call.field("arguments") != text and not _MESSAGES.search(".".join(Call(call, code.grammar).chain[-2:])[-40:])


def _unbound(code: Code, before: str, value: SgNode, trust: Trust, *, is_catalogue: bool) -> SeverityWord | None:
    """How grave it is that this value, which is not plainly the request's text, stands here."""
    name = text_of(value)[:200]
    is_quoted = _IN_QUOTES.search(before) is not None and before.count("'") % 2 == 1
    if trust == Trust.SAFE and is_quoted and code.shared(DataFlow).was_checked(value) and _was_bound(code, before):
        return "medium"  # the test was not thought enough while the value was bound
    if trust == Trust.SAFE or _OWN_SQL.search(name) or is_tooling(code.path):
        return None
    is_callers = trust >= Trust.ARGUMENT
    was_bound = _was_bound(code, before) or _was_argument(code, before, value)
    if not was_bound and (is_catalogue or is_acknowledged(code, first_line(value))):
        return None
    if is_quoted:
        # A local of unknown origin may well have been escaped.
        is_text = name == "name" or (is_typed_by_people(name) and "(" not in name)
        if trust == Trust.TYPED or (is_text and (is_callers or "." in name)):
            return "high"
        is_suspect = is_callers
    elif _EQUALS.search(before):
        if trust == Trust.TYPED and code.language == "go":  # it joins nothing but a string to a string
            return "high"
        # With no quotes around it, any other argument is as likely a column or a placeholder.
        is_data = name_words(name)[-1:] in (("id",), ("pk",), ("name",)) or is_typed_by_people(name)
        is_suspect = trust == Trust.ARGUMENT and is_data
    else:  # callers mostly pass constants for an ordering, so it counts only where it was another value, or was checked
        is_suspect = is_callers and bool(_ORDERING.search(name)) and _is_old_text(code, before, value)
    return "high" if was_bound and is_callers else "medium" if was_bound or is_suspect else None


def _is_old_text(code: Code, before: str, value: SgNode) -> bool:
    """Whether the text that leads up to the value led up to a value before the change too."""
    lead = before.rpartition("\0")[2][-24:].rpartition("\n")[2].strip()
    is_untouched = code is code.file.before or not code.is_changed(value)
    followed_by = replaced_text(code, first_line(value)).partition(lead)[2].lstrip() if lead else ""
    return is_untouched or followed_by.startswith(("${", "#{", "{", "%", '" +', "' +"))


def _was_argument(code: Code, before: str, value: SgNode) -> bool:
    """Whether the old line gave the value to a query builder or a tagged template, or converted it."""
    old, text = replaced_text(code, first_line(value)), value.text()
    forms = (f", {text})", f", {text},", f"=> {text}", f": {text}", f"={text})", f"int({text})", f"{text}.to_i")
    was_given = any(form in old for form in (*forms, f"[{text.partition('.join(')[0]}]"))
    was_given |= f"${{{text}}}" in old and _TAGGED.search(old) is not None
    return (
        was_given
        and bool(_AS_VALUE.search(before.rstrip("'%")))
        and text not in code.file.before.shared(_spliced_values)
    )


def _spliced_values(code: Code) -> set[str]:
    return {value.text() for text in _sql_texts(code) for _, value in holes(pieces(text, code.grammar))}


def _was_bound(code: Code, before: str) -> bool:
    """Whether the change takes a placeholder out of this very place."""
    lead = before.rpartition("\0")[2].rstrip("' ")[-16:]
    if code is not code.file.after or not _AS_VALUE.search(lead):
        return False
    source = code.file.source
    return any(lead + mark in source.before and lead + mark not in source.after for mark in _PLACEHOLDERS)


def _from_request(value: SgNode, source: SgNode) -> Hit:
    return Hit(
        value,
        title=f"Request input reaches SQL text through {quoted(value)}",
        explanation=f"{quoted(source)} comes from the caller and becomes part of the statement, so a crafted value "
        "can read, change or delete any data that this connection can reach.",
        fix="Pass the value as a bound parameter, or choose it from a fixed list if it names a column or a direction.",
        traits=_TRAITS,
    )


RULE = Rule(
    id="sql-injection",
    kind="security/injection",
    severity="critical",
    about="""A value is written into SQL text instead of being bound.

    It is critical when the value comes from the request. It is high when an argument that was bound no longer is, and
    when a user's text, such as a name or a search, stands between quotes. It is medium for an id or a name that a
    column is compared with, and for an ordering that was checked before. Constants, numbers, checked values,
    table names, tagged templates, catalogue queries and the text of migrations are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-89",),
    fires=(
        Example(
            "a.rb",
            'def mine\n  Note.where("owner = #{@owner}")\nend',
            before="def mine\n  Note.where(owner: @owner)\nend",
        ),
        Example(
            "orders.ts",
            """
            app.get("/orders", async (req, res) => {
              const { status } = req.query;
              res.json(await db.query(`SELECT * FROM orders WHERE status = '${status}'`));
            });
            """,
        ),
        Example(
            "orders.go",
            """
            package store
            func ByName(db *sql.DB, name string) (*sql.Rows, error) {
                return db.Query(fmt.Sprintf("SELECT id FROM orders WHERE name = '%s'", name))
            }
            """,
        ),
        Example(
            "keys.js",
            "function f(p) {\n  if (p.endsWith('*')) p += '%';\n  db.query(`SELECT k FROM t WHERE k LIKE '${p}'`);\n}",
            before="function f(p) {\n  db.query('SELECT k FROM t WHERE k LIKE $1', [p]);\n}",
        ),
        Example(
            "a.ts",
            "const f = (o) => db.$queryRawUnsafe(`SELECT a FROM t WHERE b = ${o.b}`);",
            before="const f = (o) => db.$queryRaw`SELECT a FROM t WHERE b = ${o.b}`;",
        ),
        Example("orders_controller.rb", """def index\n  Order.where("name = '#{params[:name]}'")\nend"""),
    ),
    near_misses=(
        Example(
            "books.ts",
            "app.get('/', (req) => sql<Book>`SELECT * FROM books WHERE id = ${req.query.id}`.execute(database));",
        ),
        Example("orders.ts", "const find = (req) => db.query('SELECT * FROM orders WHERE id = $1', [req.params.id]);"),
        Example("orders.ts", "const find = (req) => sql`SELECT * FROM orders WHERE id = ${req.params.id}`;"),
        Example(
            "orders.py",
            """
            def newest(request):
                count = int(request.GET["count"])
                cursor.execute(f"SELECT * FROM {TABLE} ORDER BY id LIMIT {count}")
            """,
        ),
    ),
)
