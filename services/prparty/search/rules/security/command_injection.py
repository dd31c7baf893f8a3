from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.protections import cleans
from prparty.search.analysis.security.purpose import is_acknowledged
from prparty.search.analysis.security.sinks import is_tooling, is_typed_in, quoted, sinks
from prparty.search.analysis.security.string_building import holes
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

_FIX = "Run the program with a list of arguments and no shell."
_WRAPPED = regex(r"(\w{1,40})\(\[?([@\w.]{1,80})\]?\)")
_OTHERS_CHOICE = vocabulary(
    "file filename host hostname domain ip address url branch user username email query message title text input "
    "password folder directory repo repository"
)
_NAMES = (("name",), ("path",), ("file", "name"), ("user", "name"))


def check(code: Code) -> Iterator[Hit]:
    flow = code.shared(DataFlow)
    for sink in sinks(code, "shell"):
        trust, source, _ = flow.origin(sink.value)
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
                is_certain = flow.origin(value).trust == Trust.TYPED or is_typed_in(value, code)
                yield Hit(
                    sink.node,
                    title=f"{quoted(value)} is written into a shell command unescaped",
                    explanation=f"The shell interprets whatever {quoted(value)} holds, so a quote, a `;` or `$(…)` "
                    "in it breaks the command or starts another.",
                    fix=_FIX,
                    severity="high" if is_certain else "medium",
                )


def _is_suspect(value: SgNode, code: Code) -> bool:
    """A value that someone else chooses, or any unknown value that the old code quoted or passed in a list."""
    trust, line = code.shared(DataFlow).origin(value).trust, first_line(value)
    old = replaced_text(code, line)
    if trust != Trust.SAFE and any(f", {value.text()}{end}" in old for end in ",)]") and not _had_shell(code, old):
        return True
    if trust != Trust.SAFE and any(cleans(name) for name, given in _WRAPPED.findall(old) if given == value.text()):
        return True
    words = name_words(value.text()[:200])
    is_others = not _OTHERS_CHOICE.isdisjoint(words[-1:]) or words in _NAMES
    if trust == Trust.TYPED:  # a field is mostly text, and Go joins nothing but a string to a string
        return is_others or value.kind() != "identifier" or code.language == "go"
    is_given = trust == Trust.ARGUMENT or (trust == Trust.UNKNOWN and words[:1] in (("input",), ("body",), ("dto",)))
    return not is_acknowledged(code, line) and (is_typed_in(value, code) or (is_given and is_others))


def _had_shell(code: Code, old: str) -> bool:
    return any(sink.node.text() in old for sink in sinks(code.file.before, "shell"))


RULE = Rule(
    id="command-injection",
    kind="security/rce",
    severity="critical",
    about="""A value is written into a shell command.

    It is critical when the value comes from the request, and high when it is typed in or is a field of a typed request.
    It is medium when it was quoted or passed without a shell before, or is an argument that names a file, a host or the
    like. Argument lists, escaped values, the program's own paths and build scripts are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-78",),
    fires=(
        Example("git.ts", "class Git {\n  pull(@Body() dto: PullDto) { execSync(`git pull ${dto.remote}`); }\n}"),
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
        Example(
            "jobs.js",
            "const stop = (job) => execSync(`atrm ${job}`);",
            before="const stop = (job) => execSync(`atrm ${quote([job])}`);",
        ),
        Example("thumbs.js", "export const shrink = (file) => execSync(`convert ${file} small.png`);"),
    ),
    near_misses=(
        Example("logs.js", 'const tail = (logPath) => execSync(`tail "${logPath}"`);'),
        Example("views.py", 'def status(request):\n    subprocess.run(["ping", request.GET["host"]])'),
        Example("views.py", 'def status(request):\n    os.system("ping " + shlex.quote(request.GET["host"]))'),
    ),
)
