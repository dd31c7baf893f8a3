import json
import subprocess
import sys

import pytest

from tests.support.repositories import PRPARTY, prparty

FOCUSED = "it.only('adds', () => { expect(add(1, 1)).toBe(2); });\n"
TWO_MEDIUM = {"a.test.ts": FOCUSED, "b.test.ts": FOCUSED}


@pytest.mark.parametrize(
    ("files", "flags", "status"),
    [
        ({}, [], 0),
        ({"a.test.ts": FOCUSED}, [], 0),
        ({"a.test.ts": FOCUSED}, ["--fail-on", "medium"], 1),
        (TWO_MEDIUM, [], 1),
        (TWO_MEDIUM, ["--fail-on", "blocked"], 0),
        ({"main.rs": "fn main() {}\n"}, ["--fail-on", "never"], 3),
    ],
)
def test_exit_status(repo, files, flags, status):
    repo.commit({"README.md": "A shop.\n"})
    repo.write(files)
    assert prparty("review", "--format", "json", *flags, cwd=repo.path).returncode == status


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--repo", "/"], {}, "repository"),
        (["--head", "nowhere"], {}, "nowhere"),
        (["--base", "main..HEAD"], {}, "--base A --head B"),
        (["--diff", "README.md"], {}, "diff"),
        (["--diff", "absent.diff"], {}, "absent.diff"),
        (["--staged", "--head", "main"], {}, "only one"),
        ([], {"PRPARTY_DEADLINE": "soon"}, "PRPARTY_DEADLINE"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(repo, flags, env, cause):
    repo.commit({"README.md": "A shop.\n"})
    done = prparty("review", "--format", "jsonl", *flags, cwd=repo.path, env=env)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_a_clean_default_branch_gets_a_hint(repo):
    repo.commit({"README.md": "A shop.\n"})
    done = prparty("review", cwd=repo.path)
    assert (done.returncode, "Nothing changed" in done.stdout, "--base HEAD~1" in done.stderr) == (0, True, True)


def test_a_patch_on_stdin_streams_json_lines(tmp_path):
    patch = f"--- /dev/null\n+++ b/a.test.ts\n@@ -0,0 +1 @@\n+{FOCUSED}"
    done = prparty("review", "--diff", "-", "--format", "jsonl", cwd=tmp_path, stdin=patch)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert (events[0]["event"], events[-1]["event"]) == ("review_start", "review_complete")
    result = events[-1]["data"]
    assert (result["verdict"], result["hp"], result["usage"]["calls"]) == ("approved", 75, 0)
    assert (result["findings"][0]["severity"], result["findings"][0]["characters"]) == ("medium", ["echo"])


def test_a_plain_review_loads_no_heavy_library(repo):
    repo.commit({"a.py": "a = 1\n"})
    repo.write({"a.py": "a = 2\n"})
    command = [sys.executable, "-X", "importtime", PRPARTY, "review", "--format", "json"]
    log = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "ast_grep_py" in loaded
    assert not loaded & {"grpc", "pydantic", "rich", "jinja2", "httpx", "sqlglot", "sqlalchemy", "opentelemetry"}


def test_rules_are_listed_and_explained():
    assert "focused-test" in prparty("rules").stdout
    assert "it.only" in prparty("rules", "focused-test").stdout
    unknown = prparty("rules", "focussed-test")
    assert (unknown.returncode, "focused-test" in unknown.stderr) == (2, True)


def test_another_tools_results_on_added_lines_join_the_review(repo, tmp_path):
    repo.commit({"src/my app.py": "assert 1\n"})
    repo.write({"src/my app.py": "assert 1\nassert missing\n"})
    ruff = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "-n",
        "--select=S101,F821",
        "--output-format=sarif",
        ".",
    ]
    (tmp_path / "log").write_bytes(subprocess.run(ruff, cwd=repo.path, capture_output=True).stdout)

    result = repo.review("--sarif-in", tmp_path / "log")

    found = [(each["line_start"], each["code_snippet"]) for each in result["findings"] if each["rule"] == "ruff/S101"]
    assert (found, result["verdict"]) == ([(2, "assert missing")], "blocked")
    assert [each["title"] for each in result["findings"]].count("Undefined name `missing`") == 1
