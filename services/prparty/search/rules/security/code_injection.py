from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.protections import sounds_like_peoples_text
from prparty.search.analysis.security.purpose import is_acknowledged
from prparty.search.analysis.security.sinks import Sink, is_tooling, is_typed_in, quoted, sinks, untrusted_flows
from prparty.search.analysis.security.string_building import literal_text, pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

_PARSES = regex(r"literal_eval\(|(?i:json)\.(?:parse|loads)\(")


def check(code: Code) -> Iterator[Hit]:
    for sink, source in untrusted_flows(code, "eval"):
        if not _is_confined(sink, source, code):
            yield Hit(
                sink.node,
                title=f"Request input is run as code by {sink.name}",
                explanation=f"{source} comes from the caller, who thereby chooses what this program executes.",
                fix="Treat the value as data: parse it, pass it as a template variable, or look it up in a table.",
            )
    for sink in sinks(code, "eval") if not is_tooling(code.path) else ():
        if sink.name in ("`eval`", "`exec`", "`Function`") and _runs_data(sink, code):
            yield Hit(
                sink.node,
                title=f"{quoted(sink.value)} is run as code by {sink.name}",
                explanation=f"Whoever supplies {quoted(sink.value)} can run anything that this program can.",
                fix="Treat the value as data: parse it, or look it up in a table.",
                severity="high",
            )


def _is_confined(sink: Sink, source: str, code: Code) -> bool:
    """Ruby's `send("sort_by_#{name}")` picks only among methods with that prefix, and a mailer has a `send` too."""
    has_fixed_part = bool(literal_text(pieces(sink.value, code.grammar), ""))
    return sink.name.endswith(("send`", "constantize`")) and (has_fixed_part or sounds_like_peoples_text(source))


def _runs_data(sink: Sink, code: Code) -> bool:
    flow, line = code.shared(DataFlow), first_line(sink.node)
    trust, call = flow.origin(sink.value).trust, Call(sink.node, code.grammar)
    if trust in (Trust.SAFE, Trust.UNTRUSTED) or flow.local_function(call):
        return False
    old, given = replaced_text(code, line), f"({sink.value.text()})"
    was_parsed = _PARSES.search(old) and given in old and sink.node.text() not in _PARSES.sub("", old)
    if trust == Trust.TYPED or was_parsed:
        return True
    # `exec`, `Function` and a prepared namespace are how a program runs its users' scripts on purpose.
    is_bare_eval = call.name == "eval" and len(call.arguments) == 1 and sink.value.kind() == "identifier"
    return not is_acknowledged(code, line) and (
        is_typed_in(sink.value, code) or (is_bare_eval and trust == Trust.ARGUMENT)
    )


RULE = Rule(
    id="code-injection",
    kind="security/rce",
    severity="critical",
    about="""Request input is evaluated as code, compiled as a template or used as a method's name.

    The caller can then run anything that the program can. It is high when `eval` is given a function's argument or
    typed input, or takes the place of a parser. Values that were tested first, and scripts that are run in a prepared
    namespace, are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-94",),
    fires=(
        Example("calc.py", "def calc(expression):\n    return eval(expression)"),
        Example("calc.py", "print(eval(input()))"),
        Example("rows.py", "cells = eval(row.cells)", before="cells = ast.literal_eval(row.cells)"),
        Example("calc.js", "app.post('/sum', (req, res) => res.json(eval(req.body.formula)));"),
        Example("views.py", '@app.route("/hi/<name>")\ndef hi(name):\n    return render_template_string(f"Hi {name}")'),
    ),
    near_misses=(
        Example("plugins.py", "def run(script, names):\n    exec(script, names)"),
        Example("views.py", 'def hi():\n    return render_template_string("Hi {{ n }}", n=request.args["n"])'),
    ),
)
