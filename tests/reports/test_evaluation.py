import csv
import io
import re

import pytest
from rich.console import Console

from prparty.domain.council import AGENTS, METRICS, NOTICE
from prparty.reports.evaluation import csv as sheet
from prparty.reports.evaluation import html, markdown, terminal
from prparty.reports.terminal.screen import Screen
from prparty.v1.evaluation_pb2 import Evaluation, RangeEvaluation
from prparty.v1.event_pb2 import Event
from tests.support.evaluations import CART, evaluation_events, evaluation_of, seat_of, talkative
from tests.support.model_server import Error, ModelServer
from tests.support.programs import program

HOSTILE = "<img src=x> @everyone [a](b) | \x1b[31m \u202e"


@pytest.fixture(scope="module")
def discussion():
    """The events of a discussion in which every text is hostile, and the analyst misses round 2."""
    answer = talkative(HOSTILE, "cart.py")
    with (
        ModelServer(lambda r: Error(400) if seat_of(r) == ("business_analyst", 2) else answer(r)) as model,
        pytest.MonkeyPatch.context() as environment,
    ):
        for name, value in model.env.items():
            environment.setenv(name, value)
        events = evaluation_events({"README.md": "A shop.\n"}, {"cart.py": CART})
    events[-1].evaluation_complete.description.title = HOSTILE
    return events


@pytest.fixture(scope="module")
def scorecard():
    return evaluation_of({"README.md": "A shop.\n"}, {"cart.py": CART})


def on_terminal(events):
    console = Console(file=io.StringIO(), width=400)
    for event in events:
        terminal.show_event(Screen(console), event)
    return console.file.getvalue()


def reports(events):
    result = events[-1].evaluation_complete
    return [" ".join(text.split()) for text in (on_terminal(events), markdown.render(result), html.render(result))]


def commits(scorecard, titles_and_scores):
    result = RangeEvaluation(title="main", notice=NOTICE)
    for day, (title, score) in enumerate(titles_and_scores, 1):
        each = result.evaluations.add()
        each.CopyFrom(Evaluation(unscored_reason="nothing changed") if score is None else scorecard)
        each.description.title, each.description.date = title, f"2025-01-{day:02}T00:00:00+00:00"
        if score is not None:
            each.overall_score = score
    return result


def test_a_discussion_is_reported_whole_and_stays_text(discussion):
    expected = [*AGENTS.values(), *(scale.label for scale in METRICS), "Still in dispute", "Settled by", "Answers "]
    expected += ["Recommendations", "absent from round 2", "high confidence", "spread", "tokens in", NOTICE]
    for report in reports(discussion):
        assert [each for each in expected if each not in report] == []
        assert "\x1b" not in report and "\u202e" not in report
    _, text, page = reports(discussion)
    assert not re.search(r"(?<!\\)<img|@everyone|\[a\]\(", text)
    assert "How the agents moved" in page and not re.search(r'<img|<script|<link|url\(|href="[^#]', page)


def test_a_scorecard_says_what_is_measured(scorecard):
    for report in reports([Event(evaluation_complete=scorecard)]):
        assert all(each in report for each in ("no discussion", "measured", "estimated", "tests reach 0 of 1", NOTICE))


def test_a_missing_score_is_not_shown_as_zero():
    for report in reports([Event(evaluation_complete=Evaluation(gaps=[{"reason": "the rules failed"}]))]):
        assert "the rules failed" in report and "missing" in report and not re.search(r"(?<![\w.])0\.0\b", report)


def test_cells_stay_text_in_a_spreadsheet(scorecard):
    titles = ["=1+1", " +cmd", "-x", "@SUM(A1)", "\t=2", 'a;=3,"b"\n=4']
    result = commits(scorecard, [(title, 5) for title in titles])
    result.evaluations[0].metrics["technical_debt_hours"].value = -2
    rows = list(csv.DictReader(io.StringIO(sheet.render_range(result))))
    assert [row["title"] for row in rows] == ["'=1+1", "' +cmd", "'-x", "'@SUM(A1)", "' =2", 'a;=3,"b"\\n=4']
    assert (rows[0]["technical_debt_hours"], rows[0]["notice"]) == ("-2.0", NOTICE)


def test_a_title_keeps_to_its_markdown_cell(scorecard):
    rows = [row for row in markdown.render_range(commits(scorecard, [("`a|b`\nc", 5)])).split("\n") if row[:1] == "|"]
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in rows] == [13, 13, 13]


def test_the_range_table_sorts_in_a_browser(scorecard, discussion):
    from playwright.sync_api import sync_playwright

    result = commits(scorecard, [("nine", 9), ("empty", None), ("ten", 10), ("two", 2)])
    result.evaluations.append(discussion[-1].evaluation_complete)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.set_content(html.render_range(result))
        assert page.locator(".trends figure").count() == 5 and page.locator("img").count() == 0
        for expected in (["two", "<img", "nine", "ten", "empty"], ["ten", "nine", "<img", "two", "empty"]):
            page.get_by_role("button", name="Overall").click()
            assert [text.split()[0] for text in page.locator(".commits td:nth-child(2)").all_inner_texts()] == expected
