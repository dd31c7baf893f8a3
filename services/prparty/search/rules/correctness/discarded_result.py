from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.names.callers import is_local
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line

_BUILDS_ERROR = {
    "python": regex(
        r"(?:\w+\.)*(?!(?:Log|Set|Show|Print|Raise|Handle|Report|On|Add)[A-Z])"
        r"(?:[A-Z]\w*(?:Error|Exception)|Exception|Http404|PermissionDenied|(?:Http|Json)Response\w*)$|redirect$"
    ),
    "go": regex(r"fmt\.Errorf$|errors\.(?:New|Wrapf?)$|status\.Errorf?$|echo\.NewHTTPError$"),
}
_CONSTRUCTS_ERROR = regex(r"\w*(?:Error|Exception)$")
_RETURNS_A_COPY = {
    "python": (
        "strip",
        "lstrip",
        "rstrip",
        "lower",
        "upper",
        "order_by",
        "exclude",
        "select_related",
        "prefetch_related",
    ),
    "go": ("TrimSpace", "ToLower", "ToUpper", "ReplaceAll", "TrimPrefix", "TrimSuffix"),
    "java": ("trim", "toLowerCase", "toUpperCase", "substring"),
    "javascript": ("trim", "toLowerCase", "toUpperCase", "concat", "toSorted"),
}
_AMBIGUOUS = ("trim", "concat", "lower", "upper", "exclude", "order_by")


def check(code: Code) -> Iterator[Hit]:
    builds_error = _BUILDS_ERROR.get(code.language)
    copies = _RETURNS_A_COPY["javascript" if code.language in JAVASCRIPT else code.language]
    for statement in code.nodes("expression_statement"):
        node = statement.child(0)
        if node is None or node.kind() not in code.grammar.calls:
            continue
        call = Call(node, code.grammar)
        is_error = (
            builds_error.match(call.callee)
            if builds_error
            else call.is_construction and _CONSTRUCTS_ERROR.match(call.name)
        )
        if is_error and (call.name != "redirect" or _returns_redirects(code)) and not _is_switch_value(statement):
            yield Hit(
                first_line(node),
                title=f"`{call.callee}` is built and then dropped",
                explanation="It is neither raised nor returned, so the code carries on as if all were well.",
                fix="Raise or return it.",
                severity="high",
            )
        elif (
            call.name in copies
            and _is_on_plain_value(call, code)
            and not _is_switch_value(statement)
            and not enclosing(node, ("try_statement",))
        ):
            yield Hit(
                first_line(node),
                title=f"The result of `{call.callee}` is dropped",
                explanation=f"`{call.name}` returns a new value and leaves the original as it was, "
                "so this line does nothing.",
                fix="Assign the result.",
            )


def _returns_redirects(code: Code) -> bool:
    """In some frameworks `redirect` raises."""
    return any(word in code.document.text for word in ("django", "flask", "return redirect("))


def _is_on_plain_value(call: Call, code: Code) -> bool:
    """Caches, windows and builders have methods of the same names, which do change them."""
    if call.receiver is None or code.language == "go":
        return call.chain[0] in ("strings", "bytes")
    return call.name not in _AMBIGUOUS or is_local(code.document, call.node, call.receiver.text())


def _is_switch_value(statement: SgNode) -> bool:
    parent = statement.parent()
    return parent is not None and parent.kind() == "switch_rule"


RULE = Rule(
    id="discarded-result",
    kind="correctness/logic",
    severity="medium",
    about="""An error or a response is built but not raised or returned, or a call that returns a copy is ignored.

    Either way the line does nothing.""",
    check=EachSide(check),
    languages=CODE - {"ruby"},
    fires=(
        Example("age.py", "def check(age):\n    if age < 0:\n        ValueError('negative')"),
        Example("name.ts", "function tidy(name: string) {\n  name.trim();\n  return name;\n}"),
    ),
    near_misses=(
        Example("feed.ts", "function tidy() {\n  this.cache.trim();\n}"),
        Example("app.py", "from bottle import redirect\n\ndef home():\n    redirect('/start')"),
        Example("age.py", "def check(age):\n    if age < 0:\n        raise ValueError('negative')"),
    ),
)
