"""Which calls make a round trip to a database, and whether they read or write."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import declares_migration
from prparty.search.analysis.names.origins import earlier_values
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, string_value
from prparty.syntax.document import Document
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import offset, parts, text_of, unwrap

_SQL = regex(
    r"""(?ix)\s*(?: (?P<read>select\s|with\s+\w+\s+as\b)
    | (?:insert\s+(?:or\s+\w+\s+|ignore\s+)?into|replace\s+into|merge\s+into|delete\s+from
       |update(?=\s+\S+\s+(?:\w+\s+)?set\s))
      \s+["`\[]?(?P<table>[\w.?]+) )"""
)
_RUNS_SQL = regex(
    r"(?i)\$?(?:query|exec|execute|fetch|select|update|get|all|run|raw|one|many|any|none|sql|scalars?|namedexec|mustexec"
    r"|find_by_sql|createquery|createnativequery)(?:$|_|row|raw|context|for|one|all|val|or|x$)"
)
_HANDLE = regex(
    r"(?i)_?(?:db|database|knex|trx|tx|txn|prisma|sequelize|pool|pg|sess|engine|orm|em|entitymanager|datasource)$"
    r"|\w*(?:prisma(?:client|service)?|jdbctemplate|(?-i:[a-z]D[bB])|_db)$"
)
_REPOSITORY = regex(r"(?i)\w*(?:repository|repo|dao|store)$")
_READ_VERB = regex(r"(?:[Ff]ind|[Gg]et|[Ll]ist|[Cc]ount|[Ee]xists|[Ss]elect)(?:[A-Z]|$)|\w+ByI[Dd]$")
_WRITE_VERB = regex(r"(?:[Ss]ave|[Ii]nsert|[Cc]reate|[Uu]pdate|[Uu]psert|[Dd]elete|[Rr]emove)(?:[A-Z]|$)")
_ORM_READ = regex(r"find(?:Unique|First|Many|One|All|ByPk|ById|AndCount)\w*$|countDocuments$")
_ORM_WRITE = regex(r"(?:create|update|upsert|delete|destroy|insert|bulkCreate)(?:Many|One)?$|find\w+And(?:Upd|Del)")
_BUILDER_WRITES = frozenset({"insert", "update", "delete", "del", "insertInto", "updateTable", "deleteFrom"})
_BUILDER_READS = frozenset({"select", "where", "whereIn", "first", "selectFrom", "pluck"})
_PYTHON_READS = frozenset(
    {"get", "first", "last", "count", "exists", "aggregate", "latest", "earliest", "one", "one_or_none", "scalar"}
    | {"get_or_404", "first_or_404", "aget", "afirst", "acount", "aexists"}
)
_PYTHON_WRITES = frozenset({"create", "update", "delete", "get_or_create", "update_or_create", "bulk_create"})
_GO_READS = frozenset({"First", "Find", "Take", "Last", "Count", "Get", "Pluck", "Exist"})
_GO_WRITES = frozenset({"Create", "Save", "Update", "Updates", "UpdateColumn", "Delete", "Insert"})
_RUBY_READS = frozenset({"find", "find_by", "find_by!", "exists?"})
_RUBY_RELATION_READS = frozenset({"first", "last", "count", "sum", "pluck", "pick", "any?", "to_a", "take", "maximum"})
_RUBY_WRITES = regex(
    r"(?:create|find_or_create_by|update_all|delete_all|destroy_all|update_columns?)!?$|(?:save|update|destroy)!$"
)
_ONE_OFF = regex(
    r"(?i)(?:^|/)(?:[\w-]*(?:migrat|backfill)[\w-]*|alembic|seed(?:s|ers?|[_-]\w+|data)?|scripts?|bin|commands"
    r"|tasks/maintenance|examples?|demo)[/.]|\.rake$"
)
_QUERYSET = regex(
    r"\.objects\.(?:all|filter|exclude|order_by)\(|\.query\.(?:all|filter|order_by)|^[A-Z]\w+\.(?:where|all|order)\b"
)

_LONGEST_CHAIN = 20


class Query(NamedTuple):
    call: Call  # the last call of its chain
    writes: bool
    table: str  # or model; empty when the code doesn't say
    # "sql" is written out, "orm" goes through a library, "repository" is known by its name alone.
    style: str


def queries(code: Code) -> list[Query]:
    """For `code.shared`. In source order."""
    return queries_among(code.calls, code.document)


def queries_among(calls: list[Call], document: Document) -> list[Query]:
    recognise = _LIBRARIES["javascript" if document.language in JAVASCRIPT else document.language]
    found: dict[int, Query] = {}  # the calls of a chain start at one place, and the outermost comes first
    depth: Counter[int] = Counter()
    for call in calls:
        start = offset(call.node)
        depth[start] += 1
        is_candidate = start not in found and depth[start] <= _LONGEST_CHAIN
        if is_candidate and (query := _written_out(call, document) or (recognise(call) if call.receiver else None)):
            found[start] = query
    return list(found.values())


def is_one_off(code: Code) -> bool:
    """Migrations, seeds and scripts run with nobody waiting."""
    return _ONE_OFF.search(code.path) is not None or declares_migration(code.document.text)


def is_queryset(text: str) -> bool:
    """Whether the expression is a query of Django, SQLAlchemy or Rails that runs when something walks it."""
    return _QUERYSET.search(text) is not None


def sql_text(node: SgNode, document: Document) -> str:
    """The opening text of a string expression, or of the string that a name holds. Interpolations become `?`."""
    grammar = document.grammar
    node = unwrap(node, grammar)
    if node.kind() in ("identifier", "constant"):
        node = next(iter(earlier_values(node.text(), node, document)), node)
    while node.kind() not in grammar.strings and (inner := parts(node.field("arguments") or node)):
        node = inner[0]
    return string_value(node, grammar, hole="?") or ""


def _written_out(call: Call, document: Document) -> Query | None:
    if not _RUNS_SQL.match(call.name):
        return None
    is_handle = call.name.lower().startswith(("query", "exec")) or any(map(_HANDLE.match, call.chain[:2]))
    for argument in call.arguments[:3]:
        if (is_handle or argument.kind() in call.grammar.strings) and (sql := _SQL.match(sql_text(argument, document))):
            return Query(call, not sql["read"], (sql["table"] or "").lower(), "sql")
    return None


def _is_model(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()


def _by_repository(call: Call) -> Query | None:
    owner = call.chain[-2]
    if _REPOSITORY.match(owner) and (_READ_VERB.match(call.name) or _WRITE_VERB.match(call.name)):
        return Query(call, bool(_WRITE_VERB.match(call.name)), owner, "repository")
    return None


def _javascript(call: Call) -> Query | None:
    chain, owner = call.chain, call.chain[-2]
    has_handle = any(_HANDLE.match(name) for name in chain[:2])
    if _ORM_WRITE.match(call.name) and has_handle and not _HANDLE.match(owner) and _BUILDER_READS.isdisjoint(chain):
        return Query(call, True, owner, "orm")
    if _ORM_READ.match(call.name) and (
        has_handle or _is_model(owner) or owner.endswith(("Model", "Repository", "Repo"))
    ):
        return Query(call, bool(_ORM_WRITE.match(call.name)), owner, "orm")
    writes = not _BUILDER_WRITES.isdisjoint(chain)
    if has_handle and (writes or not _BUILDER_READS.isdisjoint(chain)):
        table = call.node.text().partition("(")[2].partition(")")[0].strip("'\"`")
        return Query(call, writes, table if table.replace(".", "_").isidentifier() else "", "orm")
    # Browsers have stores and models too, but nobody awaits those.
    if (parent := call.node.parent()) is None or parent.kind() != "await_expression":
        return None
    if call.name == "find" and (_is_model(owner) or owner.endswith(("Model", "Repository"))):
        return Query(call, False, owner, "orm")
    if owner.endswith("Repository") and call.name in ("save", "insert", "update", "delete", "remove"):
        return Query(call, True, owner, "orm")
    if _is_model(owner) and _ORM_WRITE.match(call.name) and text_of(call.receiver) == owner:
        return Query(call, True, owner, "repository")
    return _by_repository(call) if chain[0] == "this" or not owner.lower().endswith("store") else None


def _python(call: Call) -> Query | None:
    chain = call.chain
    for manager in ("objects", "query"):
        if manager in chain[1:-1]:
            model = chain[chain.index(manager, 1) - 1]
            if manager == "query" and not (_is_model(model) or model.endswith(("session", "db"))):
                return None
            if call.name in _PYTHON_WRITES or call.name in _PYTHON_READS or _is_evaluated(call):
                return Query(call, call.name in _PYTHON_WRITES, model, "orm")
    first = text_of(next(iter(call.arguments), None))
    if chain[-2].endswith(("session", "db")):
        if call.name == "get" and len(call.arguments) == 2 and _is_model(first):
            return Query(call, False, first, "orm")
        if call.name in ("execute", "exec", "scalar", "scalars") and first.startswith(("select(", "sa.select(")):
            return Query(call, False, "", "orm")
    return None


def _is_evaluated(call: Call) -> bool:
    """A Django queryset is lazy until something walks it."""
    parent = call.node.parent()
    if parent is None or parent.kind() in ("for_statement", "for_in_clause", "if_statement"):
        return True
    if parent.kind() == "assignment" and (statement := parent.parent()):
        name = text_of(parent.field("left"))
        if any(use in text_of(statement.next()) for use in (f" in {name}:", f" in {name}]", f"list({name})")):
            return True
    if call.name == "all" and "query" in call.chain:
        return True
    return parent.kind() == "argument_list" and text_of(parent.prev()) in ("list", "len", "set", "sum", "sorted")


def _go(call: Call) -> Query | None:
    if any(_HANDLE.match(name) for name in call.chain[:-1]) and call.name in _GO_READS | _GO_WRITES:
        target = text_of(next(iter(call.arguments), None)).lstrip("&").partition("{")[0]
        if len(call.arguments) == 1 and call.arguments[0].kind() in call.grammar.strings:
            return None  # it names the table of a statement that is only being built
        if target.lower().endswith("ctx"):  # Ent names the table after the handle
            target = next(name for handle, name in pairwise(call.chain) if _HANDLE.match(handle))
        return Query(call, call.name in _GO_WRITES, target if target.replace(".", "_").isidentifier() else "", "orm")
    # In Go a `repo` is as often a git repository.
    return None if call.chain[-2].lower().endswith("repo") and len(call.chain) == 2 else _by_repository(call)


def _java(call: Call) -> Query | None:
    query = _by_repository(call)
    return query and query._replace(style="orm") if query and query.table.endswith("Repository") else None


def _ruby(call: Call) -> Query | None:
    chain = call.chain
    is_model = _is_model(chain[0]) and chain[0] not in ("File", "Dir", "Find", "Rails", "Gem")
    if _RUBY_WRITES.match(call.name) and (is_model or call.name != "create"):
        return Query(call, True, chain[0] if is_model or len(chain) < 3 else chain[1], "orm")
    if call.node.field("block"):
        return None
    if (is_model and call.name in _RUBY_READS) or (
        "where" in chain and call.name in _RUBY_RELATION_READS | _RUBY_READS
    ):
        return Query(call, False, chain[0], "orm")
    return Query(call, False, "", "orm") if call.name in ("find_by", "find_by!") else None


_LIBRARIES: dict[str, Callable[[Call], Query | None]] = {
    "javascript": _javascript,
    "python": _python,
    "go": _go,
    "java": _java,
    "ruby": _ruby,
}
