import pytest

from prparty.v1.finding_pb2 import Category, Finding, FindingSource, Severity
from prparty.v1.pack_pb2 import Excerpt, Passage, PassageKind
from prparty.v1.validation_pb2 import GroundRequest
from prparty.validation.service import ValidationService

KEPT, ADDED, REMOVED = PassageKind.PASSAGE_KIND_KEPT, PassageKind.PASSAGE_KIND_ADDED, PassageKind.PASSAGE_KIND_REMOVED
CODE = [
    (KEPT, 1, "def pay(user):\n    charge(user)"),
    (REMOVED, 3, "    check_funds(user)"),
    (ADDED, 3, "    send(user,\n         receipt)"),
    (KEPT, 20, "    charge(user)"),
]


def guess(quote, line=1, **fields):
    defaults = {"file": "a.py", "category": Category.CATEGORY_CORRECTNESS, "severity": Severity.SEVERITY_MEDIUM}
    return Finding(source=FindingSource.FINDING_SOURCE_MODEL, code_snippet=quote, line_start=line, **defaults | fields)


def hit(line, **fields):
    defaults = {"file": "a.py", "rule": "r", "category": Category.CATEGORY_SECURITY, "severity": Severity.SEVERITY_HIGH}
    return Finding(source=FindingSource.FINDING_SOURCE_RULE, line_start=line, line_end=line, **defaults | fields)


async def ground(*candidates, code=CODE, accepted=()):
    passages = [Passage(kind=kind, first_line=line, text=text) for kind, line, text in code]
    request = GroundRequest(candidates=candidates, code=[Excerpt(path="a.py", passages=passages)], accepted=accepted)
    return await ValidationService().ground(request)


@pytest.mark.parametrize(
    ("quote", "said", "lines"),
    [
        ("send(user, receipt)", 99, (3, 4)),
        ("charge(user)", 5, (2, 2)),
        ("charge(user)", 15, (20, 20)),
        ("check_funds(user)", 1, (3, 3)),
    ],
)
async def test_lines_move_to_the_nearest_copy_of_the_quote(quote, said, lines):
    (finding,) = (await ground(guess(quote, said))).findings
    assert (finding.line_start, finding.line_end) == lines
    assert finding.quotes_removed_code == ("check_funds" in quote)


@pytest.mark.parametrize(
    "candidate",
    [guess("refund(user)"), guess("charge(user)", file="b.py"), guess(""), guess(")"), guess("receipt) charge(user)")],
)
async def test_an_unfounded_candidate_is_dropped_with_a_reason(candidate):
    response = await ground(candidate)
    assert not response.findings
    assert response.dropped[0].reason


async def test_a_model_that_repeats_a_rule_is_dropped_unless_it_sees_worse():
    accepted = (await ground(hit(2, severity=Severity.SEVERITY_MEDIUM))).findings
    for severity, kept in ((Severity.SEVERITY_MEDIUM, 0), (Severity.SEVERITY_HIGH, 1)):
        repeat = guess("charge(user)", 2, category=Category.CATEGORY_SECURITY, severity=severity)
        assert len((await ground(repeat, accepted=accepted)).findings) == kept


async def test_repeats_of_one_fault_are_one_finding():
    (finding,) = (await ground(hit(2), hit(20))).findings
    assert (finding.line_start, list(finding.also_at)) == (2, [20])


async def test_a_fingerprint_survives_moved_lines_and_tells_twins_apart():
    (here,) = (await ground(hit(1), code=[(ADDED, 1, "run(x)")])).findings
    (moved,) = (await ground(hit(9), code=[(ADDED, 9, "    run( x )")])).findings
    assert here.fingerprint == moved.fingerprint
    twins = (await ground(hit(2, title="one"), hit(20, title="other"))).findings
    assert len({finding.id for finding in twins}) == 2


@pytest.mark.parametrize(
    ("comment", "line", "severity", "silenced"),
    [
        (KEPT, KEPT, Severity.SEVERITY_HIGH, True),
        (ADDED, ADDED, Severity.SEVERITY_MEDIUM, True),
        (ADDED, KEPT, Severity.SEVERITY_HIGH, False),
        (KEPT, ADDED, Severity.SEVERITY_CRITICAL, False),
    ],
)
async def test_a_change_cannot_silence_its_own_serious_security_finding(comment, line, severity, silenced):
    code = [(comment, 1, "# prparty: ignore[other, r]"), (line, 2, "run(x)")]
    assert (not (await ground(hit(2, severity=severity), code=code)).findings) == silenced
