"""The names that a file gives to things which other files use."""

from collections.abc import Iterator

from prparty.domain.messages import is_english_catalogue
from prparty.domain.patterns import regex
from prparty.search.engine.subjects import Code
from prparty.syntax.grammars import TYPE_DECLARATIONS
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, field, first_line

_MEMBERS = ("field_declaration", "public_field_definition", "field_definition", "method_signature", "enum_constant")
_KEY = regex(r"""\s*"?([\w.-]{1,200})"? ?[:=]""")
_SETTING = regex(r"""\b(?:process\.env\.|(?:[Gg]etenv\(|environ(?:\.get\(|\[)|ENV(?:\.fetch\(|\[))["'])(\w+)""")


def declared_names(code: Code) -> Iterator[tuple[int, str]]:
    """On changed lines: functions, types, fields, constants, environment variables and the keys of messages."""
    if code.language in CODE:
        yield from _in_program(code)
        yield from ((number, name) for number, line in code.file.added for name in _SETTING.findall(line))
    elif is_english_catalogue(code.path):
        yield from ((number, key[1]) for number, line in code.file.added if (key := _KEY.match(line)))


def _in_program(code: Code) -> Iterator[tuple[int, str]]:
    grammar = code.grammar
    for node in code.nodes(*grammar.functions, *grammar.classes, *grammar.assignments, *TYPE_DECLARATIONS, *_MEMBERS):
        name = field(node, "name", "property", "left")
        if not name or not code.is_changed(name) or not name.text().isidentifier():
            continue
        is_local = (
            enclosing(node, (*grammar.functions, *grammar.closures, *grammar.loops, *grammar.conditionals)) is not None
        )
        # An override, or a Go field with a tag, may have to spell it as someone else did.
        is_given = "@Override" in node.text()[:200] or node.field("tag") is not None
        if not is_local and not is_given:
            yield first_line(name), name.text()
