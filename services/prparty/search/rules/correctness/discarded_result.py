from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line

_BUILDS_ERROR = {
    "python": regex(
        r"(?:\w+\.)*(?:[A-Z]\w*(?:Error|Exception)|Exception|Http404|PermissionDenied|(?:Http|Json)Response\w*|redirect)$"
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
        if is_error and call.callee not in ("self.redirect",) and not _is_switch_value(statement):
            yield Hit(
                first_line(node),
                title=f"`{call.callee}` is built and then dropped",
                explanation="It is neither raised nor returned, so the code carries on as if all were well.",
                fix="Raise or return it.",
                severity="high",
            )
        elif (
            call.name in copies
            and call.receiver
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
    near_misses=(Example("age.py", "def check(age):\n    if age < 0:\n        raise ValueError('negative')"),),
)
