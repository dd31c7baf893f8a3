import io
import re

import pytest
from rich.console import Console

from prparty.reports.terminal import TerminalView
from prparty.v1.event_pb2 import Event
from tests.support.findings import INJECTION, review_events


def shown(events, *, plain=False, verbose=False, width=100, encoding="utf-8", colour=False):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    console = Console(file=file, width=width, force_terminal=colour, color_system="standard" if colour else None)
    with TerminalView(plain, verbose, console) as view:
        for event in events:
            view.show(event)
    file.seek(0)
    return file.read()


def test_each_character_takes_a_turn_and_the_verdict_comes_last(events, result):
    text = shown(events, width=100)
    order = ["100/100", "Aegis", "CRITICAL HIT -98", "shop/users.py:2", "db.execute", "Fix:", "Joins Aegis"]
    order += ["Pixel   misses", "Codex   misses", "The party confers", "BLOCKED", f" {result.hp}/100"]
    assert re.search(".*".join(map(re.escape, order)), text, re.DOTALL)
    assert text.count("CRITICAL HIT") == 1
    assert "\x1b" not in text
    assert not re.search(r" $|\n\n\n", text, re.MULTILINE)


def test_plain_keeps_the_findings_and_drops_the_role_play(events, result):
    text = shown(events, plain=True)
    assert text.count("Fix:") == len(result.findings)
    assert "BLOCKED" in text
    assert not re.search("Aegis|HP|damage|HIT|party", text)


@pytest.mark.parametrize("width", [32, 60])
def test_a_narrow_terminal_is_not_overrun(events, width):
    assert max(map(len, shown(events, width=width).splitlines())) <= width


def test_an_ascii_terminal_gets_ascii_art(events):
    assert "HP ####" in shown(events, encoding="ascii")


@pytest.mark.parametrize("plain", [False, True])
def test_other_peoples_text_stays_inert(events, incomplete, fill_with, plain):
    hostile = "[red]x[/bold] :smile: \x1b]0;title\x07 \u202e \r\x9b"
    events = [fill_with(event, hostile) for event in [*events, Event(review_complete=incomplete)]]
    text = re.sub(r"\x1b\[[\d;]*m", "", shown(events, plain=plain, verbose=True, colour=True))
    assert r"[red]x[/bold] :smile: \x1b]0;title\x07 \u202e \r\x9b" in text
    assert not re.search("[\x1b\x07\u202e\x9b😄]", text)


def test_everything_that_was_left_out_is_named(incomplete, omissions):
    text = shown([Event(review_complete=incomplete)], verbose=True)
    assert [each for each in omissions if each not in text] == []
    assert "search: 2 model calls" in text


def test_rule_findings_show_while_a_model_works(events):
    until_rules = events[: next(index for index, event in enumerate(events) if event.stage_complete.findings) + 1]
    assert "shop/users.py:2" not in shown(until_rules)
    events[0].review_start.model = "granite"
    assert "shop/users.py:2" in shown(until_rules)


def test_a_silent_voice_is_still_thinking_and_loses_no_finding():
    text = shown(review_events({"shop/users.py": INJECTION}, down="voice"))
    assert re.search("CRITICAL HIT.*Aegis is still thinking", text, re.DOTALL)


def test_findings_show_even_when_no_character_was_given_them():
    text = shown(review_events({"shop/users.py": INJECTION}, down="classification"))
    assert re.search("no character took up.*shop/users.py:2.*the service is down", text, re.DOTALL)


def test_a_replacement_is_shown_as_added_lines(result):
    result.findings[0].replacement = "    return db.execute(QUERY, [key])"
    assert "+ │ return db.execute(QUERY, [key])" in shown([Event(review_complete=result)])


def test_nothing_changed():
    assert shown(review_events({})) == "Nothing changed, so there is nothing to review.\n"
