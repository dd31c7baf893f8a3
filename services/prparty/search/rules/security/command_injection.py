from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.sinks import is_from_outside, is_tooling, quoted, sinks
from prparty.search.analysis.security.string_building import holes
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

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
            if value := next((value for value in spliced if _is_suspect(value, code)), None):
                yield Hit(
                    sink.node,
                    title=f"{quoted(value)} is written into a shell command unquoted",
                    explanation=f"The shell interprets whatever {quoted(value)} holds: a space breaks the command, "
                    "and a `;` starts another.",
                    fix=_FIX,
                    severity="medium",
                )


def _is_suspect(value: SgNode, code: Code) -> bool:
    """A value from outside, or any unknown value that the old code passed in a list of arguments."""
    trust = code.shared(DataFlow).origin(value).trust
    old = replaced_text(code, first_line(value))
    was_listed = any(f", {value.text()}{end}" in old for end in ",)]")
    return is_from_outside(value, code) or (trust != Trust.SAFE and was_listed and not _had_shell(code, old))


def _had_shell(code: Code, old: str) -> bool:
    return any(sink.node.text() in old for sink in sinks(code.file.before, "shell"))


RULE = Rule(
    id="command-injection",
    kind="security/rce",
    severity="critical",
    about="""A value is written into a shell command.

    It is critical when the value comes from the request, and medium when it is a function's argument or was passed
    without a shell before. Argument lists,
    quoted values, and the arguments of build scripts are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-78",),
    fires=(
        Example("wipe.py", 'os.system("rm -r " + sys.argv[1])'),
        Example("clip.rb", "def kind\n  `file #{path}`\nend", before="def kind\n  Open3.capture2('file', path)\nend"),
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
