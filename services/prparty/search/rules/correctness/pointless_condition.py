from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.control.conditions import OPERATIONS
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import parts, text_of

# `x != x` is the old test for NaN.
_ALIKE_IS_POINTLESS = ("==", "===", "<", ">", "<=", ">=", "&&", "||", "and", "or", "is")
_LITERALS = ("string", "number", "true", "false", "null")
_EQUALITIES = ("==", "===", "!=", "!==")


def check(code: Code) -> Iterator[Hit]:
    for node in code.nodes(*OPERATIONS):
        sides = node.children()
        if text_of(node.next()) == "!":  # the parser reads `a && b!` as `(a && b)!`
            continue
        if len(sides) == 3 and (verdict := _judge(sides[0], sides[1].text(), sides[2], code)):
            yield Hit(node, f"`{excerpt(node.text())}` {verdict[0]}", _ALWAYS, verdict[1])
    for branch in code.nodes("if_statement", "ternary_expression"):
        condition = branch.field("condition")
        tested = next(iter(parts(condition)), None)
        if tested and tested.kind() == "assignment_expression" and parts(tested)[-1].kind() in _LITERALS:
            yield Hit(tested, f"`{excerpt(tested.text())}` assigns instead of comparing", _ALWAYS, "Compare the two.")
        otherwise = branch.field("alternative")
        if otherwise and otherwise.kind() == "else_clause":
            otherwise = parts(otherwise)[0]
        if not condition or not otherwise:
            continue
        if (
            (again := otherwise.field("condition"))
            and again.text() == condition.text()
            and not otherwise.field("initializer")
        ):
            yield Hit(again, f"`{excerpt(again.text())}` is tested twice", "The second branch can never run.", _MEANT)


_ALWAYS = "The outcome doesn't depend on the value that was meant to be tested."
_MEANT = "Test the value that was meant."


def _judge(left: SgNode, operator: str, right: SgNode, code: Code) -> tuple[str, str] | None:
    if operator in _ALIKE_IS_POINTLESS and left.kind() == right.kind():
        text = left.text()
        # The test for NaN, and a guard that is merely said twice or gives its own value.
        is_harmless = operator in ("===", "&&", "and") and left.kind() == "identifier"
        holder = (left.parent() or left).parent()
        is_harmless |= operator == "&&" and holder is not None and holder.kind() in ("arguments", "jsx_expression")
        if text == right.text() and not is_harmless and "(" not in text and "<-" not in text and not text.isdigit():
            return "has the same thing on both sides", _MEANT
    if operator in _EQUALITIES and code.language in JAVASCRIPT:
        if right.kind() in ("array", "object") or right.text() == "NaN":
            return "never finds the two equal", "Test the length, the keys or `Number.isNaN` instead."
    elif operator in _EQUALITIES and code.language == "java" and right.kind() == "string_literal":
        return "compares references, not text", "Use `equals`."
    if operator in ("or", "||") and right.kind() == "string" and left.kind() in OPERATIONS:
        compared = left.children()
        if compared[1].text() in ("==", "===") and compared[2].kind() == "string" and len(right.text()) > 2:
            return "is always true", "Compare the value with each alternative."
    if operator in ("or", "||") and left.kind() == right.kind() and left.kind() in OPERATIONS:
        one, other = left.children(), right.children()
        is_same_test = one[0].text() == other[0].text() and one[1].text() == other[1].text() and "!=" in one[1].text()
        if is_same_test and one[2].kind() in code.grammar.strings and other[2].kind() in code.grammar.strings:
            return "is always true", "Join the two tests with `and`."
    return None


RULE = Rule(
    id="pointless-condition",
    kind="correctness/logic",
    severity="medium",
    about="""A condition compares a value with itself, repeats an earlier one, or can have only one outcome.

    It is nearly always a slip for another name or operator. `x != x` and `x === x`, which test for NaN,
    are left alone.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("a.js", "if (user.role = 'admin') open();"),
        Example("same.go", "package a\nfunc Same(a, b P) bool { return a.X == a.X && a.Y == b.Y }"),
        Example("state.py", "def done(state):\n    return state == 'paid' or 'sent'"),
        Example("state.ts", "const open = state !== 'paid' || state !== 'sent';"),
        Example("State.java", 'class State { boolean paid(String s) { return s == "paid"; } }'),
    ),
    near_misses=(
        Example("a.js", "classes('box', look.tone && look.tone);"),
        Example("rows.ts", "const isFull = rows[n] && rows[n]!.length >= most;"),
        Example("same.js", "const size = page && page && page.size;"),
        Example("same.js", "const isNumber = (x) => x === x;"),
        Example("tone.js", "const tone = isOn ? 'dark' : 'dark';"),
        Example("same.js", "const isNan = (x) => x !== x;\nconst tie = roll() === roll();"),
    ),
)
