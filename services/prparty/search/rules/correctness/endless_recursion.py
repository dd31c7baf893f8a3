from collections.abc import Iterator

from prparty.search.analysis.control.paths import statements
from prparty.search.analysis.names.callees import callee_of
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import offset, parts


def check(code: Code) -> Iterator[Hit]:
    for function in code.functions:
        body = statements(function.body) if function.name and not function.decorators else []
        opening = next((node for node in body if not node.text().startswith(('"', "'"))), None)
        inner = parts(opening) if opening and opening.kind() in ("return_statement", "expression_statement") else []
        value = parts(inner[0])[0] if inner and inner[0].kind() == "expression_list" else next(iter(inner), None)
        call = as_call(value, code.grammar)
        if call and call.name == function.name and not call.is_construction and _passes_own_parameters(call, function):
            callee = callee_of(call, code)
            if callee and callee.document is code.document and offset(callee.function.node) == offset(function.node):
                yield Hit(
                    call.node,
                    title=f"`{function.name}` calls itself without end",
                    explanation="Its first act is to call itself with the same arguments, so the stack overflows.",
                    fix="Call the function that was meant, such as the parent's or the wrapped object's.",
                )


def _passes_own_parameters(call: Call, function: Function) -> bool:
    names = [parameter.name for parameter in function.parameters if parameter.name not in ("self", "cls")]
    return names == [argument.text() for argument in call.arguments]


RULE = Rule(
    id="endless-recursion",
    kind="correctness/logic",
    severity="high",
    about="""A function begins by calling itself with its own arguments.

    It is usually a wrapper that meant to call what it wraps. Overloads and decorated functions are left alone.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"python", "go", "java"},
    fires=(
        Example("cart.py", "class Cart(Base):\n    def save(self, force):\n        return self.save(force)"),
        Example("log.go", "package a\nfunc (l *Log) Close() error {\n\treturn l.Close()\n}"),
    ),
    near_misses=(
        Example("cart.py", "class Cart(Base):\n    def save(self, force):\n        return super().save(force)"),
        Example("cart.js", "class Cart {\n  total(items) {\n    return total(items);\n  }\n}"),
    ),
)
