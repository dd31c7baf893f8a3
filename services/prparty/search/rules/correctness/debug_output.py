from collections.abc import Iterator
from itertools import takewhile

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, string_value
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line, parts, text_of

_PRINTERS = {
    **dict.fromkeys(JAVASCRIPT, ("console.log",)),
    "python": ("print", "pprint", "pprint.pprint"),
    "go": ("fmt.Println", "fmt.Printf", "println", "spew.Dump"),
    "java": ("System.out.println",),
    "ruby": ("puts", "pp"),
}
_NAMES = {printer.rpartition(".")[2] for printers in _PRINTERS.values() for printer in printers}
# More prints than this in a file are its way of reporting.
_HABIT = 3
_PRINTS_BY_DESIGN = regex(
    r"(?i)(?:^|[/_.-])(?:scripts?|bin|cmd|cli|commands?|tools?|tasks?|examples?|samples?|demos?|docs?|stories|story"
    r"|bench\w*|migrat\w+|seeds?|debug\w*|dev|playground|sandbox|mocks?|log(?:ger|ging)?|vendor|github)(?:[/_.-]|$)"
    r"|^[^/]+$|\.rake$|\.config\.|/env\.py$|bundle\.js$"
)
_PROGRAM = regex(
    r"\A#!|__main__|(?m:^package main$)|void main\(|no-console|(?:process|sys)\.(?:argv|exit|stdout)|\bcobra\."
    r"""|(?:import|from|require\() ?["']?(?:argparse|click|typer|rich|commander|yargs|chalk|picocolors|inquirer)\b"""
)
_SERVED = regex(
    r"(?i)(?:^|[/_.])(?:views?|viewsets?|controllers?|models?|handlers?|serializers?|forms?|api|routes?|routers?"
    r"|services?|components?|pages|hooks|stores?|composables)[/_.]|\.(?:[jt]sx|vue|svelte)$"
)
_REPORTER = regex(r"(?i)log(?!in|out)|print|debug|dump|trace|report|^main$|err|fail|catch")
_SWITCH = regex(r"(?i)debug|verbose|dev|env|log|trace|err|fail")
_FAILURE = regex(r"(?i)err|exc|fail|warn|reason|^ex?$")
_MEANT = regex(r"(?i)noqa|nolint|disable|ignore|NOSONAR")
_MARKER = regex(
    r"(?i:^\W*(?:(?:i am |i'm |got |in )?here(?: here)*|made it|hi|hello|test|foo|asdf|wtf|(\w)\1{2,})[\W\d]*$)"
    r"|🚀 ~|^\W*DEBUG\b"
)
_SHOUTED = regex(r"(?!INFO|NOTE)[A-Z]+:? ?")
# Text that was made to be shown.
_OUTPUT = regex(r"(?i)(?:out|output|message|msg|line|text|str|banner|usage|help|version|summary|report|table|logs?)$")
_PLACEHOLDER = regex(r"%[+#]?[a-z]|\\n|[\W_]")
_VARIABLE = regex(r"@?[A-Za-z_$][\w$]*(?:\??\.[\w$]+)*")


def check(code: Code) -> Iterator[Hit]:
    if _PRINTS_BY_DESIGN.search(code.path):
        return
    printers = _PRINTERS[code.language]
    found = [call for call in code.calls_to(*_NAMES) if call.callee in printers and _looks_like_a_probe(call, code)]
    if not found or _PROGRAM.search(code.document.text) or code.shared(_earlier_prints) > _HABIT:
        return
    for call in found:
        if code.is_changed(call.node) and not _has_a_purpose(call, code):
            yield Hit(
                call.node,
                title="Debug output is left in the code",
                explanation=f"`{excerpt(call.node.text(), 70)}` prints whenever this line runs, in production too.",
                fix="Remove it, or send a proper message to the logger.",
            )


def _earlier_prints(code: Code) -> int:
    before = code.file.before.document
    calls = (call for name in _NAMES for call in before.calls_by_name.get(name, ()))
    return sum(call.callee in _PRINTERS[code.language] for call in calls)


def _looks_like_a_probe(call: Call, code: Code) -> bool:
    """A marker such as "here", a value labelled with its own name, or a bare value."""
    labels: list[str] = []
    values: list[str] = []
    for piece in (piece for argument in call.arguments for piece in _pieces(argument)):
        text = string_value(piece, code.grammar, " ")
        if text is None:
            values.append(piece.text())
        else:
            labels.append(text)
            holes = (hole for hole in parts(piece) if hole.kind() in code.grammar.interpolations)
            values += (text_of(next(iter(parts(hole)), None)) for hole in holes)
    if call.keywords or any(_FAILURE.search(text) for text in (*labels, *values)):
        return False
    if labels and _MARKER.search(labels[0]):
        return True
    if not values or not all(map(_VARIABLE.fullmatch, values)) or _OUTPUT.search(values[0]):
        return False
    # Outside code that serves users, only the first print of a script language's file is out of place.
    if not _SERVED.search(code.path) and (code.language in ("go", "java", "ruby") or code.shared(_earlier_prints)):
        return False
    names = {_bare(name) for value in values for name in (value, value.rpartition(".")[2])}
    return not labels or _bare(labels[0]) in names or bool(_SHOUTED.fullmatch(labels[0]))


def _pieces(argument: SgNode) -> list[SgNode]:
    """The two sides of `"total " + total`, and the names in `{ total }`."""
    return parts(argument) if argument.kind() in ("binary_expression", "binary_operator", "object") else [argument]


def _bare(text: str) -> str:
    return _PLACEHOLDER.sub("", text).lower()


def _has_a_purpose(call: Call, code: Code) -> bool:
    """It reports a failure, has a switch, is all that its block does, or is marked as meant."""
    line = first_line(call.node)
    function = code.document.function_around(call.node, named=True)
    if _MEANT.search("".join(code.document.lines[max(line - 2, 0) : line])) or (
        function and _REPORTER.search(function.name)
    ):
        return True
    parent = call.node.parent()
    block = parent.parent() if parent and parent.kind() == "expression_statement" else parent
    if block is None or block.kind() in code.grammar.closures or len(parts(block)) == 1:
        return True
    around = takewhile(lambda node: node.kind() not in code.grammar.functions, call.node.ancestors())
    return any(
        node.kind() in code.grammar.catches or _SWITCH.search(text_of(node.field("condition"))) for node in around
    )


RULE = Rule(
    id="debug-output",
    kind="correctness/other",
    severity="low",
    about="""A print that served for debugging is left in application code.

    It prints a marker such as "here", a bare value, or a value labelled with its own name. Scripts, commands, files
    that report by printing, error handlers and prints behind a debugging switch are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("console.log", "print", "fmt.Print", "spew.Dump", "puts ", "pp "),
    fires=(
        Example("src/Cart.jsx", "function Cart({ items }) {\n  console.log(items);\n  return items.length;\n}"),
        Example("shop/views.py", "def pay(order):\n    print('order', order)\n    return order.pay()"),
        Example("shop/pay.go", 'package shop\n\nfunc Pay() int {\n\tfmt.Println("here")\n\treturn 1\n}'),
        Example("app/models/cart.rb", "def total\n  pp items\n  items.sum\nend"),
    ),
    near_misses=(
        Example("scripts/api/list.js", "const rows = load();\nconsole.log(rows);"),
        Example("src/api/pay.js", "function pay(id) {\n  if (DEBUG) {\n    console.log(id);\n    check(id);\n  }\n}"),
        Example("shop/views.py", "def pay(order):\n    print('Payment taken for', order)\n    return order"),
        Example("static/bundle.js", "const rows = load();\nconsole.log(rows);"),
        Example("src/build.js", "const stdout = run();\nconsole.log(stdout);"),
        Example("shop/show.py", "import click\n\ndef show(order):\n    order.load()\n    print(order)"),
        Example("src/Cart.jsx", "const cart = <Cart onChange={(items) => console.log(items)} />;"),
    ),
)
