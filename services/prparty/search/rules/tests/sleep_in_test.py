from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suites import ASSERTION, test_cases
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import offset, span

_SLEEPS = ("sleep", "Sleep", "waitForTimeout", "wait_for_timeout", "setTimeout", "wait", "delay")
_FAKE_TIME = ("useFakeTimers", "synctest", "fakeAsync")
_DURATION = regex(r"[\d.]*[1-9]|time\.(?:Milli)?[sS]econd")


def check(code: Code) -> Iterator[Hit]:
    if any(word in code.document.text for word in _FAKE_TIME):
        return
    cases = {offset(case.body) for case in code.shared(test_cases)}
    for call in code.calls_to(*_SLEEPS):
        if not call.arguments or not _DURATION.match(call.arguments[-1].text()) or not _is_sleep(call):
            continue
        # A sleep in a loop polls, and one in a callback plays a slow collaborator.
        statement = next((node for node in (call.node, *call.node.ancestors()) if _stands_in(node, cases)), None)
        if statement is None or span(statement)[1] - span(statement)[0] > 2 or statement.kind() in code.grammar.loops:
            continue
        following = statement.next()
        if following and ASSERTION.search(following.text()) and _SLEEP_STATEMENT.match(statement.text()):
            yield Hit(
                call.node,
                title="The test sleeps for a fixed time, then asserts",
                explanation=f"`{excerpt(call.node.text())}` is too short on a busy machine, where the test fails for "
                "no reason, and wasted time everywhere else.",
                fix="Wait for the condition itself, or control the clock.",
            )


def _is_sleep(call: Call) -> bool:
    return call.name != "wait" or call.chain[0] in ("cy", "wait")


def _stands_in(node: SgNode, bodies: set[int]) -> bool:
    parent = node.parent()
    if parent and parent.kind() == "statement_list":
        parent = parent.parent()
    return parent is not None and parent.kind().endswith(("block", "body_statement")) and offset(parent) in bodies


_SLEEP_STATEMENT = regex(r"(?:await )?(?:new Promise|[\w.]{0,40}(?i:sleep|wait\w*|delay)\b)")

RULE = Rule(
    id="sleep-in-test",
    kind="tests/flaky",
    severity="low",
    about="""A test waits a fixed time for something to happen, and then asserts that it has.

    The wait is a guess about the machine's speed. Polling loops, slow stand-ins and files with fake timers are left
    alone.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    triggers=_SLEEPS,
    fires=(
        Example("test_jobs.py", "def test_runs():\n    start()\n    time.sleep(0.5)\n    assert done()"),
        Example(
            "jobs.test.js",
            "it('runs', async () => {\nawait new Promise((r) => setTimeout(r, 50));\nexpect(n).toBe(1);\n});",
        ),
        Example(
            "jobs_test.go",
            "package jobs\nfunc TestRun(t *testing.T) {\ntime.Sleep(time.Second)\nassert.True(t, ran)\n}",
        ),
    ),
    near_misses=(
        Example("test_jobs.py", "def test_runs():\n    while not done():\n        sleep(1)\n    assert ok()"),
    ),
)
