from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.text.documentation import documented
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, text_of

_LITERAL = r"""(-?\d+(?:\.\d+)?(?![\w%]|\.\d| ?[a-z*])|[Tt]rue\b|[Ff]alse\b|"[^"\n]{0,60}"|'[^'\n]{0,60}')"""
_STATED = regex(r"(?:[Dd]efaults? (?:to|is)|[Dd]efault(?: value is)?[:=]?) ?`{0,2}" + _LITERAL)
_JSDOC_DEFAULT = regex(r"\[\w+ ?= ?" + _LITERAL)
_IS_LITERAL = regex(_LITERAL)
_ENTRY_START = regex(
    r"\s*(?:[-*] |[@:]param (?:\{.{0,200}\} )?\[?(?:\w+ (?=\w+:))?)?`{0,2}(\w+)(?:[`:=\]]| [-(:]| (?=.*))"
)
_HELP_KEYS = ("help", "help_text", "description")


def check(code: Code) -> Iterator[Hit]:
    for name, actual, text, line in (*_parameters(code), *_options(code)):
        stated = _STATED.search(text) or _JSDOC_DEFAULT.search(text)
        if stated and _IS_LITERAL.fullmatch(actual) and _value(stated[1]) != _value(actual):
            yield Hit(
                line,
                title=f"`{name}` defaults to {actual}, not {stated[1]} as documented",
                explanation=f"Whoever leaves it out expects {stated[1]} and gets {actual}.",
                fix=f"Document the default as {actual}.",
                key=f"{name} {actual} {stated[1]}",
            )


def _value(literal: str) -> str | float:
    bare = literal.strip("\"'").lower()
    return float(bare) if bare.lstrip("-").replace(".", "", 1).isdecimal() else bare


def _parameters(code: Code) -> Iterator[tuple[str, str, str, int]]:
    """Each line of a doc comment, with the parameter whose entry it belongs to."""
    for function, doc in code.shared(documented):
        defaults = {each.name: text_of(each.default) for each in function.parameters}
        current = None
        for line, text in enumerate(doc.text.split("\n"), doc.span[0]):
            entry = _ENTRY_START.match(text)
            if entry and entry[1] in defaults:
                current = entry[1]
            elif not text.strip() or text.startswith(("@", ":", "-", "*")) or ":" in text.partition("efault")[0]:
                current = None
            # An empty or zero default usually stands for one that is worked out later.
            if current and _value(defaults[current]) not in ("", 0, -1):
                yield current, defaults[current], text, line


def _options(code: Code) -> Iterator[tuple[str, str, str, int]]:
    for call in code.calls if code.language == "python" else ():
        text = next((call.keywords[key] for key in _HELP_KEYS if key in call.keywords), None)
        if text and "default" in call.keywords and _value(actual := call.keywords["default"].text()) not in ("", 0):
            name = string_value(call.arguments[0], code.grammar) if call.arguments else None
            yield name or call.name, actual, text.text()[1:-1], first_line(text)


_RETRY = 'def send(tries={}):\n    """Sends it.\n\n    :param tries: how often to try. Defaults to 3.\n    """'

RULE = Rule(
    id="doc-wrong-default",
    kind="docs/outdated",
    severity="low",
    about="""A doc comment or a help text states a default that the code doesn't have.

    Only literal defaults are compared, since `None` often stands for one that is worked out later.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("mail.py", _RETRY.format(5), before=_RETRY.format(3)),
        Example("mail.js", "/** @param {number} [tries=3] how often */\nfunction send(tries = 5) {}"),
        Example("cli.py", 'parser.add_argument("--port", default=80, help="the port (default: 8080)")'),
    ),
    near_misses=(Example("mail.py", _RETRY.format(None)), Example("mail.py", _RETRY.format(3.0))),
)
