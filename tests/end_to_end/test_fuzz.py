"""Damaged input is reviewed or refused with a reason. Nothing else is raised, and no rule or stage fails on it."""

import json
import logging
from contextlib import suppress
from difflib import unified_diff
from textwrap import dedent

import pytest

from prparty.context.config.schema import parse_config
from prparty.context.service import read_change
from prparty.domain.secrets import mask
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.reports import gitlab, markdown, rdjson, sarif
from prparty.reports.json_form import from_json, to_json
from prparty.reports.sarif_input import read_sarif
from prparty.runtime.errors import BadInput, PastLimit
from prparty.search.engine.registry import built_in_rules
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.source_pb2 import Patch, Source
from tests.support.gateways import DIFF
from tests.support.mutations import mutated, mutated_json, rounds
from tests.support.reviews import events_of

EXAMPLES = [example for rule in built_in_rules() for example in (*rule.fires, *rule.near_misses)]
MAIL = f"""From 1234567890123456789012345678901234567890 Mon Sep 17 00:00:00 2001
From: =?UTF-8?q?Test?= <test@example.com>
Date: Mon, 1 Jan 2024 10:00:00 +0100
Subject: [PATCH 1/2] Find orders
Content-Type: text/plain; charset=UTF-8
Content-Transfer-Encoding: 8bit

---
diff --git "a/caf\\303\\251.py" b/b.py
similarity index 80%
rename from "caf\\303\\251.py"
rename to b.py
index 1111111..2222222 100644
--- "a/caf\\303\\251.py"
+++ b/b.py
@@ -3,2 +3,2 @@
 a = 1
-b = 2
+b = 3
{DIFF}"""
CONFIG = """ignore = ["legacy/**", "!*.[ch]"]
rules = {unused-import = "off"}
guidance = [{paths = ["src/"], text = "Be strict."}]
[[custom_rules]]
id = "ours"
language = "python"
title = "No $A"
kind = "db/other"
rule = {pattern = "print($A)", inside = {kind = "block", stopBy = "end"}, nthChild = "2n+1"}
constraints = {A = {regex = "^(a|b)+$"}}
"""
PLACE = {"artifactLocation": {"uri": "orders.py", "uriBaseId": "R"}, "region": {"startLine": 2, "endLine": 2}}
RESULT = {
    "ruleId": "R1",
    "ruleIndex": 0,
    "level": "error",
    "message": {"text": "{0} is odd.", "arguments": ["It"]},
    "locations": [{"physicalLocation": PLACE}],
    "properties": {"tags": ["cwe-89"], "security-severity": "8.1"},
}
RUN = {"tool": {"driver": {"name": "Linter", "rules": [{"id": "R1"}]}}, "originalUriBaseIds": {"R": {"uri": "."}}}
LOG = {"version": "2.1.0", "runs": [RUN | {"results": [RESULT]}]}


@pytest.fixture(autouse=True)
def nothing_fails(caplog):
    yield
    failures = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert not failures, "\n".join(dict.fromkeys(map(logging.Formatter().format, failures)))


async def review(request):
    with suppress(BadInput, PastLimit):
        return shown([event async for event in Pipeline(embedded()).review(request, run_id="test")])


def shown(events):
    result = events[-1].review_complete
    for form in (markdown, sarif, rdjson, gitlab):
        form.render(result)
    return result


async def test_code_of_every_kind_that_rules_read():
    findings = 0
    for chance in rounds(6):
        chosen = {example.path: example for example in chance.sample(EXAMPLES, 25)}.values()
        before = {each.path: mutated(each.before, chance) for each in chosen if each.before}
        after = {each.path: mutated(each.after, chance) for each in chosen if each.after}
        findings += len(shown(await events_of(before, after)).findings)
    assert findings


async def test_hunks_of_such_code():
    for chance in rounds(40):
        example = chance.choice(EXAMPLES)
        sides = [dedent(text or "").splitlines() for text in (example.before or example.after, example.after)]
        sides[1] = mutated("\n".join(sides[1]), chance).split("\n")
        lines = unified_diff(*sides, f"a/{example.path}", f"b/{example.path}", n=1, lineterm="")
        assert await review(ReviewRequest(patch={"diff": "".join(f"{line}\n" for line in lines)}))


def test_patches():
    read = 0
    for chance in rounds(200):
        with suppress(BadInput, PastLimit):
            read += len(read_change(Source(patch=Patch(diff=mutated(MAIL, chance))), False).files)
    assert read


def test_configuration():
    assert parse_config(CONFIG).custom_rules
    for chance in rounds(200):
        with suppress(ValueError):
            parse_config(mutated(CONFIG, chance))


def test_sarif_logs(tmp_path):
    read = 0
    for chance in rounds(500):
        (tmp_path / "log").write_text(json.dumps(mutated_json(LOG, chance)))
        with suppress(BadInput):
            read += len(read_sarif(tmp_path / "log", tmp_path))
    assert read


async def test_request_bodies():
    change = read_change(Source(patch=Patch(diff=MAIL)), False)
    change.config.CopyFrom(parse_config(CONFIG.partition("rule = {")[0] + 'pattern = "f($A)"'))
    change.related.add(path="c.py", text="import b\n", for_paths=["b.py"], symbols=["b"])
    outside = {"file": "orders.py", "line_start": 1, "rule": "a/b", "severity": 3, "category": 1, "title": "Odd"}
    body = to_json(ReviewRequest(change=change, external_findings=[outside], include_diff=True, council=True))
    body = without_defaults(body)
    assert await review(from_json(ReviewRequest(), body))
    for chance in rounds(60):
        with suppress(BadInput):
            await review(from_json(ReviewRequest(), mutated_json(body, chance)))


def without_defaults(value):
    if isinstance(value, dict):
        return {key: without_defaults(part) for key, part in value.items() if part and part != "unspecified"}
    return list(map(without_defaults, value)) if isinstance(value, list) else value


def test_a_token_is_masked_whatever_stands_around_it():
    token = "ghp_" + "x7Kq2Lm9" * 5
    around = 'password = "hunter22"\nurl = "https://a:b1b2b3@host/?key=" + key  # Bearer\n<secret>abcd1234</secret>\n'
    for chance in rounds(300):
        text = mutated(around, chance) + chance.choice(" \"'=:(\n") + token + " " + mutated(around, chance)
        assert token[4:] not in mask(text)
        assert mask(text).count("\n") == text.count("\n")
