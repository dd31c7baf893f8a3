from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, names_secret, vocabulary
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.sinks import is_tooling, quoted
from prparty.search.analysis.security.string_building import pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import parts

_LEVELS = ("log", "trace", "debug", "info", "warn", "warning", "error", "exception", "critical", "fatal", "print")
_METHODS = tuple(
    form for level in _LEVELS for form in (level, level.title(), f"{level.title()}f", f"{level.title()}ln")
)
_LOGGER = regex(r"(?i)log|^console$|^zap$")
_REFERENCE = regex(r"[@\w.?]+(?:\[[\"':]?[\w-]+[\"']?\])?$")
_NOT_THE_VALUE = vocabulary(
    "has is use uses should can needs need with include require requires show allow enable force skip send "
    "fallback disable "
    "num max next page masked hashed redacted encrypted missing valid invalid cancellation tpl template "
    "device push fcm sync continuation public"
)
_ABOUT_CREDENTIALS = regex(r"(?i)auth|session|login|bearer|jwt|reset|api|access|refresh|invit|verif|secret")

# A first password has to reach the operator somehow.
_HANDED_OVER = regex(
    r"(?i)generated|initial|temporary|\byour\b|\bdefault\b|(?:setup|install|bootstrap) (?:token|secret)"
)
_COMMANDS = regex(r"(?:^|/)(?:cli|cmd|commands?)[/.]")
_AMBIGUOUS = (("pass",), ("pwd",), ("credential",))


def check(code: Code) -> Iterator[Hit]:
    if is_tooling(code.path) or _COMMANDS.search(code.path):
        return
    for call in code.calls_to(*_METHODS):
        if any(_LOGGER.search(name) for name in call.chain[:-1]) and not _HANDED_OVER.search(call.node.text()[:400]):
            for value in _printed(call):
                context = f"{code.path} {call.node.text()[:400]}"
                if _is_secret(value.text(), context) and not _is_label(code, value):
                    yield Hit(
                        value,
                        title=f"{quoted(value)} is written to the log",
                        explanation="Logs are kept for long, copied to other systems and read by many, and each "
                        "reader can then use this credential.",
                        fix=f"Leave {quoted(value)} out of the message, or log an identifier in its place.",
                        key=value.text(),
                    )


def _printed(call: Call) -> Iterator[SgNode]:
    pending = [*call.arguments, *call.keywords.values()]
    while pending:
        node = pending.pop()
        inner = as_call(node, call.grammar)
        if inner and inner.name in ("String", "Any", "Str", "str", "stringify"):  # structured fields
            pending += inner.arguments[-1:]
        elif node.kind() in ("object", "dictionary", "hash"):
            pending += [part.field("value") or part for part in parts(node)]
        else:
            yield from (piece for piece in pieces(node, call.grammar) if not isinstance(piece, str))


def _is_label(code: Code, value: SgNode) -> bool:
    """A constant such as `ProxyPassword = "proxy.password"` names a setting, and a masked value is no secret."""
    flow = code.shared(DataFlow)
    given = flow.values(value)
    return bool(given) and all(flow.origin(node).trust == Trust.SAFE or node.text()[:1] == "!" for node in given)


def _is_secret(text: str, context: str) -> bool:
    if len(text) > 200 or not _REFERENCE.match(text):
        return False
    name = text.rpartition(".")[2].rpartition("[")[2]
    words = name_words(name)
    if words[-1:] == ("token",) and not _ABOUT_CREDENTIALS.search(context):  # parsers and pagers have them too
        return False
    is_header = words in (("authorization",), ("cookie",)) and "header" in text.lower()
    return is_header or (names_secret(name) and words not in _AMBIGUOUS and _NOT_THE_VALUE.isdisjoint(words))


RULE = Rule(
    id="secret-in-log",
    kind="security/secrets",
    severity="medium",
    about="""A password, token or key is written to a log.

    Values are judged by their names. A secret's length, its id, whether it is set, and a first password that is shown
    to the operator are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("log", "Log", "LOG", "console."),
    references=("CWE-532",),
    fires=(
        Example("login.py", 'logger.info(f"signing in {name} with {form.password}")'),
        Example("client.go", 'package client\nfunc Dial() { slog.Debug("dial", slog.String("key", cfg.APIKey)) }'),
    ),
    near_misses=(
        Example("setup.py", 'logger.info(f"Generated the first password: {password}")'),
        Example("mail.js", "log.error('cannot render', mails.TplForgotPassword);"),
        Example("login.js", "logger.info('password changed', { user: user.id, size: token.length });"),
    ),
)
