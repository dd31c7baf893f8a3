from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statements
from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Assignment, Call, assignment
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, text_of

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
    yield from _overwritten(code)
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


def _overwritten(code: Code) -> Iterator[Hit]:
    """A branch ends by setting a variable, and the statement after the branch sets it again."""
    for branch in code.nodes("if_statement"):
        following = branch.next()
        while following and following.kind().endswith("comment"):
            following = following.next()
        again = None if branch.field("alternative") else _plain_assignment(following)
        first = again and _plain_assignment(next(reversed(statements(branch.field("consequence"))), None))
        if not again or not first or (name := first.targets[0].text()) != again.targets[0].text() or name == "_":
            continue
        # Anything may read a field or a global, and a handler may read what was set before a failure.
        is_private = is_local(code.document, branch, name) and not enclosing(branch, ("try_statement",))
        if is_private and name not in identifiers_in(again.values[0].text()):
            yield Hit(
                first.node,
                title=f"The value given to `{name}` is overwritten at once",
                explanation=f"Line {first_line(again.node)} sets `{name}` again whether or not the branch ran, "
                "so this value is never used.",
                fix=f"Put line {first_line(again.node)} in an `else`, or leave the branch early.",
            )


def _plain_assignment(statement: SgNode | None) -> Assignment | None:
    node = statement.child(0) if statement and statement.kind() == "expression_statement" else statement
    if node is None or not node.kind().startswith("assignment") or text_of(node.child(1)) != "=":
        return None
    found = assignment(node)
    return found if len(found.targets) == 1 and found.targets[0].kind() == "identifier" else None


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
    about="""An error or a response is built but not raised or returned, or a value is worked out and then lost.

    That is a call that returns a copy and is ignored, or a variable that a branch sets and the next statement sets
    again. Either way the line does nothing.""",
    check=EachSide(check),
    languages=CODE - {"ruby"},
    fires=(
        Example(
            "text.go",
            "package a\nfunc text(n Node) string {\n\tvar s string\n\tif n.IsNote {\n\t\ts = note(n)\n\t}\n"
            "\ts = inner(n)\n\treturn s\n}",
        ),
        Example(
            "fee.py",
            "def fee(order, cost):\n    if order.free:\n        cost = 0\n    cost = order.total\n    return cost",
        ),
        Example("age.py", "def check(age):\n    if age < 0:\n        ValueError('negative')"),
        Example("name.ts", "function tidy(name: string) {\n  name.trim();\n  return name;\n}"),
    ),
    near_misses=(
        Example(
            "fee.py",
            "def fee(order, cost):\n    if order.free:\n        cost = 0\n    cost = round(cost)\n    return cost",
        ),
        Example("feed.ts", "function tidy() {\n  this.cache.trim();\n}"),
        Example("app.py", "from bottle import redirect\n\ndef home():\n    redirect('/start')"),
        Example("age.py", "def check(age):\n    if age < 0:\n        raise ValueError('negative')"),
    ),
)
