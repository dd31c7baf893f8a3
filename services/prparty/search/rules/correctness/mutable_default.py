from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import assignment
from prparty.syntax.functions import Function
from prparty.syntax.nodes import text_of

_CONTAINERS = ("list", "dictionary", "set")
_MUTATORS = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear", "sort")
_FRESH_VALUE = regex(r"(?:\w+\.)*(?:now|utcnow|today|uuid4|uuid1|time)\(\)$")


def check(code: Code) -> Iterator[Hit]:
    for function in code.functions:
        for parameter in function.parameters:
            default, name = parameter.default, parameter.name
            if default and _FRESH_VALUE.match(default.text()):
                yield _frozen(default)
            elif default and default.kind() in _CONTAINERS and (fate := _fate(name, function, code)):
                yield Hit(
                    parameter.node,
                    title=f"The default of `{name}` is shared between calls",
                    explanation=f"Python builds `{excerpt(default.text())}` once. The function {fate} it, "
                    "so what one call puts there shows up in the next.",
                    fix=f"Default `{name}` to `None`, and build the value inside the function.",
                    severity="medium" if fate == "changes" else "low",
                    key=f"{name} {fate}",
                )
    for call in code.calls if "default=" in code.text else ():
        default = call.keywords.get("default") if call.name.endswith(("Field", "Column", "_column")) else None
        is_sql = default is not None and "func." in default.text()
        if default and _FRESH_VALUE.match(default.text()) and not is_sql and "migrations/" not in code.path:
            yield _frozen(default)


def _fate(name: str, function: Function, code: Code) -> str:
    """What the function does with the value, if it does more than read it."""
    body = text_of(function.body)
    if f" {name} = " in f" {body}":
        return ""
    targets = (assignment(node).targets[0].text() for node in code.document.nodes("assignment", within=function.node))
    is_stored_into = f" {name} += " in f" {body}" or any(target.startswith(f"{name}[") for target in targets)
    if is_stored_into or any(
        call.chain[:-1] == (name,) and call.name in _MUTATORS for call in code.document.calls(function.node)
    ):
        return "changes"
    mentions = (
        node.parent() for node in code.document.nodes("identifier", within=function.body) if node.text() == name
    )
    ways_out = ("assignment", "return_statement", "argument_list", "keyword_argument", "pair")
    return "hands on" if any(parent and parent.kind() in ways_out for parent in mentions) else ""


def _frozen(default: SgNode) -> Hit:
    return Hit(
        default,
        title=f"The default `{default.text()}` is worked out only once",
        explanation="It runs when the module loads, so every use gets that same value until the process restarts.",
        fix="Work it out at each use: in the function's body, or by passing the function without calling it.",
    )


RULE = Rule(
    id="mutable-default",
    kind="correctness/logic",
    severity="medium",
    about="""A Python default is a list, dict or set that gets changed or handed on, or a time or id that is frozen.

    Defaults are built once, when the module loads. A container that is only read is left alone.""",
    check=EachSide(check),
    languages={"python"},
    fires=(
        Example("tags.py", "def tag(name, tags=[]):\n    tags.append(name)\n    return tags"),
        Example("models.py", "class Note(Model):\n    made = DateTimeField(default=timezone.now())"),
    ),
    near_misses=(Example("tags.py", "def has(name, tags=[]):\n    return name in tags"),),
)
