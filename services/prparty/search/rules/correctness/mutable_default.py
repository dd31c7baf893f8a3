from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import assignment
from prparty.syntax.functions import Function, Parameter
from prparty.syntax.nodes import enclosing, first_line, text_of

_CONTAINERS = ("list", "dictionary", "set")
_MUTATORS = ("append", "extend", "insert", "add", "update", "setdefault")
_FRESH_VALUE = regex(r"(?:\w+\.)*(?:now|utcnow|today|uuid4|uuid1|time\.time)\(\)$")


def check(code: Code) -> Iterator[Hit]:
    for function in code.functions:
        # An inner function is defined anew by each call of the outer one.
        for parameter in [] if code.document.function_around(function.node) else function.parameters:
            default, name = parameter.default, parameter.name
            if default and _FRESH_VALUE.match(default.text()):
                yield _frozen(default)
            elif default and default.kind() in _CONTAINERS and _is_shared(parameter, function, code):
                yield Hit(
                    parameter.node,
                    title=f"The default of `{name}` is shared between calls",
                    explanation=f"Python builds `{excerpt(default.text())}` once, "
                    "so what one call puts there shows up in the next.",
                    fix=f"Default `{name}` to `None`, and build the value inside the function.",
                    key=name,
                )
    for call in code.calls if "default=" in code.text else ():
        default = call.keywords.get("default") if call.name.endswith(("Field", "Column", "_column")) else None
        is_sql = default is not None and "func." in default.text()
        if default and _FRESH_VALUE.match(default.text()) and not is_sql and "migrations/" not in code.path:
            yield from [] if code.document.function_around(call.node) else [_frozen(default)]


def _is_shared(parameter: Parameter, function: Function, code: Code) -> bool:
    """Whether the value is changed, here or through the attribute that keeps it, or the edit gives up a `None`."""
    name, body = parameter.name, text_of(function.body)
    if f" {name} = " in f" {body}" or "cache" in name or "memo" in name:
        return False
    if f"{name}=None" in replaced_text(code, first_line(parameter.node)).replace(" ", ""):
        return True
    stored = map(assignment, code.document.nodes("assignment", within=function.node))
    keepers = [targets[0].text() for _, targets, values in stored if values and values[0].text() == name]
    holder = enclosing(function.node, code.grammar.classes) or function.node
    return _is_changed(name, function.node, code) or any(_is_changed(keeper, holder, code) for keeper in keepers)


def _is_changed(value: str, within: SgNode, code: Code) -> bool:
    targets = (assignment(node).targets[0].text() for node in code.document.nodes("assignment", within=within))
    return (
        f" {value} += " in within.text()
        or any(target.startswith(f"{value}[") for target in targets)
        or any(text_of(call.receiver) == value and call.name in _MUTATORS for call in code.document.calls(within))
    )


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
    about="""A Python default is a list, dict or set that gets changed, or a time or id that is frozen.

    Defaults are built once, when the module loads. A container that is only read or passed on is left alone.""",
    check=EachSide(check),
    languages={"python"},
    fires=(
        Example(
            "tags.py",
            "class Note:\n    def __init__(self, tags=[]):\n        self.tags = tags\n\n    def tag(self, name):\n"
            "        self.tags.append(name)",
        ),
        Example("tags.py", "def tag(tags=[]):\n    send(tags)", before="def tag(tags=None):\n    send(tags or [])"),
        Example("tags.py", "def tag(name, tags=[]):\n    tags.append(name)\n    return tags"),
        Example("models.py", "class Note(Model):\n    made = DateTimeField(default=timezone.now())"),
    ),
    near_misses=(
        Example("tags.py", "def tag(tags=[], at=time()):\n    send(tags, at)"),
        Example("tags.py", "def has(name, tags=[]):\n    return name in tags"),
    ),
)
