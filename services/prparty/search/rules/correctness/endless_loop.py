from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import as_call, assignment
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, parts, span, text_of

_LONGEST_LOOP = 80  # lines
_SHORT_LOOP = 15
_WAYS_OUT = frozenset({"break", "return", "throw", "raise", "goto", "yield", "await", "exit", "panic", "nonlocal"})
# Plain names and numbers, compared: nothing but an assignment changes the outcome.
_COMPARISON = regex(r"\(?([A-Za-z_]\w*) ?(?:[<>]=?|!==?) ?(?:-?\d+|len\((\w+)\)|(\w+)(?:\.length|\.size\(\))?)\)?$")
_SEARCHES = ("indexOf", "find", "index")


def check(code: Code) -> Iterator[Hit]:
    for loop in code.nodes("while_statement", "while", *(["for_statement"] if code.language == "go" else [])):
        condition, body = loop.field("condition") or next(iter(parts(loop)), None), loop.field("body")
        if not condition or not body or span(loop)[1] - first_line(loop) > _LONGEST_LOOP:
            continue
        if _never_moves(condition, body, code):
            yield Hit(
                loop if span(loop)[1] - first_line(loop) < _SHORT_LOOP else condition,
                title=f"Nothing in the loop changes `{excerpt(condition.text().strip('()'))}`",
                explanation="The loop has no other way out, so once it starts it never ends.",
                fix="Advance the variable in each round.",
            )
        elif search := _repeated_search(condition, body, code):
            yield Hit(
                search,
                title="The search starts again at the place that it just found",
                explanation="It finds the same place each time, so the loop never ends.",
                fix="Start the next search after the match.",
            )


def _never_moves(condition: SgNode, body: SgNode, code: Code) -> bool:
    match = _COMPARISON.match(condition.text())
    if match is None or not _WAYS_OUT.isdisjoint(identifiers_in(body.text())):
        return False
    names = [name for name in match.groups() if name]
    function = code.document.function_around(body)
    if function is None or not all(is_local(code.document, body, name) for name in names):
        return False
    # A closure may change the variable, and a call may change a collection.
    if any(name in other.text() for other in _inner_functions(function.node, code) for name in names):
        return False
    uses = (node for node in code.document.nodes("identifier", within=body) if node.text() in names)
    return all(_only_reads(node, is_counter=node.text() == names[0]) for node in uses)


def _inner_functions(function: SgNode, code: Code) -> list[SgNode]:
    return code.document.nodes(*code.grammar.functions, *code.grammar.closures, within=function)[1:]


def _only_reads(name: SgNode, *, is_counter: bool) -> bool:
    before, after = text_of(name.prev()), text_of(name.next())
    if not is_counter:
        return after == "[" and text_of((name.parent() or name).prev()) != "del"
    kind = (name.parent() or name).kind()
    return before == "[" or kind.startswith(("argument", "binary", "comparison", "interpolation", "template"))


def _repeated_search(condition: SgNode, body: SgNode, code: Code) -> SgNode | None:
    tested = identifiers_in(condition.text())
    steps = [assignment(node) for node in code.document.nodes(*code.grammar.assignments, within=body)]
    changed = [target.text() for step in steps for target in step.targets]
    for node, targets, values in steps:
        call = as_call(values[0], code.grammar) if targets and values else None
        if call is None or call.name not in _SEARCHES or len(call.arguments) < 2 or "+=" in node.text():
            continue
        name, inputs = targets[0].text(), identifiers_in(call.node.text())
        is_only_change = sum(target in inputs for target in changed) == 1
        is_stepped = any(
            step in body.text() for step in (f"{name}++", f"++{name}", ".splice(", ".delete", ".remove", ".replace(")
        )
        if name in tested and name in map(text_of, call.arguments) and is_only_change and not is_stepped:
            return node
    return None


_SUM = "def total(items):\n    i = 0\n    while i < len(items):\n        add(items[i])\n{}"
_FIND = "function f(s) {{\n  let at = s.indexOf(',');\n  while (at != -1) {{\n    at = s.indexOf(',', {});\n  }}\n}}"

RULE = Rule(
    id="endless-loop",
    kind="correctness/logic",
    severity="medium",
    about="""A `while` loop never changes what it tests, or searches again from the place that it just found.

    Only a comparison of the function's own variables counts, in a loop with no `break`, `return` or `await`.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("while", "for "),
    fires=(
        Example("sum.py", _SUM.format("")),
        Example("find.js", _FIND.format("at")),
        Example(
            "page.go", "package a\nfunc all(last int) {\n\tpage := 1\n\tfor page <= last {\n\t\tload(page)\n\t}\n}"
        ),
    ),
    near_misses=(
        Example("sum.py", _SUM.format("        i += 1")),
        Example("sum.py", _SUM.format("        items.pop()")),
        Example("find.js", _FIND.format("at + 1")),
    ),
)
