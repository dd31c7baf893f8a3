from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.switches import is_for_development, is_optional
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import text_of

_REPLIES = ("send", "json", "JSON", "jsonify", "JsonResponse", "HttpResponse", "Response", "HTTPException", "render")
_TRACE = regex(r"\b(?:e|err|error|ex|exc|exception)\.(?:stack|backtrace)\b|\bformat_exc\(|\bdebug\.Stack\(")
_CHOICE = regex(r" \? |&&")
_BY_MODE = regex(r"(?i)debug\b(?!\.Stack)|NODE_ENV|is_?dev|development|production")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls_to(*_REPLIES) if not is_for_development(code.path) else ():
        given = text_of(call.node.field("arguments"))
        is_reply = call.name != "send" or call.chain[0] in ("res", "response", "reply")
        trace = _TRACE.search(given)
        if not (trace and is_reply) or _BY_MODE.search(given) or is_optional(call.node, code):
            continue
        if not _CHOICE.search(given[: trace.start()].rpartition("\n")[2]):
            yield Hit(
                call.node,
                title=f"`{trace[0].rstrip('(')}` is sent to the caller",
                explanation="A stack trace shows file paths, libraries and often queries or data to whoever causes "
                "an error.",
                fix="Log the trace, and answer with a short message.",
            )


RULE = Rule(
    id="stack-trace-exposed",
    kind="security/exposure",
    severity="low",
    about="""A response carries a stack trace.

    A trace that is sent only in development is left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=(".stack", ".backtrace", "format_exc", "debug.Stack"),
    references=("CWE-209",),
    fires=(Example("errors.js", "app.use((err, req, res, next) => res.status(500).json({ trace: err.stack }));"),),
    near_misses=(
        Example("errors.js", "const fail = (err, res) => res.json({ trace: live ? null : err.stack });"),
        Example("errors.js", "app.use((err, req, res) => res.json({ trace: isDev ? err.stack : '' }));"),
    ),
)
