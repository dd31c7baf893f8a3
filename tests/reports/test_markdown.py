import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prparty.reports import markdown
from prparty.reports.markdown_text import code_block, code_span, escape

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = ["@team", "#12", "![x](https://example.com/x.png)", "<img src=x>", "/close", "&commat;", "www.example.com"]
PIECES += ["`", "``", "```", "\\", "\n", " ", "*", "_", "~~", "|", "- ", "1. ", "> ", "# ", "=", "a", "$"]
tricky = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join).filter(str.strip)


def assert_harmless(document):
    """Returns the prose and the code in it, as a reader sees them."""
    assert not re.search(r"^/\w", document, re.MULTILINE)
    tokens = [child for token in PARSER.parse(document) for child in token.children or [token]]
    assert not [token for token in tokens if token.type in ("image", "link_open")]
    assert not [token for token in tokens if token.type.startswith("html") and "<img" in token.content]
    assert not re.search(r"@\w|#\d|://|www\.", "".join(token.content for token in tokens if token.type == "text"))
    return "".join(token.content for token in tokens).replace("\u200b", "")


@given(tricky)
@settings(max_examples=300)
def test_escaped_text_reads_the_same_and_does_nothing(text):
    read = assert_harmless(escape(text))
    assert [token.type for token in PARSER.parse(escape(text))] == ["paragraph_open", "inline", "paragraph_close"]
    assert re.sub(r"[\s`]", "", read) == re.sub(r"[\s`]", "", text)


@given(tricky)
def test_code_cannot_leave_its_block_or_span(code):
    assert assert_harmless(code_block(code, "py`\n@team")) == code.removesuffix("\n") + "\n"
    [span] = PARSER.parse(code_span(code))[1].children
    assert span.type == "code_inline"


def test_a_whole_report_stays_harmless(result, incomplete, fill_with):
    for each in (result, incomplete):
        document = markdown.render(fill_with(each, "\n".join(PIECES)))
        assert "@team" in assert_harmless(document)


def test_the_summary_has_the_verdict_the_party_and_the_findings(result):
    document = markdown.render(result)
    assert document.startswith("## ⛔ PR Party: Blocked\n")
    assert f"**{result.hp}/100 HP**" in document
    assert "**Aegis** | Security Paladin, level 8 | critical hit | 1 | 98 |" in document
    assert "**Schema** | Database Mage, level 7 | speaks | 1 | 0 |" in document
    assert "`shop/users.py:2`" in document


def test_plain_drops_the_role_play(result):
    document = markdown.render(result, plain=True)
    assert "**Fix:**" in document
    assert not re.search("Aegis|HP|damage", document)


def test_a_forge_can_leave_out_what_it_posts_beside_the_code(result):
    assert "**Fix:**" not in markdown.render(result, findings=[])
    comment = markdown.render_finding(result.findings[0], inline=True)
    assert "**Fix:**" in comment
    assert "```" not in comment


def test_everything_that_was_left_out_is_named(incomplete, omissions):
    assert [each for each in omissions if each not in markdown.render(incomplete)] == []
