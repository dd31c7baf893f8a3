import json
import subprocess
import sys

import pytest

from prparty.domain.taxonomy import kind_of
from prparty.reports import sarif
from prparty.reports.sarif_input import read_sarif
from prparty.runtime.errors import BadInput
from prparty.v1.finding_pb2 import Severity


def entry(uri="src/a.py", artifact=None, **fields):
    place = {"artifactLocation": artifact or {"uri": uri}, "region": {"startLine": 4}}
    return {
        "ruleId": "R1",
        "message": {"text": "It is odd. Very."},
        "locations": [{"physicalLocation": place}],
    } | fields


def log(*results, rules=(), **run):
    tool = {"driver": {"name": "Some Linter", "rules": rules}}
    return json.dumps({"version": "2.1.0", "runs": [{"tool": tool, "results": results} | run]})


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "in.sarif").write_text(text, encoding=encoding)
        return read_sarif(tmp_path / "in.sarif", tmp_path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_becomes_a_finding(read, encoding):
    [found] = read(log(entry()), encoding)
    assert (found.rule, found.file, found.line_start, found.line_end) == ("some-linter/R1", "src/a.py", 4, 4)
    assert (found.title, kind_of(found), found.severity) == ("It is odd", "correctness/other", Severity.SEVERITY_MEDIUM)


def test_a_real_log_from_ruff(read, tmp_path):
    (tmp_path / "my app.py").write_text("\nprint(missing)\n")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "-n", "--select=F", "--output-format=sarif", "."]
    [found] = read(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout)
    assert (found.rule, found.file, found.line_start) == ("ruff/F821", "my app.py", 2)


def test_our_own_log_keeps_its_places_kinds_and_severities(read, result):
    first = read(sarif.render(result))[0]
    assert (first.file, first.line_start, kind_of(first)) == ("shop/users.py", 2, "security/injection")
    assert (first.severity, first.references) == (Severity.SEVERITY_CRITICAL, ["CWE-89"])


def test_a_rule_supplies_what_the_result_leaves_out(read):
    rule = {"id": "R9", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "`{0}` leaks"}}}
    by_index = entry(ruleId=None, ruleIndex=0, message={"id": "m", "arguments": ["fd"]}, artifact={"index": 0})
    [found] = read(log(by_index, rules=[rule], artifacts=[{"location": {"uri": "b.c"}}]))
    assert (found.rule, found.title, found.file) == ("some-linter/R9", "`fd` leaks", "b.c")
    assert found.severity == Severity.SEVERITY_HIGH


def test_paths_come_out_relative_to_the_repository(read, tmp_path):
    bases = {"HERE": {"uri": (tmp_path / "src").as_uri() + "/"}, "THERE": {"uri": "file:///build/"}}
    results = [entry(uri) for uri in ("./src/a.py", "src\\a.py", (tmp_path / "src/a.py").as_uri())]
    results += [entry(artifact={"uri": "a.py", "uriBaseId": "HERE"})]
    results += [entry(artifact={"uri": "src/a.py", "uriBaseId": "THERE"})]
    assert [found.file for found in read(log(*results, originalUriBaseIds=bases))] == ["src/a.py"] * 5


def test_settled_results_are_left_out(read):
    settled = [entry(kind="pass"), entry(baselineState="absent"), entry(suppressions=[{"kind": "inSource"}])]
    assert len(read(log(*settled, entry(suppressions=[{"status": "rejected"}])))) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[]", "is not SARIF 2.1.0"),
        ('{"version": "1.0.0", "runs": []}', "version"),
        (log(entry(message=3)), "runs.0.results.0.message"),
        (log(invocations=[{"executionSuccessful": False}]), "Some Linter reports that it did not finish"),
        (log(entry("file:///elsewhere/a.py")), "outside .* such as /elsewhere/a.py"),
    ],
    ids=range(7),
)
def test_a_log_that_cannot_be_used_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_a_missing_file(tmp_path):
    with pytest.raises(BadInput, match="No such file"):
        read_sarif(tmp_path / "absent.sarif")
