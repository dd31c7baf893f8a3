from prparty.reports import html, markdown
from prparty.reports.terminal import TerminalView
from tests.support.findings import INJECTION, review_events


def test_a_review_that_asked_for_the_council_shows_its_scores(capsys):
    events = review_events({"shop/users.py": INJECTION}, council=True)
    result = events[-1].review_complete
    with TerminalView() as view:
        for event in events:
            view.show(event)
    for report in (capsys.readouterr().out, markdown.render(result), html.render(result)):
        assert "Technical debt" in report
        assert "Hours are estimates" in report
