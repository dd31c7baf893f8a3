from collections.abc import Iterator

from prparty.search.analysis.security.sinks import untrusted_flows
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


RULE = Rule(
    id="code-injection",
    kind="security/rce",
    severity="critical",
    about="""Request input is evaluated as code, compiled as a template or used as a method's name.

    The caller can then run anything that the program can. Values that were tested first are left alone.""",
    check=EachSide(check),
    languages=CODE,
    references=("CWE-94",),
    fires=(
        Example("calc.js", "app.post('/sum', (req, res) => res.json(eval(req.body.formula)));"),
        Example("views.py", '@app.route("/hi/<name>")\ndef hi(name):\n    return render_template_string(f"Hi {name}")'),
    ),
    near_misses=(
        Example("views.py", 'def hi():\n    return render_template_string("Hi {{ n }}", n=request.args["n"])'),
    ),
)
