import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.sinks import is_tooling, quoted, sinks
from prparty.search.analysis.security.string_building import holes, literal_text, outermost, pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, first_line, text_of
from prparty.v1.finding_pb2 import Trait

_STATEMENT = regex(
    r"^\s*(?:select\s[\s\S]{1,2000}?\sfrom\s[\s\S]{0,2000}?(?:where|order by|limit)\s|insert\s+into\s|delete\s+from\s"
    r"|update\s+\S+\s+set\s)",
    re.I,
)
_FRAGMENT = regex(
    r"\b(?:SELECT|WHERE|ORDER BY|GROUP BY|HAVING|I?LIKE|VALUES|CASE WHEN)\s|^\s*(?:AND|OR) \S+ ?(?:[=<>]|IN\b)"
    r"|(?i:\b(?:\w{0,12}_ts(?:query|vector)|to_\w{1,12}|date_\w{1,8}|json\w?_\w{1,16}|lower|upper|unaccent|similarity))"
    r"\((?:[\w.']+, ?)?'%?\0%?'[,)]"
)
_IN_QUOTES = regex(r"(?:[=<>(,]|like|interval)\s*\\?'[%\w ]{0,20}$", re.I)
_AS_VALUE = regex(r"(?:[\w\")]\s*(?:[=<>]|!=|<>|[<>]=)|\blike|\bin\s*\(|\b(?:order by|limit|offset))\s*$", re.I)
_PLACEHOLDERS = (" ?", "?", " :", " %s", *(f"{space}${digit}" for space in ("", " ") for digit in "123456789"))
_ORDERING = regex(r"(?i)sort|order|direction")
_OWN_SQL = regex(r"(?i)placeholder|clause|sql|table|schema|quer(y|ies)\w|condition|\bmarks?\b|bind")
_MESSAGES = regex(r"(?i)error|exception|log|print|warn|debug|info|fatal")
# These take objects too, which are bound.
_TEXT_ONLY = (
    "where",
    "Where",
    "not",
    "having",
    "Having",
    "update_all",
    "query",
    "execute",
    "order",
    "reorder",
    "Query",
)
_TRAITS = (Trait.TRAIT_REACHES_DATABASE,)


def check(code: Code) -> Iterator[Hit]:
    flow = code.shared(DataFlow)
    reported = set()
    for text in _sql_texts(code):
        for before, value in holes(pieces(text, code.grammar)):
            trust, source = flow.origin(value)
            if trust == Trust.UNTRUSTED and source:
                reported.add(source)
                yield _from_request(value, source)
            elif _is_unbound(code, before, value, trust):
                yield Hit(
                    value,
                    title=f"{quoted(value)} is written into SQL text instead of being bound",
                    explanation=f"Nothing here escapes or checks {quoted(value)}, so SQL within it becomes part of "
                    "the statement. If a user can influence it, they can read or change other rows.",
                    fix=f"Pass {quoted(value)} as a bound parameter, or choose it from a fixed list if it names a "
                    "column or a direction.",
                    severity="high" if trust == Trust.ARGUMENT and _was_bound(code, before) else "medium",
                    traits=_TRAITS,
                )
    for sink in sinks(code, "sql"):
        if not sink.name.strip("`").endswith(_TEXT_ONLY) or "cursor" in sink.name:
            trust, source = flow.origin(sink.value)
            is_data = sink.value.kind() in ("object", "dictionary", "hash", "array", "list")
            if trust == Trust.UNTRUSTED and source and source not in reported and not is_data:
                yield _from_request(sink.value, source)


def _sql_texts(code: Code) -> list[SgNode]:
    """The expressions that build a statement, or a part of one."""
    flow = code.shared(DataFlow)
    given = [value for sink in sinks(code, "sql") for value in (sink.value, *flow.values(sink.value))]
    found = {node: None for node in given if literal_text(pieces(node, code.grammar), "").strip()}
    covered = 0
    for string in code.nodes(*code.grammar.strings):
        text = string.text()
        if len(text) > 8 and (" " in text or "('" in text) and string.range().start.index >= covered:
            whole = outermost(string, code.grammar)
            covered = whole.range().end.index
            text = literal_text(pieces(whole, code.grammar))
            if "\0" in text and (_STATEMENT.search(text) or _FRAGMENT.search(text)) and _is_executed(code, whole):
                found[whole] = None
    return list(found)


def _is_executed(code: Code, text: SgNode) -> bool:
    """A tagged template binds its values, and a message only quotes SQL."""
    call = enclosing(text, code.grammar.calls)
    if call is None:
        return True
    return call.field("arguments") != text and not _MESSAGES.search(".".join(Call(call, code.grammar).chain[-2:])[-40:])


def _is_unbound(code: Code, before: str, value: SgNode, trust: Trust) -> bool:
    name = text_of(value)[:200]
    if trust == Trust.SAFE or _OWN_SQL.search(name) or is_tooling(code.path):
        return False
    if _was_bound(code, before) or _was_argument(code, before, value):
        return True
    if _IN_QUOTES.search(before) and before.count("'") % 2:
        return trust == Trust.ARGUMENT or not ("(" in name or name.startswith(("self.", "this.")))
    return trust == Trust.ARGUMENT and bool(_AS_VALUE.search(before) or _ORDERING.search(name))


def _was_argument(code: Code, before: str, value: SgNode) -> bool:
    """Whether the old line gave the value to a query builder, or converted it, instead of writing it out."""
    old, text = replaced_text(code, first_line(value)), value.text()
    forms = (f", {text})", f", {text},", f"=> {text}", f": {text}", f"={text})", f"int({text})", f"{text}.to_i")
    is_spliced = any(form in old for form in (f"{{{text}}}", f"+ {text}", f"% {text}", "% (", "format(", "printf("))
    return not is_spliced and any(form in old for form in forms) and bool(_AS_VALUE.search(before.rstrip("'%")))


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

    It is critical when the value comes from the request, and high when an argument that was bound no longer is. It is
    medium when the value stands between quotes, or is a function's argument used as a value or an ordering.
    Constants, numbers, checked values, table names, tagged templates
    and the text of migrations are left alone.""",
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
        Example("orders_controller.rb", """def index\n  Order.where("name = '#{params[:name]}'")\nend"""),
    ),
    near_misses=(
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
