"""The command ends, with the right status, whatever it is given and whatever fails around it."""

import json
import resource
import signal
import subprocess
import sys

import pytest

from tests.support.faults import DEADLINE, new_change
from tests.support.gateways import DIFF
from tests.support.repositories import PRPARTY
from tests.support.reviews import make_bare_repository

MEMORY_CAP = 2 * 2**30
RULE = '[[custom_rules]]\nid = "ours"\nlanguage = "python"\ntitle = "Ours"\n'
COSTLY = 'rule = {kind = "integer", inside = {stopBy = "end", has = {stopBy = "end", inside = {stopBy = "end", '
COSTLY += 'has = {stopBy = "end", kind = "string"}}}}}'


@pytest.fixture(autouse=True)
def short_deadline(monkeypatch):
    monkeypatch.setenv("PRPARTY_DEADLINE", str(DEADLINE))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def review(*arguments, file_bytes=resource.RLIM_INFINITY, stdout=subprocess.PIPE):
    process = subprocess.Popen(
        [PRPARTY, "review", "--format", "json", *arguments],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    return process


def outcome(process, stdin=""):
    """The exit status, and all that it printed."""
    try:
        output, errors = process.communicate(stdin, timeout=10 * DEADLINE)
    finally:
        process.kill()
    assert "Traceback" not in errors
    return process.returncode, (output or "") + errors


def repository(folder, before, after):
    make_bare_repository(str(folder), before, after)
    return "--repo", str(folder), "--base", "base", "--head", "head"


@pytest.mark.parametrize(
    ("before", "after", "status", "words"),
    [
        ({}, {"a.js": f'x = "{"a" * 5_000_000}"\n'}, 3, "larger than 4 MiB"),
        ({}, {f"src/{n % 200}/m{n}.py": "x = 1\n" for n in range(50_000)}, 2, "more than 5,000 files"),
        ({}, {"a.tsx": "const a = " + "<div>\n" * 30_000 + "</div>\n" * 30_000}, 3, "did not answer"),
        ({".prparty.toml": RULE + COSTLY}, {"a.py": "x = max(1, 2)\n" * 2_000}, 3, "took too long"),
    ],
    ids=["long line", "many files", "deep markup", "costly rule"],
)
def test_an_extreme_change(tmp_path, before, after, status, words):
    found, printed = outcome(review(*repository(tmp_path, before, after)))
    assert (found, words in printed) == (status, True), printed[:2_000]


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["stalled", "killed"])
def test_a_broken_model_keeps_the_findings_of_the_rules(monkeypatch, fault):
    command = [sys.executable, "-m", "tests.support.model_server", "--delay", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as model:
        try:
            for setting in model.stdout.readline().split():
                monkeypatch.setenv(*setting.split("=", 1))
            with review("--diff", "-", "--format", "jsonl", "--fail-on", "never") as process:
                process.stdin.write(DIFF)
                process.stdin.close()
                next(line for line in process.stdout if '"rules"' in line)
                model.send_signal(fault)
                result = json.loads(process.stdout.readlines()[-1])["data"]
        finally:
            model.kill()

    assert (process.returncode, result["complete"]) == (3, False)
    assert "sql-injection" in [finding["rule"] for finding in result["findings"]]


def test_a_full_temporary_folder(tmp_path):
    status, printed = outcome(review(*repository(tmp_path, {"a.py": "a = 1\n"}, {"a.py": "a = 2\n"}), file_bytes=0))
    assert (status, "temporary folder" in printed) == (3, True), printed


@pytest.mark.parametrize("form", ["json", "jsonl", "text"])
def test_output_that_cannot_be_written_is_no_verdict(form):
    arguments, diff = ("--diff", "-", "--format", form), new_change()["patch"]["diff"]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert outcome(review(*arguments, stdout=full), diff) == (3, "prparty: No space left on device\n")

    unread = review(*arguments)
    unread.stdout.close()
    unread.stdout = None
    assert outcome(unread, diff)[0] == 3
