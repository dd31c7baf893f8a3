import asyncio
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.classification.service import ClassificationService
from prparty.domain.words import from_word, word
from prparty.v1.classification_pb2 import ClassifyRequest
from prparty.v1.finding_pb2 import Character, Trait
from tests.support.findings import any_finding, finding


def classify(findings):
    return asyncio.run(ClassificationService().classify(ClassifyRequest(findings=findings)))


def names(characters):
    return " ".join(word(Character, character) for character in characters)


@pytest.mark.parametrize(
    ("kind", "trait", "owner", "second"),
    [
        ("security/injection", "reaches_database", "aegis", "schema"),
        ("security/xss", "in_user_interface", "aegis", "pixel"),
        ("db/migration", "breaks_pattern", "schema", "atlas"),
        ("ux/copy", "in_documentation", "pixel", "codex"),
        ("architecture/pattern", "hard_to_test", "atlas", "echo"),
        ("tests/flaky", "caused_by_design", "echo", "atlas"),
        ("docs/missing", "concerns_tests", "codex", "echo"),
    ],
)
def test_a_second_character_joins_only_with_its_own_trait(kind, trait, owner, second):
    own = from_word(Trait, trait)
    others = [each for each in Trait.values() if each != own]
    joined, alone = classify([finding(kind, traits=[own]), finding(kind, traits=others)]).findings
    assert (names(joined.characters), names(alone.characters)) == (f"{owner} {second}", owner)


@pytest.mark.parametrize(
    ("kind", "file", "characters"),
    [
        ("correctness/concurrency", "a.go", "echo atlas"),
        ("correctness/contract", "a.go", "echo atlas"),
        ("correctness/logic", "a.go", "echo"),
        ("security/xss", "src/Comment.tsx", "aegis pixel"),
        ("security/secrets", "src/Comment.tsx", "aegis"),
        ("ux/copy", "README.MD", "pixel codex"),
        ("docs/missing", "src/cart.test.ts", "codex echo"),
        ("docs/missing", "src/latest/cart.ts", "codex"),
    ],
)
def test_characters_without_traits(kind, file, characters):
    assert names(classify([finding(kind, file=file)]).findings[0].characters) == characters


def test_a_chain_of_overlaps_is_one_dialogue_led_by_the_worst_finding():
    chain = [
        finding("tests/edge_cases", "low", (1, 10), title="Only success is tested"),
        finding("db/transaction", "medium", (10, 12), title="Two writes share no transaction"),
        finding("security/rce", "critical", (12, 12), title="Input reaches `eval`", suggested_fix="Parse it as JSON."),
    ]
    [dialogue] = classify([*chain, finding("ux/copy", lines=(13, 13))]).dialogues
    assert (names(dialogue.between), dialogue.topic) == ("aegis schema echo", "src/cart.py:12")
    assert names(getattr(exchange, "from") for exchange in dialogue.exchanges) == "aegis schema echo aegis"
    facts = ["input reaches `eval`", "two writes share no transaction", "only success is tested", "parse it as JSON"]
    assert all(fact in exchange.text for fact, exchange in zip(facts, dialogue.exchanges, strict=True))


def test_one_shared_finding_makes_a_dialogue():
    [dialogue] = classify([finding("correctness/contract")]).dialogues
    assert names(dialogue.between) == "atlas echo"


def test_no_dialogue_with_oneself_or_across_files():
    assert not classify([finding("db/n+1"), finding("db/query"), finding("ux/copy", file="other.py")]).dialogues


@given(st.lists(any_finding, max_size=7, unique_by=lambda each: each.id))
def test_characters_who_overlap_meet_in_exactly_one_dialogue(findings):
    classified = classify(findings)
    assert [each.id for each in classified.findings] == [each.id for each in findings]
    assert classified.dialogues == classify(findings[::-1]).dialogues
    for one, other in combinations(classified.findings, 2):
        overlap = one.file == other.file and one.line_start <= other.line_end and other.line_start <= one.line_end
        if overlap and len({*one.characters, *other.characters}) > 1:
            [dialogue] = [each for each in classified.dialogues if one.id in each.finding_ids]
            assert other.id in dialogue.finding_ids
    for dialogue in classified.dialogues:
        assert {getattr(exchange, "from") for exchange in dialogue.exchanges} == set(dialogue.between)
