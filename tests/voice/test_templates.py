import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.domain.party import MEMBERS
from prparty.domain.prose import sentences
from prparty.v1.finding_pb2 import Character
from prparty.voice.phrases import PHRASES
from prparty.voice.templates import template_line
from tests.support.findings import KINDS, any_finding, finding

AEGIS = Character.CHARACTER_AEGIS


@given(st.sampled_from(list(MEMBERS)), any_finding)
def test_three_sentences_keep_the_fault_name_the_lines_and_end_with_the_fix(character, fault):
    opening, _, ending = sentences(template_line(character, fault))
    assert "the total skips the last item" in opening
    assert f" {fault.line_start}" in opening
    assert f" {fault.line_end}" in opening
    assert ending.endswith("loop over `items` directly.")


def test_the_words_follow_the_fingerprint():
    lines = [template_line(AEGIS, finding(fingerprint=str(number % 20), id=str(number))) for number in range(40)]
    assert lines[:20] == lines[20:]
    assert len(set(lines)) > 3


def test_only_the_findings_own_references_are_cited():
    assert "(CWE-89)" in template_line(AEGIS, finding("security/injection", references=["CWE-89"]))
    for kind in KINDS:
        assert not any(name in template_line(AEGIS, finding(kind)) for name in ("CWE", "CVE", "OWASP"))


def test_every_aside_belongs_to_a_real_kind():
    assert {kind for phrases in PHRASES.values() for kind in phrases.asides} <= {"", *KINDS}


@pytest.mark.parametrize(
    ("title", "spoken"),
    [
        ("`getUserPosts` runs a query for each item", ": `getUserPosts` runs a query for each item."),
        ("SQL is built from input.", ": SQL is built from input."),
        ("A {brace} stays", ": a {brace} stays."),
        ("React keys are indexes", ": React keys are indexes."),
        ("Math.random makes a token", ": Math.random makes a token."),
        ("The `a. B` call fails, e.g. On Monday. More follows", ": the `a. B` call fails, e.g. On Monday."),
    ],
)
def test_a_title_fits_into_the_sentence(title, spoken):
    assert spoken in template_line(AEGIS, finding(title=title))


def test_a_finding_with_no_texts_still_gets_whole_sentences():
    line = template_line(AEGIS, finding(title="", explanation="", suggested_fix=""))
    assert len(sentences(line)) == 3
    assert " ." not in line
