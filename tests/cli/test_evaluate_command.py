import json
import subprocess
import sys

import pytest
from typer import Typer
from typer.testing import CliRunner

from prparty.cli.commands.evaluate import evaluate
from prparty.runtime.errors import BadInput
from tests.support.evaluations import CART, council, seat_of
from tests.support.model_server import Error
from tests.support.repositories import prparty
from tests.support.servers import Server


@pytest.fixture
def run(repo):
    application = Typer()
    application.command()(evaluate)
    return lambda *args: CliRunner().invoke(application, ["--repo", str(repo.path), *args], catch_exceptions=False)


def titles(done):
    return [each["description"]["title"] for each in json.loads(done.stdout)["evaluations"]]


def test_root_empty_merge_and_broken_commits(repo, run):
    repo.commit({"cart.py": CART}, "root")
    repo.commit({}, "empty")
    repo.commit({"lost.py": "LOST = 1\n"}, "broken")
    blob = repo.git("rev-parse", "HEAD:lost.py").strip()
    repo.git("checkout", "-q", "-b", "side")
    repo.commit({"side.py": "SIDE = 1\n"}, "side")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "merge", "side")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()

    done = run("--count", "99", "--format", "json")
    states = [(each["complete"], each["overall_score"] is not None) for each in json.loads(done.stdout)["evaluations"]]
    assert titles(done) == ["root", "empty", "broken", "side", "merge"]
    assert states == [(True, True), (True, False), (False, False), (True, True), (True, False)]
    assert done.exit_code == 3
    assert "Incomplete: " in run("--count", "99").stdout

    (merge,) = json.loads(run("HEAD~1..", "--first-parent", "--format", "json").stdout)["evaluations"]
    assert merge["overall_score"] == json.loads(run("--format", "json").stdout)["overall_score"] > 0


def test_choosing_commits(repo, run, monkeypatch):
    for year in (2021, 2022, 2023):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-06-01T12:00:00Z")
        repo.commit({"year.py": f"YEAR = {year}\n"}, str(year))
    assert titles(run("--since", "2022-01-01", "--format", "json")) == ["2022", "2023"]
    assert titles(run("HEAD~1", "--count", "1", "--format", "json")) == ["2022"]
    assert titles(run("--since", "2 days ago", "--format", "json")) == []
    for arguments, cause in {
        ("--since", "soon"): "no date",
        ("HEAD~1...HEAD",): "three dots",
        ("nowhere..HEAD",): "unknown revision",
        ("--count", "2", "--actual-hours", "3"): "one commit",
    }.items():
        with pytest.raises(BadInput, match=cause):
            run(*arguments)


def test_worker_processes_score_as_one_run_does_and_a_resume_repeats_nothing(repo, run):
    for number in range(17):
        repo.commit({"cart.py": CART * (number + 1)})
    first = json.loads(prparty("evaluate", "--count", "16", "--format", "json", cwd=repo.path).stdout)
    assert first["complete"] and first["resumed"] == 0
    assert first["evaluations"][-1]["metrics"] == json.loads(run("--format", "json").stdout)["metrics"]

    second = json.loads(run("--count", "17", "--format", "json").stdout)
    assert second["resumed"] == 16 and second["evaluations"][1:] == first["evaluations"]
    assert json.loads(run("--count", "1", "--fresh", "--format", "json").stdout)["resumed"] == 0


def test_with_a_model_the_estimate_comes_first_and_only_unfinished_calls_are_repeated(repo, run, serve_model):
    repo.commit({"cart.py": CART}, "first")
    repo.commit({"tax.py": "RATE = 2\n"}, "second")
    answer = council()
    model = serve_model(lambda r: Error(400) if "tax.py" in r.text and seat_of(r) == ("qa_engineer", 3) else answer(r))
    assert "30 calls" in run("--count", "2", "--dry-run").stdout and not model.requests
    done = run("--count", "2")
    assert (done.exit_code, len(model.requests)) == (3, 30) and "30 calls" in done.stderr

    model.answer = answer
    done = run("--count", "2", "--format", "json")
    assert (done.exit_code, len(model.requests), json.loads(done.stdout)["resumed"]) == (0, 31, 1)


def test_a_gateway_gives_the_same_evaluation(repo, run, serve_model):
    repo.commit({"cart.py": CART})
    with Server(env=serve_model(council()).env) as gateway:
        (served,) = json.loads(run("--count", "1", "--server", gateway.grpc, "--format", "json").stdout)["evaluations"]
    local = json.loads(run("--format", "json").stdout)
    assert local["complete"] and served | {"id": "", "duration_ms": 0} == local | {"id": "", "duration_ms": 0}


def test_a_plain_review_does_not_load_the_council(repo):
    repo.commit({"a.py": "A = 1\n"})
    repo.write({"cart.py": CART})
    command = [sys.executable, "-v", "-c", "from prparty.cli.main import main; main()", "review", "--format", "json"]
    loaded = subprocess.run(command, cwd=repo.path, capture_output=True, text=True).stderr
    assert "import 'prparty.gateway.review'" in loaded
    for module in ("council.evidence", "domain.council", "gateway.evaluation", "reports.evaluation"):
        assert f"import 'prparty.{module}'" not in loaded
