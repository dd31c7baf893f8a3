from collections.abc import Iterator

from prparty.search.analysis.security.sinks import is_from_outside, is_tooling, quoted, sinks, untrusted_flows
from prparty.search.analysis.security.string_building import literal_text, pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE


def check(code: Code) -> Iterator[Hit]:
    for sink, source in untrusted_flows(code, "eval"):
        # Ruby's `send("sort_by_#{name}")` can only pick among the methods with that prefix.
        if not (sink.name.endswith("send`") and literal_text(pieces(sink.value, code.grammar), "")):
            yield Hit(
                sink.node,
                title=f"Request input is run as code by {sink.name}",
                explanation=f"{source} comes from the caller, who thereby chooses what this program executes.",
                fix="Treat the value as data: parse it, pass it as a template variable, or look it up in a table.",
            )
    for sink in sinks(code, "eval") if not is_tooling(code.path) else ():
        if sink.name in ("`eval`", "`exec`", "`Function`") and is_from_outside(sink.value, code):
            yield Hit(
                sink.node,
                title=f"{quoted(sink.value)} is run as code by {sink.name}",
                explanation=f"Whoever supplies {quoted(sink.value)} can run anything that this program can.",
                fix="Treat the value as data: parse it, or look it up in a table.",
                severity="medium",
            )


RULE = Rule(
    id="code-injection",
    kind="security/rce",
    severity="critical",
    about="""Request input is evaluated as code, compiled as a template or used as a method's name.

    The caller can then run anything that the program can. It is medium when `eval` is given a function's argument or
    typed input. Values that were tested first are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-94",),
    fires=(
        Example("calc.py", "def calc(expression):\n    return eval(expression)"),
        Example("calc.py", "print(eval(input()))"),
        Example("calc.js", "app.post('/sum', (req, res) => res.json(eval(req.body.formula)));"),
        Example("views.py", '@app.route("/hi/<name>")\ndef hi(name):\n    return render_template_string(f"Hi {name}")'),
    ),
    near_misses=(
        Example("views.py", 'def hi():\n    return render_template_string("Hi {{ n }}", n=request.args["n"])'),
    ),
)
