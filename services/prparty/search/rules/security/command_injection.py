from collections.abc import Iterator

from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.sinks import is_tooling, quoted, sinks
from prparty.search.analysis.security.string_building import holes
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_FIX = "Run the program with a list of arguments and no shell."


def check(code: Code) -> Iterator[Hit]:
    flow = code.shared(DataFlow)
    for sink in sinks(code, "shell"):
        trust, source = flow.origin(sink.value)
        if trust == Trust.UNTRUSTED and source:
            yield Hit(
                sink.node,
                title=f"Request input reaches the shell through {sink.name}",
                explanation=f"{quoted(source)} comes from the caller. With a `;` or `$(…)` in it, they run any "
                "command as this service.",
                fix=_FIX,
            )
        elif not is_tooling(code.path):
            spliced = (value for before, value in holes(flow.spelled_out(sink.value)) if before.strip("\0"))
            if value := next((value for value in spliced if flow.origin(value).trust == Trust.ARGUMENT), None):
                yield Hit(
                    sink.node,
                    title=f"{quoted(value)} is written into a shell command unquoted",
                    explanation=f"The shell interprets whatever {quoted(value)} holds: a space breaks the command, "
                    "and a `;` starts another.",
                    fix=_FIX,
                    severity="medium",
                )


RULE = Rule(
    id="command-injection",
    kind="security/rce",
    severity="critical",
    about="""A value is written into a shell command.

    It is critical when the value comes from the request, and medium when it is a function's argument. Argument lists,
    quoted values, and the arguments of build scripts are left alone.""",
    check=EachSide(check),
    languages=CODE,
    references=("CWE-78",),
    fires=(
        Example(
            "views.py",
            """
            def ping(host):
                return subprocess.run("ping -c1 " + host, shell=True)

            def status(request):
                return ping(request.GET.get("host"))
            """,
        ),
        Example("thumbs.js", "export const shrink = (file) => execSync(`convert ${file} small.png`);"),
    ),
    near_misses=(
        Example("views.py", 'def status(request):\n    subprocess.run(["ping", request.GET["host"]])'),
        Example("views.py", 'def status(request):\n    os.system("ping " + shlex.quote(request.GET["host"]))'),
    ),
)
