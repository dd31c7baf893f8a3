"""The page in Chromium, against real gateways."""

import os
import re
import signal
import socket
import subprocess

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program
from tests.support.relay import relay_that_cuts
from tests.support.repositories import PRPARTY, prparty
from tests.support.servers import Server, eventually

PATIENCE = 60_000
PHONE_AT_NIGHT = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
MARKUP = '<img src=x onerror="document.title=1">'
DIFF_WITH_MARKUP = f"""\
diff --git a/<b>.py b/<b>.py
--- a/<b>.py
+++ b/<b>.py
@@ -7,2 +7,3 @@
 def find(db, request):
-    return None
+    # {MARKUP} \u202e
+    return db.execute(f"SELECT '<script>' FROM users WHERE id = {{request.args[0]}}")
"""


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def gateway(browser):
    with Server("all") as server:
        yield server


@pytest.fixture
def visit(browser):
    """Opens an address. A script error, a breach of the security policy or a request elsewhere fails the test."""
    pages, faults = [], []

    def visit(url, **options):
        page = browser.new_page(**{"reduced_motion": "reduce"} | options)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: said.text.startswith("Failed to load") or faults.append(said.text))
        page.on(
            "request", lambda request: request.url.startswith(("http://127.0.0.1", "file:")) or faults.append(request)
        )
        pages.append(page)
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def fight(page, demo):
    page.click(f"[data-demo={demo}]")
    expect(page.locator(".stamp")).to_be_visible()


def paste(page, diff):
    page.get_by_label("Paste a unified diff").fill(diff)
    page.get_by_role("button", name="Review this diff").click()


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("demo", "verdict", "hp", "turns", "screen"),
    [
        ("upload", "Blocked", "0", ["critical hit −100", "graze −25", "miss", "miss", "whisper −8", "miss"], {}),
        (
            "user-posts",
            "Changes required",
            "25",
            ["miss", "hit −55", "miss", "miss", "graze −20", "miss"],
            PHONE_AT_NIGHT,
        ),
        ("format-date", "Approved", "100", ["miss"] * 6, {"reduced_motion": "no-preference"}),
    ],
)
def test_a_demo_is_fought_to_its_verdict(gateway, visit, demo, verdict, hp, turns, screen):
    page = visit(gateway.url, **screen)
    fight(page, demo)
    expect(page.locator(".stamp")).to_have_text(verdict)
    expect(page.locator("#hp")).to_have_text(hp)
    expect(page.locator(".turn")).to_have_text(turns)
    moves = page.locator(".stamp").evaluate("stamp => getComputedStyle(stamp).animationName") != "none"
    assert moves == (screen.get("reduced_motion") == "no-preference")
    strikes = len(turns) - turns.count("miss")
    expect(page.locator(".finding:has(.row.added.struck):has(.bubble):has(.fix)")).to_have_count(strikes)
    expect(page.locator(".dialogue")).to_have_count(1 if strikes else 0)
    expect(page.locator("#council")).to_contain_text(re.compile(r"Overall\d+\.\d / 10.*Hours are estimates"))
    page.locator("#change summary").first.click()
    expect(page.locator("#change .row.added").first).to_be_visible()
    assert_accessible(page)


def test_by_keyboard_to_a_review_then_by_history_to_its_permanent_link(gateway, visit):
    page = visit(gateway.url)
    expect(page.get_by_role("heading", name="Past reviews")).to_be_visible()
    for key in ["Tab"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".stamp")).to_have_text("Blocked")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    address, watched = page.url, page.locator("main").inner_text()

    page.go_back()
    expect(page.locator(".past").first).to_contain_text("BlockedLet members upload attachments")
    assert_accessible(page)
    page.locator(".past a").first.click()
    expect(page.locator(".stamp")).to_be_visible()
    assert (page.url, page.locator("main").inner_text()) == (address, watched)


def test_markup_in_a_diff_stays_text_and_the_plain_view_drops_the_role_play(gateway, visit):
    page = visit(gateway.url)
    paste(page, DIFF_WITH_MARKUP)
    expect(page.locator(".stamp")).to_have_text("Blocked")
    expect(page.locator(".finding").first).to_contain_text(f"{MARKUP} \\u202e")
    expect(page.locator("#omissions")).to_contain_text("partial <b>.py")
    expect(page.locator("main img, main script")).to_have_count(0)

    page.get_by_label("Plain view").check()
    page.reload()
    expect(page.locator(".stamp")).to_have_text("Blocked")
    expect(page.locator(".fix").first).to_be_visible()
    assert not re.search(r"(?i)aegis|boss|damage|party", page.locator("main").inner_text())
    assert_accessible(page)


def test_refusals_are_explained(gateway, visit):
    page = visit(gateway.url)
    paste(page, "only a sentence")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("The gateway says.*(diff|patch)"))
    expect(page.get_by_label("Paste a unified diff")).to_have_value("only a sentence")
    page.goto(f"{gateway.url}/reviews/absent")
    expect(page.get_by_role("alert")).to_contain_text("The gateway says")


def test_a_stream_cut_in_the_middle_of_an_event_resumes_with_nothing_lost_or_doubled(gateway, visit):
    with relay_that_cuts(gateway.url.removeprefix("http://"), at=b"event: dialogue") as relay:
        page = visit(relay.url)
        with page.expect_request(re.compile(r"/events\?after=")):
            fight(page, "user-posts")
        assert relay.cuts == 1
        expect(page.locator(".finding")).to_have_count(2)
        expect(page.locator(".dialogue")).to_have_count(1)
        expect(page.locator("#hp")).to_have_text("25")
        expect(page.locator("#connection")).to_be_hidden()


def test_a_token_is_asked_for_and_a_stalled_voice_is_still_thinking(visit):
    token = os.urandom(16).hex()
    with socket.create_server(("127.0.0.1", 0)) as never_answers:
        voice = f"127.0.0.1:{never_answers.getsockname()[1]}"
        with Server(
            "all", {"PRPARTY_API_TOKENS": token, "PRPARTY_VOICE_ADDRESS": voice, "PRPARTY_DEADLINE": 5}
        ) as server:
            page = visit(server.url)
            page.get_by_label("needs a token").fill("not-the-token")
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_have_text("The gateway refused that token.")
            assert_accessible(page)
            page.get_by_label("needs a token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text("No reviews yet")).to_be_visible()

            fight(page, "user-posts")
            expect(page.locator("[data-turn=timeout] .turn")).to_have_text(["Still thinking −55", "Still thinking −20"])
            expect(page.locator(".finding:has(.fix):not(:has(.bubble))")).to_have_count(2)
            expect(page.locator(".stamp")).to_have_text("Changes required")

            page.get_by_role("link", name="New review").click()
            page.click("[data-demo=user-posts]")
            expect(page.locator("#status")).to_contain_text("Schema is thinking")
            page.get_by_role("button", name="Cancel").click()
            expect(page.locator(".stamp")).to_have_text("Incomplete")
            expect(page.locator("[data-turn=thinking]")).to_have_count(0)


def test_an_evaluation_has_a_permanent_link(gateway, visit):
    httpx.post(
        f"{gateway.url}/v1/evaluations", json={"patch": {"diff": DIFF_WITH_MARKUP}}, timeout=60
    ).raise_for_status()
    page = visit(gateway.url)
    page.locator("#past-evaluations a").first.click()
    expect(page.locator("#council")).to_contain_text("Technical debt")
    expect(page.locator("#hp")).to_be_hidden()


def test_demo_web_opens_the_browser_and_stops_on_ctrl_c(tmp_path):
    opened = tmp_path / "opened"
    environment = os.environ | {"BROWSER": f"sh -c 'echo %s > \"{opened}\"'"}
    with subprocess.Popen([PRPARTY, "demo", "--web"], env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = eventually(lambda: opened.exists() and opened.read_text().strip())
            assert url in demo.stdout.readline()
            assert "Choose an encounter" in httpx.get(url, timeout=60).text
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()


def test_the_html_report_is_accessible(visit, tmp_path):
    report = tmp_path / "report.html"
    report.write_text(prparty("demo", "--format", "html").stdout, encoding="utf-8")
    page = visit(report.as_uri())
    expect(page.locator(".finding")).to_have_count(3)
    assert_accessible(page)


def test_only_what_ships_is_served(gateway):
    assert "default-src 'none'" in httpx.get(gateway.url).headers["Content-Security-Policy"]
    assert httpx.get(f"{gateway.url}/static/routes.py").status_code == 404
    assert httpx.get(f"{gateway.url}/demos/dragon").status_code == 400
