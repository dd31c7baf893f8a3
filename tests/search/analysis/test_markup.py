"""Markup in every template language reads as the same tree, whatever else the file holds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prparty.search.analysis.pages.templates import without_template_syntax
from tests.support.reviews import review_of

PIECES = ["{{", "}}", "{%", "%}", "<%", "%>", "<!--", "-->", "{#", "#}", "{% comment %}", "<a ", ">", '"', "\n", "é"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_blanking_templates_keeps_every_position(text):
    blanked = without_template_syntax(text)
    assert [len(line) for line in blanked.split("\n")] == [len(line) for line in text.split("\n")]


@pytest.mark.parametrize(
    ("path", "opening", "value", "closing"),
    [
        ("page.html", "{% if a > b %}", '{{ url|default:"/" }}', "{% endif %}"),
        ("page.html.erb", "<% if a > b %>", '<%= url_for("x") %>', "<% end %>"),
        ("page.tmpl", "{{ if gt .a .b }}", '{{ route "x" }}', "{{ end }}"),
        ("page.hbs", "{{#if a}}", "{{url}}", "{{/if}}"),
        ("Page.vue", '<template v-if="a > b">', "/x", "</template>"),
        ("Page.svelte", "{#if a > b}", "{url}", "{/if}"),
    ],
)
def test_a_fault_is_found_on_its_line_in_each_template_language(path, opening, value, closing):
    text = f'{opening}\n<!-- <img src="old"> -->\n<img src="{value}" alt="{value}">\n<img src="{value}">\n{closing}\n'
    findings = review_of({}, {path: text}).findings
    assert [(finding.rule, finding.line_start) for finding in findings] == [("image-without-alt", 4)]


def test_an_old_fault_in_markup_stays_unreported_when_it_is_wrapped():
    old = '<img src="a.png">\n<div onclick="go()">Go</div>\n'
    new = '<main>\n  <img src="a.png">\n  <div onclick="go()">Go</div>\n</main>\n'
    assert not review_of({"page.html": old}, {"page.html": new}).findings


def test_markup_that_never_closes_is_still_reviewed():
    result = review_of({}, {"page.html": "<div>\n" * 1_000 + '<img src="a.png">\n' + '<a b="{{ {% <!-- \n' * 1_000})
    assert result.complete
    assert [finding.rule for finding in result.findings] == ["image-without-alt"]
