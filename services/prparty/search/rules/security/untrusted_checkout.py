from collections.abc import Iterator
from itertools import takewhile

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_TRIGGER = regex(r"(?m)^[^#\n]{0,80}\bpull_request_target\b")
_THEIR_CODE = regex(r"^\s*ref:.{0,200}(?:pull_request\.head\.(?:sha|ref)|github\.head_ref|refs/pull/)|gh pr checkout")
_RUNS_IT = regex(
    r"(?:^|run:|&&)\s*+(?:(?:npm|pnpm|yarn|bun|make|pip|pytest|tox|go|mvn|bundle|cargo)\b(?!:)|\./\w)|uses: \./"
)
_JOB = regex(r"\s*runs-on:")
_LONGEST_JOB = 200  # lines
_APPROVAL = regex(r"environment:|head\.repo\.full_name ==|labels?\.|author_association")


def check(code: Code) -> Iterator[Hit]:
    text, lines = code.document.text, code.document.lines
    if not _TRIGGER.search(text) or _APPROVAL.search(text):
        return
    for number, line in enumerate(lines, 1):
        job = takewhile(lambda later: not _JOB.match(later), lines[number : number + _LONGEST_JOB])
        if _THEIR_CODE.search(line) and any(map(_RUNS_IT.search, job)):
            yield Hit(
                number,
                title="A `pull_request_target` workflow runs the pull request's code",
                explanation="This trigger gives the job the repository's secrets and token. Anyone who opens a pull "
                "request can put code into the build, and take them.",
                fix="Build pull requests under `pull_request`, and do privileged steps in a separate workflow.",
            )


_STEPS = """
steps:
  - uses: actions/checkout@v4
    with:
      ref: ${{ github.event.pull_request.head.sha }}
  - run: npm test
"""

RULE = Rule(
    id="untrusted-checkout",
    kind="security/supply_chain",
    severity="high",
    about="""A workflow with the repository's secrets checks out a pull request and builds it.

    Workflows that wait for an environment's approval or a label, or that refuse forks, are left alone.""",
    check=EachSide(check),
    languages={"workflow"},
    references=("CWE-829",),
    fires=(Example(".github/workflows/build.yml", f"on: pull_request_target{_STEPS}"),),
    near_misses=(Example(".github/workflows/build.yml", f"on: pull_request{_STEPS}"),),
)
