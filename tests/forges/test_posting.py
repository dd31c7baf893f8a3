"""What is posted, and what is not posted again."""

import json

import pytest

from prparty.forges.posting.publisher import MOST_INLINE
from prparty.forges.pull_review import Superseded
from prparty.runtime.errors import PermissionDenied
from tests.support.forges.project import FAULT, FIX, MAINTAINER, STRANGER, UNRELATED

FOCUSED = "it.only('adds', () => { expect(add(1, 1)).toBe(2); });\n"


def focused_tests(count):
    return {f"t{number:03}.test.ts": FOCUSED for number in range(count)}


def finding_id(note):
    return note.body.partition("/prparty dismiss ")[2][:12]


def tool_log(folder, *results):
    """A SARIF file of (path, first line, last line, message)."""
    places = [{"artifactLocation": {"uri": r[0]}, "region": {"startLine": r[1], "endLine": r[2]}} for r in results]
    found = [
        {"ruleId": f"r{n}", "level": "error", "message": {"text": r[3]}, "locations": [{"physicalLocation": places[n]}]}
        for n, r in enumerate(results)
    ]
    log = folder / "tool.sarif"
    log.write_text(json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": found}]}))
    return [log]


def test_without_post_nothing_is_written(fake, run, capfd):
    fake.push(FAULT)
    assert run(fake, post=False) == 1
    assert json.loads(capfd.readouterr().out)["verdict"] == "blocked"
    assert not fake.writes()


def test_a_rebase_that_moves_the_lines_posts_nothing(fake, run):
    fake.rebase({"a.test.ts": "// one\n\n\n\n\n// two\n"})
    fake.push({"a.test.ts": f"// one\n\n\n\n\n// two\n{FOCUSED}"})
    run(fake)
    fake.rebase({"a.test.ts": "// zero\n// one\n\n\n\n\n// two\n"})
    run(fake)
    assert [note.line for note in fake.inline] == [7]
    assert "a.test.ts:8" in fake.summary.body


def test_the_worst_go_inline_and_a_later_push_brings_no_more(fake, run):
    """More files than a forge's diff API gives, and more findings than a comment holds."""
    fake.page_size = 10
    fake.push(focused_tests(310) | {"z/users.py": FAULT["shop/users.py"]})
    run(fake)
    fake.push(UNRELATED)
    run(fake)
    assert len(fake.inline) == MOST_INLINE
    assert fake.inline[0].path == "z/users.py"
    assert "312 files" in fake.summary.body
    assert "for which a comment has no room" in fake.summary.body


def test_lost_answers_and_rate_limits_bring_no_duplicates(fake, run):
    fake.push(focused_tests(3))
    fake.once(fake.inline_request, fake.outage, afterwards=True)
    fake.once("POST .*/statuses/", fake.rate_limit, skip=1)
    fake.once(fake.summary_request, fake.outage, afterwards=True)
    assert run(fake) == 1
    assert sorted(note.path for note in fake.inline) == list(focused_tests(3))
    assert fake.summary
    assert (fake.status(), fake.impatient_calls) == ("failed", [])


def test_a_rejected_anchor_costs_only_its_own_comment(fake, run):
    fake.push(focused_tests(2))
    fake.unplaceable = "t000.test.ts"
    run(fake)
    assert [note.path for note in fake.inline] == ["t001.test.ts"]
    assert fake.summary.body.count("#### Medium") == 1


def test_suggestions_replace_exactly_the_anchored_line_of_a_renamed_file(fake, run):
    filler = "".join(f"// note {number}\n" for number in range(30))
    fake.rebase({"old.test.ts": filler})
    fake.push({"old.test.ts": None, "new.test.ts": filler + FOCUSED})
    run(fake)
    [note] = fake.inline
    tag = {"github": "suggestion", "gitlab": "suggestion:-0+0"}[fake.kind]
    assert (note.path, note.line) == ("new.test.ts", 31)
    assert f"```{tag}\n{FOCUSED.replace('.only', '')}```" in note.body


def test_only_a_maintainer_dismisses_and_only_with_a_reason(fake, run):
    fake.push(FAULT)
    run(fake)
    [note] = fake.inline
    fake.say(STRANGER, "/prparty dismiss it is fine", reply_to=note)
    fake.say(MAINTAINER, f"> /prparty dismiss {finding_id(note)} it is fine\n\nNo.")
    fake.say(MAINTAINER, "/prparty dismiss", reply_to=note)
    assert run(fake) == 1
    assert "lacks a reason" in fake.summary.body

    order = fake.say(MAINTAINER, "/prparty dismiss checked upstream\r\n/merge @all", reply_to=note)
    fake.push(UNRELATED)
    assert (run(fake), fake.status(), note.resolved) == (0, "passed", True)
    assert "**Dismissed** by maintainer: checked upstream" in note.body
    assert "100/100 HP" in fake.summary.body
    assert "@all" not in fake.summary.body + note.body

    order.body = "On second thought, no."
    assert (run(fake), note.resolved, "Dismissed" in note.body) == (1, False, False)


def test_a_strangers_copies_of_our_comments_change_nothing(fake, run):
    fake.push(FAULT)
    run(fake)
    for note in fake.notes:
        note.author = STRANGER
    copies = [note.body for note in fake.notes]
    assert run(fake) == 1
    assert [note.body for note in fake.notes if note.author == STRANGER] == copies
    assert [note.body for note in fake.inline] == copies[:1]
    assert fake.summary


@pytest.mark.parametrize(
    ("files", "is_fixed"),
    [
        ({"shop/users.py": None}, True),
        ({"shop/users.py": FAULT["shop/users.py"].encode() + b"\0"}, False),  # it can't be read
        ({"shop/users.py": FAULT["shop/users.py"].replace("SELECT id", "SELECT *")}, False),
    ],
)
def test_fixed_means_looked_for_and_gone(github, run, files, is_fixed):
    github.may_resolve = False
    github.push(FAULT)
    run(github)
    github.push(files)
    run(github)
    assert ("**Fixed**" in github.inline[0].body) == is_fixed
    assert (github.status() == "passed") == is_fixed


def test_a_finding_that_becomes_another_files_repeat_is_not_fixed(github, run):
    for page in ("shop.html", "cart.html"):
        github.push({page: '<img src="logo.png">\n'})
        run(github)
    assert [(note.path, note.resolved) for note in github.inline] == [("shop.html", False), ("cart.html", False)]


def test_a_fault_that_returns_reopens_its_comment(github, run):
    github.push(FAULT)
    run(github)
    original = github.inline[0].body
    for files in (FIX, FAULT):
        github.push(files)
        run(github)
    assert [(note.body, note.resolved) for note in github.inline] == [(original, False)]


def test_another_tools_finding_stays_text_and_is_fixed_only_by_that_tool(fake, run, tmp_path):
    fake.push({"notes.txt": "one\ntwo\nthree\n"})
    message = "/close @everyone ![x](https://example.com/x.png) <!-- prparty:summary AA -->"
    run(fake, sarif_in=tool_log(tmp_path, ("notes.txt", 1, 2, message)))
    [note] = fake.inline
    assert (note.start_line, note.line) == {"github": (1, 2), "gitlab": (0, 1)}[fake.kind]
    assert not any(text in note.body + fake.summary.body for text in ("@everyone", "![x]", "https://example"))
    run(fake)
    assert "**Fixed**" not in note.body
    run(fake, sarif_in=tool_log(tmp_path))
    assert "**Fixed**" in note.body


def test_an_incomplete_review_is_not_green(fake, run):
    fake.push({"main.rs": "fn main() {}\n"})
    assert (run(fake), fake.status()) == (3, "failed")
    assert "main.rs" in fake.summary.body


def test_a_review_that_fails_replaces_the_last_approval(github, run):
    github.push(UNRELATED)
    run(github)
    github.push(FAULT)
    github.server.required_authorization = "another"
    with pytest.raises(PermissionDenied):
        run(github)
    assert (github.status(), "Incomplete" in github.summary.body) == ("failed", True)


def test_a_head_that_has_moved_gets_no_post(fake, run):
    fake.push(UNRELATED)
    reviewed = fake.head
    fake.once("POST .*/statuses/", lambda: fake.push(FAULT), afterwards=True)
    with pytest.raises(Superseded):
        run(fake)
    assert (fake.notes, fake.status(), fake.status(reviewed)) == ([], None, "failed")


def test_a_read_only_token_annotates_the_job(github, run, monkeypatch, tmp_path, capfd):
    github.push({"a,b.test.ts": FOCUSED} | FAULT)
    github.is_read_only = True
    with pytest.raises(PermissionDenied, match="PRPARTY_GITHUB_TOKEN"):
        run(github)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    assert run(github) == 1
    log = capfd.readouterr().err
    assert "\n::error file=shop/users.py,line=6,endLine=6," in log
    assert "\n::warning file=a%2Cb.test.ts,line=1," in log
    assert "Blocked" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize("table", ["users", "admins"])
def test_a_dismissal_does_not_cover_a_later_copy_of_the_fault(github, run, table):
    github.push(FAULT)
    run(github)
    github.say(MAINTAINER, "/prparty dismiss checked upstream", reply_to=github.inline[0])
    code = FAULT["shop/users.py"]
    github.push({"shop/users.py": code + code.splitlines(keepends=True)[-1].replace("users", table)})
    assert run(github) == 1
    assert [note.line for note in github.inline if "injection" in note.body] == [6, 7]


def test_a_models_finding_is_not_fixed_by_a_review_without_a_model(github, run, serve_model, monkeypatch):
    model = serve_model()
    github.push({"a.py": "total = 2  # FAULT\n"})
    run(github)
    [note] = [note for note in github.inline if "% confident" in note.body]
    for name in model.env:
        monkeypatch.delenv(name)
    github.push({"a.py": "total = 1\n"})
    run(github)
    assert "**Fixed**" not in note.body
    serve_model()
    run(github)
    assert "**Fixed**" in note.body
