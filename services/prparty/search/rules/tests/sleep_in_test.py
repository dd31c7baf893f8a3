from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suites import ASSERTION, test_cases
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, offset, span

_SLEEPS = ("sleep", "Sleep", "waitForTimeout", "wait_for_timeout", "setTimeout", "wait", "delay")
_FAKE_TIME = ("useFakeTimers", "synctest", "fakeAsync")
_WAIT = regex(r"(?i)wait_?(?:for(?!_?timeout)|until)|eventually|\bpoll|await\(\)|find(?:All)?By|\.(?:join|wait)\(\)|<-")
_ANY_SLEEP = regex(r"(?i)\bsleep\b|wait_?for_?timeout|setTimeout\(|\b(?:wait|delay)\(\d")
_COMMENT = regex(r"(?:^|\s)(?:#|//) ")
_ABOUT_TIME = regex(r"(?i)expir|ttl|time|elaps|debounc|throttl|stale|interval|duration|delay|[a-z]_at\b|(?-i:edAt)")
_NEGATIVE = regex(
    r"(?i:\b(?:not?|never|only|once|still)\b|n't|assert_?no|refute|false|empty|nil\b|none|null|zero)|\b0\b|Not[A-Z]"
)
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
        if not following or not ASSERTION.search(following.text()) or not _SLEEP_STATEMENT.match(statement.text()):
            continue
        if code is code.file.after and not code.is_changed(statement):
            continue
        if code is code.file.before or _replaces_a_wait(code.file) or _is_a_guess(statement, following, code):
            yield Hit(
                call.node,
                title="The test sleeps for a fixed time, then asserts",
                explanation=f"`{excerpt(call.node.text())}` is too short on a busy machine, where the test fails for "
                "no reason, and wasted time everywhere else.",
                fix="Wait for the condition itself, or control the clock.",
            )


def _replaces_a_wait(file: FileChange) -> bool:
    return len(_WAIT.findall(file.removed_text)) > len(_WAIT.findall(file.added_text))


def _is_a_guess(sleep: SgNode, assertion: SgNode, code: Code) -> bool:
    """Not where time must pass, nothing must happen, a comment defends it, or the file's other tests do the same."""
    case = next(case for case in code.shared(test_cases) if contains(case.node, sleep))
    first, last = span(sleep)
    is_explained = any(map(_COMMENT.search, code.document.lines[first - 2 : last]))
    if is_explained or _ABOUT_TIME.search(f"{case.name} {assertion.text()}") or _NEGATIVE.search(assertion.text()):
        return False
    return not _NEGATIVE.search(case.name.replace("_", " ")) and not code.file.shared(_slept_before)


def _slept_before(file: FileChange) -> bool:
    return _ANY_SLEEP.search(file.source.before) is not None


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

    The wait is a guess about the machine's speed. Unless the sleep replaces a proper wait, the rule leaves alone
    one that lets time pass, shows that nothing happens or has a comment, and files that already sleep.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    triggers=_SLEEPS,
    fires=(
        Example(
            "test_jobs.py",
            "def test_stops():\n    time.sleep(1)\n    assert not busy()",
            before="def test_stops():\n    wait_until(idle)\n    assert not busy()",
        ),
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
        Example("test_jobs.py", "def test_expires():\n    start()\n    time.sleep(2)\n    assert gone()"),
        Example("test_jobs.py", "def test_pause():\n    pause()\n    time.sleep(1)\n    assert not done()"),
        Example("test_jobs.py", "def test_runs():\n    while not done():\n        sleep(1)\n    assert ok()"),
    ),
)
