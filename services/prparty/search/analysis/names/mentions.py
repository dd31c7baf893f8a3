"""How often a function names a variable. Comments and the keys of types and objects don't count."""

from bisect import bisect_left
from collections import defaultdict

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import field, first_line, offset, parts

READS_BY_NAME = ("locals()", "eval(", "binding")
_EXCUSED = regex(r"noqa|nolint|pylint:|pyright:|eslint-disable|biome-ignore|@ts-|rubocop:|SuppressWarnings")


def mentions_within(function: SgNode, name: str, code: Code) -> int:
    """The function must be in view."""
    nodes, place = code.shared(_by_name).get(name, []), function.range()
    return bisect_left(nodes, place.end.index, key=offset) - bisect_left(nodes, place.start.index, key=offset)


def is_excused(node: SgNode, code: Code) -> bool:
    """Whether a linter is silenced on its line or the one above."""
    line = first_line(node)
    return _EXCUSED.search("\n".join(code.document.lines[max(line - 2, 0) : line])) is not None


def picked_names(pattern: SgNode) -> list[SgNode]:
    """The names in `{ a, b: c, d = 1 }`. Beside `...rest` there are none, since naming a key keeps it out of that."""
    entries = parts(pattern) if pattern.kind() == "object_pattern" else []
    if any(entry.kind() == "rest_pattern" for entry in entries):
        return []
    return [name for entry in entries if (name := field(entry, "value", "left") or entry).is_leaf()]


def _by_name(code: Code) -> dict[str, list[SgNode]]:
    found = defaultdict(list)
    for node in code.nodes(*code.grammar.identifiers, "hash_key_symbol"):  # Ruby's `pay(total:)` reads `total`
        found[node.text()].append(node)
    return found
