"""The steps that Django, Alembic, Rails, Knex, Kysely, Sequelize, TypeORM and db-migrate write as calls."""

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.database.sql import Step
from prparty.syntax.calls import Call
from prparty.syntax.nodes import first_line, text_of

# Names without underscores, in lower case.
_ACTIONS = {
    name: action
    for action, names in {
        "create_table": ("createtable", "createtableifnotexists", "createmodel"),
        "drop_table": ("droptable", "droptableifexists", "deletemodel"),
        "add_column": ("addcolumn", "addfield", "addreference"),
        "drop_column": ("dropcolumn", "removecolumn", "removefield", "removereference"),
        "create_index": ("createindex", "addindex"),
        "rename": ("renamecolumn", "renametable", "renamefield", "renamemodel"),
        "copy": ("runpython", "updateall", "updatecolumns"),
    }.items()
    for name in names
}
_TABLE_BLOCKS = ("alterTable", "table", "batch_alter_table")
_FIRST_NAME = regex(r"""["'`:]([\w.]+)([#$]?\{|["'] ?[+%])?""")
_REQUIRED = regex(r"nullable=False|(?:null|allowNull|isNullable): false|notNull: true|\.notNullable\(")
_HAS_DEFAULT = regex(
    r"server_default|default(?:Value)?(?::|\s*=>)|\.default(?:To)?\(|autoIncrement|[gG]enerated|Identity\(|Computed\("
    r"|serial|\bas: |primary_?[kK]ey|\.\.\.\w|\*\*\w"
)
_CONCURRENT = regex(r"(?i)concurrently(?!\s*[=:]\s*false)")


def step_of(call: Call) -> Step | None:
    action = _ACTIONS.get(call.name.replace("_", "").lower())
    if action is None and call.name != "notNullable":
        return None
    line = first_line(call.node)
    table = _chained_table(call) or _surrounding_table(call)
    if action == "add_column" and "createTable" in call.chain:  # part of a new table, and no step of its own
        return None
    if action is None:
        return _knex_column(call, table)
    given = call.arguments or [call.keywords[key] for key in ("model_name", "name") if key in call.keywords]
    names = [_name_in(argument.text()) for argument in given]
    if call.name == "create_index" and not table:  # Alembic names the index first
        names = names[1::-1]
    if call.name == "createIndex" and "schema" in call.chain:  # Kysely names the table further on
        names = [_name_in(_whole_chain(call).text().partition(".on(")[2]), *names]
    table, name, *_ = [*([table] if table else []), *names, "", ""]
    text = text_of(call.node.field("arguments"))
    required = bool(_REQUIRED.search(text)) and not _HAS_DEFAULT.search(text)
    concurrent = bool(_CONCURRENT.search(text))
    return Step(action, table, "" if action.endswith("_table") else name, line, required, concurrent)


def _name_in(text: str) -> str:
    """ "?" stands for a name that is worked out when the migration runs."""
    match = _FIRST_NAME.search(text.replace(": ", " "))
    return match[1].rpartition(".")[2] if match and not match[2] else "?"


def _chained_table(call: Call) -> str:
    """The table in Kysely's `alterTable("books").addColumn(…)`."""
    is_chained = "alterTable" in call.chain[:-1] and call.name.endswith("Column")
    return _name_in(call.node.text().partition("alterTable(")[2]) if is_chained else ""


def _surrounding_table(call: Call) -> str:
    """The table of the `alterTable` callback or `batch_alter_table` block that holds the call."""
    for ancestor in call.node.ancestors():
        if ancestor.kind() == "with_statement" and "batch_alter_table(" in (heading := text_of(ancestor.child(1))):
            return _name_in(heading)
        if ancestor.kind() == "call_expression":
            outer = Call(ancestor, call.grammar)
            if outer.name in _TABLE_BLOCKS and len(outer.arguments) == 2 and "schema" not in call.chain:
                return _name_in(outer.arguments[0].text())
    return ""


def _whole_chain(call: Call) -> SgNode:
    whole = call.node
    while (parent := whole.parent()) and parent.kind() in ("member_expression", "call_expression"):
        whole = parent
    return whole


def _knex_column(call: Call, table: str) -> Step | None:
    whole = _whole_chain(call)
    text = whole.text()
    if not table or ".alter(" in text:
        return None
    return Step("add_column", table, _name_in(text), first_line(whole), required=not _HAS_DEFAULT.search(text))
