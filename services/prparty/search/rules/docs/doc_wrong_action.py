from collections.abc import Iterator

from prparty.search.analysis.text.documentation import documented
from prparty.search.analysis.text.wording import excerpt, opposite_action
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_CONDITIONS = frozenset({"when", "unless", "if", "while", "until"})


def check(code: Code) -> Iterator[Hit]:
    for function, doc in code.shared(documented):
        summary = doc.text.strip().partition("\n")[0].removeprefix(function.name)
        verb = "".join(summary.split()[:1])
        rest = function.node.text().replace(summary, "")
        if verb.lower().startswith(("update", "save")):
            continue  # removing something does update what held it
        if not _CONDITIONS.isdisjoint(summary.lower().split()):
            continue  # to hide a thing in one case is to show it in the others
        if opposite_action(function.name, verb, rest) and opposite_action(function.name, summary, rest):
            yield Hit(
                doc.line_at(doc.text.find(summary)),
                title=f'The doc comment of `{function.name}` starts with "{verb}"',
                explanation=f'"{excerpt(summary, 80)}" is the opposite of what the name and the code say.',
                fix=f"Say what `{function.name}` does.",
                key=f"{function.name} {verb}",
            )


RULE = Rule(
    id="doc-wrong-action",
    kind="docs/outdated",
    severity="low",
    about="""A doc comment opens with the opposite verb to its function's name.

    It was copied from the function's counterpart. The rule is silent when the body does both things.""",
    check=EachSide(check),
    languages=CODE,
    fires=(Example("keys.go", "package keys\n\n// RemoveKey creates a key for the user.\nfunc RemoveKey() {}"),),
    near_misses=(
        Example("menu.js", "// Hide the menu when it is empty.\nconst showMenu = (items) => items.length;"),
        Example("keys.py", 'def remove_key():\n    """Updates the ring."""\n    ring.update(key=None)'),
    ),
)
