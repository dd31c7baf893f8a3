"""Changes that are hard to read end in a right result, an incomplete one or a refusal."""

import pytest

from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.runtime.errors import BadInput
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import Verdict
from tests.support.changes import change_between, left_out
from tests.support.gateways import DIFF
from tests.support.reviews import review_of

INJECTION = "".join(line[1:] for line in DIFF.splitlines(keepends=True)[3:])
RULE = '[[custom_rules]]\nid = "ours"\nlanguage = "python"\ntitle = "Ours"\n'
IMAGE = f'<img alt="Logo" src="data:image/png;base64,{"QUJD" * 30_000}">\n'


async def review_patch(diff, **options):
    request = ReviewRequest(patch={"diff": diff}, **options)
    return [event async for event in Pipeline(embedded()).review(request, run_id="test")][-1].review_complete


def rules(result):
    return {finding.rule for finding in result.findings}


@pytest.mark.parametrize(
    "claim",
    [
        '--- a/.prparty.toml\n+++ b/.prparty.toml\n@@ -1,1 +0,0 @@\n-ignore = ["*.py"]\n',
        '--- a/.prparty.toml\n+++ b/.prparty.toml\n@@ -5,2 +5,3 @@\n   "a",\n+  "b",\n ]\n',
        "--- a/.gitattributes\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-*.py linguist-generated\n",
    ],
)
async def test_preferences_that_only_a_patch_shows_are_not_obeyed(claim):
    assert "sql-injection" in rules(await review_patch(claim + DIFF))


async def test_a_folder_that_a_diff_only_names_is_not_approved():
    assert (await review_patch("Only in b: payments\n")).verdict == Verdict.VERDICT_INCOMPLETE


@pytest.mark.parametrize("fields", [{}, {"severity": 3}, {"severity": 9, "category": 1}])
async def test_an_outside_finding_that_cannot_be_weighed_is_refused(fields):
    with pytest.raises(BadInput, match=r"external_findings\[0\]"):
        await review_patch(DIFF, external_findings=[{"file": "orders.py", "line_start": 1, **fields}])


def test_a_script_is_known_by_its_first_line():
    assert "sql-injection" in rules(review_of({}, {"bin/find": "#!/usr/bin/env python3\n" + INJECTION}))


@pytest.mark.parametrize("path", ["bin/deploy", "Jenkinsfile", "main.tf", "train.ipynb"])
def test_a_program_that_nothing_can_read_is_not_approved(path):
    assert review_of({}, {path: "#!/bin/sh\nrun\n" if "/" in path else "run\n"}).verdict == Verdict.VERDICT_INCOMPLETE


def test_overlong_lines():
    before = {"logo.html": IMAGE, "page.html": IMAGE + "<p>Old</p>\n", "data.py": IMAGE, "plain.html": "<p>Old</p>\n"}
    before["built.html"] = "<p>Old</p>" * 20_000
    edited = IMAGE.replace("Logo", "Mark")
    after = dict.fromkeys(before, edited) | {"page.html": IMAGE + '<img src="a.png">\n', "date-min.js": "let a;\n"}

    statuses = {path: status.partition(" ")[0] for path, status in left_out(change_between(before, after)).items()}

    assert statuses == {"built.html": "skipped:", "logo.html": "failed:", "data.py": "failed:", "plain.html": "failed:"}
    result = review_of(before, {"page.html": after["page.html"]})
    assert (result.complete, rules(result)) == (True, {"image-without-alt"})


@pytest.mark.parametrize("path", ["a.py", "a.ts", "a.go", "a.java", "a.rb"])
def test_deep_code_fails_alone(path):
    deep = "x = " + "f(" * 10_000 + "1" + ")" * 10_000 + ";\n"
    wrapped = {"a.go": f"package a\nvar {deep}", "a.java": f"class A {{ int {deep} }}"}.get(path, deep)
    result = review_of({}, {path: wrapped, "orders.py": INJECTION, "faces.py": 'face = ":("\n' * 600})
    assert [(gap.paths, "nested" in gap.reason) for gap in result.gaps] == [([path], True)]
    assert "sql-injection" in rules(result)


def test_a_custom_rule_that_crashes_spares_the_process_and_the_other_rules():
    endless = 'rule = {kind = "string", matches = "a"}\nutils.a = {inside = {has = {matches = "a"}}}'
    result = review_of({".prparty.toml": RULE + endless}, {"orders.py": INJECTION})
    assert ["a custom rule in .prparty.toml crashed" in gap.reason for gap in result.gaps] == [True]
    assert "sql-injection" in rules(result)


def test_a_custom_rule_with_relations_gives_its_findings():
    rule = 'rule = {pattern = "print($A)", inside = {kind = "for_statement", stopBy = "end"}}'
    result = review_of({".prparty.toml": RULE + rule}, {"a.py": "print(0)\nfor n in range(3):\n    print(n)\n"})
    assert [finding.line_start for finding in result.findings if finding.rule == "ours"] == [3]


def fanning_out(levels):
    steps = [f'utils.u{n}.any = [{{matches = "u{n + 1}"}}, {{matches = "u{n + 1}"}}]' for n in range(levels)]
    return "\n".join(['rule = {kind = "module", matches = "u0"}', *steps, f'utils.u{levels}.regex = "x"'])


@pytest.mark.parametrize("rule", [f'pattern = "{"[" * 40_000}{"]" * 40_000}"', fanning_out(50)], ids=["deep", "wide"])
def test_a_change_that_brings_an_unusable_rule_fails_at_once(rule):
    assert "split it" in left_out(change_between({}, {".prparty.toml": RULE + rule}))[".prparty.toml"]


def test_the_deepest_pattern_that_is_allowed_compiles():
    rule = f'pattern = "{"[" * 1_980}{"]" * 1_980}"'
    assert review_of({".prparty.toml": RULE + rule}, {"a.py": "a = [[1]]\n"}).complete
