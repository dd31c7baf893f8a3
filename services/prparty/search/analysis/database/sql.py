"""SQL scripts as statements. It reads just enough of any dialect to say what a migration does."""

from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.patterns import regex

_OPAQUE = regex(
    r"(?s)--[^\n]*|(?m:^[ \t]*#[^\n>]*$)|/\*.*?(?:\*/|\Z)|'(?:[^'\\]|\\.)*+(?:'|\Z)|\$([A-Za-z_]*)\$.*?(?:\$\1\$|\Z)"
)
_VISIBLE = regex(r"[^\n]")
_STATEMENT = regex(r"[^;\s][^;]*")
_NAME = r"""(?:[\w"`\[\]]+\.)?["`\[]?([\w?]+)["`\]]?"""
_EXISTS = r"(?:if\s+(?:not\s+)?exists\s+)?+"
_HEADS = {
    "create_table": regex(rf"(?i)create\s+(?:\w+\s+)?table\s+{_EXISTS}{_NAME}"),
    "drop_table": regex(rf"(?i)drop\s+table\s+{_EXISTS}{_NAME}"),
    "empty_table": regex(rf"(?i)(?:truncate\s+(?:table\s+)?|delete\s+from\s+(?=\S+\s*$)){_NAME}"),
    "copy": regex(rf"(?i)(?:update|insert\s+(?:\w+\s+){{0,2}}?into)\s+{_NAME}"),
    "alter": regex(rf"(?i)alter\s+table\s+{_EXISTS}(?:only\s+)?{_NAME}\s*"),
}
_CREATE_INDEX = regex(
    rf"(?i)create\s+(?:unique\s+)?index\s+(?:concurrently\s+)?{_EXISTS}(?:{_NAME}\s+)??on\s+(?:only\s+)?{_NAME}"
)
_DROP_INDEX = regex(rf"(?i)drop\s+index\s+(?:concurrently\s+)?{_EXISTS}{_NAME}")
_NOT_A_COLUMN = r"(?!(?:constraint|index|key|primary|foreign|unique|check|fulltext|partition|column)\b)"
_CLAUSES = {
    "add_column": regex(rf"(?i)add\s+(?:column\s+)?{_EXISTS}{_NOT_A_COLUMN}{_NAME}"),
    "drop_column": regex(rf"(?i)drop\s+(?:column\s+)?{_EXISTS}{_NOT_A_COLUMN}{_NAME}"),
    "change_type": regex(rf"(?i)alter\s+(?:column\s+)?{_NAME}\s+(?:set\s+data\s+)?type\b"),
    "rename": regex(rf"(?i)rename\s+(?:column\s+|to\s+)?{_NAME}"),
}
_CLAUSE = regex(r"(?:[^,(]|\([^()]*+(?:\([^()]*+\)[^()]*+)*+\))++")
_FILLS_ITSELF = regex(r"(?i)\bdefault\b|serial\b|\bgenerated\b|\bidentity\b|auto_?increment")
_NOT_NULL = regex(r"(?i)\bnot\s+null\b")
_INSERT = regex(
    r"(?i)\s*insert\s+into\s+[^\s(]+\s*\(([^()]*+)\)\s*values\s*"
    r"\(((?:[^()]++|\([^()]*+(?:\([^()]*+\)[^()]*+)*+\))*+)\)"
)
_FILLED_IN = regex(r"[…{\[\\]|%[^s(]|\.\.\.|:\w*(?:csv|list)\b|\?\?")

RESERVED = "group|order|from|where|table|to|when|having|limit|union"
RESERVED_COLUMN = regex(
    rf"(?i)(?:[(,]|\badd\s+column\b)\s*({RESERVED})\s+(?:text|varchar|(?:big|small)?int|integer|bool|boolean|uuid)"
    r"(?=\s*(?:[,()]|$|not\b|null\b|default\b))"
)
EQUALS_NULL = regex(r"""(?i)\b(?:where|and|or)\s+([\w."`]+\s*(?:!?=|<>)\s*null)\b""")


class Statement(NamedTuple):
    line: int
    text: str  # with comments and the insides of strings blanked out


class Step(NamedTuple):
    """One thing that a migration does."""

    action: str  # a key of _HEADS or _CLAUSES, "create_index" or "drop_index"
    table: str
    name: str  # of the column or index
    line: int
    required: bool = False  # a column that is NOT NULL and has no default
    concurrent: bool = False

    @property
    def label(self) -> str:
        return ".".join(filter(None, (self.table, self.name)))


def split_statements(script: str, line: int = 1) -> Iterator[Statement]:
    text = masked(script)
    position = 0
    for match in _STATEMENT.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield Statement(line, match[0].rstrip())


def masked(script: str) -> str:
    """With comments and the insides of strings blanked out."""
    return _OPAQUE.sub(lambda match: _blank(match[0]), script)


def uneven_insert(text: str) -> tuple[int, int] | None:
    """The numbers of columns and of values in a masked `INSERT`, where they differ."""
    match = _INSERT.match(text)
    if match is None or _FILLED_IN.search(match[0]):
        return None
    columns, values = (len(_CLAUSE.findall(listed.strip())) for listed in match.groups())
    # Some drivers spread a list over a lone placeholder.
    return (columns, values) if columns != values > 1 else None


def _blank(text: str) -> str:
    blank = _VISIBLE.sub(" ", text)
    return f"'{blank[1:-1]}'" if text[0] in "'$" else blank


def steps_in(statement: Statement) -> Iterator[Step]:
    line, text = statement
    if match := _CREATE_INDEX.match(text):
        concurrent = "concurrently" in match[0].lower()
        yield Step("create_index", match[2], (match[1] or ""), line, concurrent=concurrent)
    elif match := _DROP_INDEX.match(text):
        yield Step("drop_index", "", match[1], line)
    for action, head in _HEADS.items():
        if match := head.match(text):
            if action == "alter":
                yield from _alterations(match[1], statement, match.end())
            else:
                yield Step(action, match[1], "", line)


def _alterations(table: str, statement: Statement, start: int) -> Iterator[Step]:
    line, position = statement.line, 0
    for clause in _CLAUSE.finditer(statement.text, start):
        text = clause[0].lstrip()
        line += statement.text.count("\n", position, clause.end() - len(text))
        position = clause.end() - len(text)
        for action, pattern in _CLAUSES.items():
            if match := pattern.match(text):
                required = bool(_NOT_NULL.search(text)) and not _FILLS_ITSELF.search(text)
                yield Step(action, table, match[1], line, required)
