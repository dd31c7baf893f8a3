"""Every rule, on the examples that it carries."""

from pathlib import Path

import pytest

from prparty.domain.taxonomy import parse_kind
from prparty.search import rules
from prparty.search.engine.registry import built_in_rules
from tests.support.reviews import findings_of


def cases(field):
    return [
        pytest.param(rule, example, id=f"{rule.id}-{number}")
        for rule in built_in_rules()
        for number, example in enumerate(getattr(rule, field))
    ]


@pytest.mark.parametrize(("rule", "example"), cases("fires"))
def test_fires(rule, example):
    findings = findings_of(rule.id, example)
    assert findings
    for finding in findings:
        assert not finding.title.endswith(".")
        assert finding.explanation
        assert finding.suggested_fix


@pytest.mark.parametrize(("rule", "example"), cases("near_misses"))
def test_stays_quiet(rule, example):
    assert findings_of(rule.id, example) == []


def test_each_rule_is_explained_and_filed_under_its_name():
    for rule in built_in_rules():
        parse_kind(rule.kind)
        assert (
            Path(rules.__file__).with_name(rule.kind.split("/")[0]).joinpath(rule.id.replace("-", "_") + ".py").exists()
        )
        assert rule.fires, rule.id
        assert rule.near_misses, rule.id
        assert "\n\n" in rule.about, rule.id
