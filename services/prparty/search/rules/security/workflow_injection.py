from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import first_line, text_of

_STRANGERS_TEXT = regex(
    r"\$\{\{\s*(github\.head_ref|github\.event\.[\w.*\[\]]{0,80}?(?:title|body|message|page_name|head\.ref|head\.label"
    r"|head_branch|author\.(?:name|email)))\s*(?:\}\}|\|\|)"
)
_TRIGGERS = regex(r"""(?m)^["']?on["']?:.*(?:\n(?![a-z]).*){0,100}""")
_PRIVILEGED = regex(r"\b(?:pull_request_target|issue_comment|issues|workflow_run|discussion(?:_comment)?)\b")
_NAMED_BRANCHES = regex(
    r"""\n( +)workflow_run:\n(?:\1 .*\n){0,20}?\1 +branches: ?"""
    r"""(?:\[[\w/.,"' -]+\]|(?:\n *- [\w/."'-]+(?=\n))++(?!\n *-))"""
)
_MAINTAINERS_TEXT = ("github.event.release", "github.event.head_commit", "github.event.commits", "github.event.inputs")


def check(code: Code) -> Iterator[Hit]:
    is_open = any(map(_PRIVILEGED.search, _TRIGGERS.findall(code.document.text)))
    for pair in code.nodes("block_mapping_pair"):
        script = pair.field("value")
        if script is None or text_of(pair.field("key")) not in ("run", "script"):
            continue
        for number, line in enumerate(script.text().split("\n"), first_line(script)):
            for found in _STRANGERS_TEXT.finditer(line):
                if found[1].endswith("workflow_run.head_branch") and _NAMED_BRANCHES.search(code.document.text):
                    continue
                yield Hit(
                    number,
                    title=f"`{found[1]}` is pasted into a script",
                    explanation=f"The runner puts `{found[1]}` into the script's text before running it, so whoever "
                    "writes that value can run commands with the job's token and secrets.",
                    fix="Pass the value through `env:`, and use the variable in quotes.",
                    key=found[1],
                    severity=None if is_open and not found[1].startswith(_MAINTAINERS_TEXT) else "medium",
                )


_AFTER_TESTS = """on:
  workflow_run:
    branches: %s
steps:
  - run: echo ${{ github.event.workflow_run.head_branch }}"""

RULE = Rule(
    id="workflow-injection",
    kind="security/injection",
    severity="high",
    about="""A workflow pastes a stranger's text, such as a title or a branch name, into a script.

    It is high where strangers can start the workflow with the repository's secrets, and otherwise medium. Values passed
    through `env:`, and a branch that the trigger limits to fixed names, are left alone.""",
    check=EachSide(check),
    languages={"workflow"},
    triggers=("github.",),
    references=("CWE-78",),
    fires=(
        Example(".github/workflows/greet.yml", 'on: issues\nsteps:\n  - run: echo "${{ github.event.issue.title }}"'),
        Example(".github/workflows/ship.yml", _AFTER_TESTS % "\n      - main\n      - fix/*"),
    ),
    near_misses=(
        Example(".github/workflows/greet.yml", "on: issues\nenv:\n  TITLE: ${{ github.event.issue.title }}"),
        Example(".github/workflows/ship.yml", _AFTER_TESTS % "[main]"),
    ),
)
