from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.reach import is_module
from prparty.search.analysis.text.wording import name_counts
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Assignment, Call
from prparty.syntax.functions import declaration_of
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, parts, unwrap

_READS_BY_NAME = ("locals()", "eval(", "binding", "lombok", "/* global", "/* exported")
_THROWAWAY = regex(r"(?:^|/)(?:demos?|migrations?|examples?|seeds?|scripts?|benchmarks?)[/.]")
_EXCUSED = regex(r"noqa|pylint:|eslint-disable|biome-ignore|@ts-|rubocop:|SuppressWarnings")
_CUSTOMARY = regex(r"(?i)_|log(?:ger)?$")
_ANY_RESULT = regex(r"(?i)\w*(?:res|resp|response|result|output)|r|ret|rv|out|stdout|ok|unused|ignored?|dummy")
_EFFECT = regex(
    r"(?:create|insert|update|upsert|delete|save|add|send|post|put|run|exec|start|register|subscribe|watch|listen"
    r"|set|pop|validate|verify|check|require|ensure|assert|get_object_or)(?![a-z])"
)


def check(code: Code) -> Iterator[Hit]:
    named = [(each, each.targets[0].text()) for each in code.assignments if _sets_one_name(each)]
    if not named or _THROWAWAY.search(code.path):
        return
    writes, counts = Counter(name for _, name in named), code.shared(name_counts)
    for assigned, name in named:
        if (
            counts[name] == writes.pop(name, 0)
            and (counts[name] == 1 or not code.file.is_new)
            and not _is_meant(assigned, name, code)
            and _is_confined(assigned, name, code)
        ):
            yield Hit(
                first_line(assigned.node),
                title=f"`{name}` is set and never read",
                explanation=f"Nothing reads `{name}`, so either its use was forgotten or it is dead code.",
                fix=f"Use `{name}` where it is meant to act, or delete it.",
                key=name,
            )


def _is_meant(assigned: Assignment, name: str, code: Code) -> bool:
    """A call that is made for its effect loses nothing by a name for its result."""
    line = first_line(assigned.node)
    if _CUSTOMARY.match(name) or _EXCUSED.search("\n".join(code.document.lines[max(line - 2, 0) : line])):
        return True
    if any(value.kind() == "new_expression" and parts(value.field("arguments")) for value in assigned.values):
        return True  # widgets and observers attach themselves to what they are given
    calls = [
        Call(node, code.grammar)
        for value in assigned.values
        if (node := unwrap(value, code.grammar)).kind() in code.grammar.calls
    ]
    return any(_ANY_RESULT.fullmatch(name) or _EFFECT.match(call.name) or call.name == "require" for call in calls)


def _sets_one_name(assigned: Assignment) -> bool:
    if len(assigned.targets) != 1 or assigned.targets[0].kind() != "identifier":
        return False
    return not any(value.kind() in ("arrow_function", "function_expression") for value in assigned.values)


def _is_confined(assigned: Assignment, name: str, code: Code) -> bool:
    """Whether only this file's text could read it."""
    text, node = code.document.text, assigned.node
    if any(sign in text for sign in (*_READS_BY_NAME, f"global {name}")):
        return False
    function = code.document.function_around(node)
    if code.language in JAVASCRIPT:
        is_local = function is not None or code.shared(is_module)
        is_shown = declaration_of(node).text().startswith(("export", "declare"))
        return is_local and node.kind() == "variable_declarator" and not is_shown
    if code.language == "java":
        holder = node.parent()
        if not holder or node.kind() != "variable_declarator":
            return False
        modifiers = parts(holder)[0].text()
        is_constant = modifiers.startswith("private static") and not name.startswith("serial")
        return is_constant or holder.kind() == "local_variable_declaration"
    scope = enclosing(node, code.grammar.functions + code.grammar.classes)
    return scope is not None and scope.kind() in code.grammar.functions


_TOTAL = "def total(items):\n    tax = rate(items)\n    return sum(items)%s"

RULE = Rule(
    id="unused-variable",
    kind="architecture/dead_code",
    severity="low",
    about="""A local variable or private constant is set and never read, being new or having lost its last use.

    Either its use was forgotten, or it is left from an earlier draft. Tests, scripts, loggers, names that start with
    an underscore, the result of a call that is made for its effect and whatever another file could read are left
    alone. Go's compiler makes this check itself.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"python", "java", "ruby"},
    whole_files=True,
    fires=(
        Example("cart.py", _TOTAL % "", _TOTAL % " + tax"),
        Example("cart.py", _TOTAL % ""),
        Example("cart.js", "function add() {\n  let busy = false;\n  save(() => { busy = true; });\n}", "add();"),
        Example("Cart.java", "class Cart {\n  private static final int LIMIT = 9;\n}"),
    ),
    near_misses=(
        Example("chart.js", "function draw(chart) {\n  const legend = new Legend({ chart });\n}"),
        Example("Cart.java", "class Cart {\n  private static final Logger log = loggerOf(Cart.class);\n}"),
        Example("cart.py", _TOTAL % " * 2", _TOTAL % ""),
        Example("cart.js", "async function pay() {\n  const res = await api.charge();\n}"),
        Example("cart.py", "LIMIT = 9\n\ndef form():\n    class Meta:\n        model = Cart\n    return Meta"),
        Example("cart.ts", "export const LIMIT = 9;"),
    ),
)
