import re

from prparty.reports import html


def test_the_report_is_one_file_with_the_whole_review(result):
    page = html.render(result)
    assert not re.search(r'<script|<link|src=|url\(|href="[^#]', page)
    for expected in ('data-verdict="blocked"', "critical hit −98", "shop/users.py:2", "The party confers"):
        assert expected in page
    assert '<span class="keyword">return</span>' in page


def test_other_peoples_text_stays_text(result, incomplete, fill_with):
    for each in (result, incomplete):
        page = html.render(fill_with(each, '"><img src=x> `<img>` {{ 1 }} \u202e.py'))
        assert "<img" not in page
        assert "\u202e" not in page
        assert "&lt;img src=x&gt; <code>&lt;img&gt;</code> {{ 1 }} \\u202e" in page


def test_plain_drops_the_voices(result):
    page = html.render(result, plain=True)
    assert '<body class="plain">' in page
    assert 'class="bubble"' not in page


def test_everything_that_was_left_out_is_named(incomplete, omissions):
    page = html.render(incomplete)
    assert [each for each in omissions if each not in page] == []
