"""The Action, the GitLab template and the pre-commit hook, with their scripts really run."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.support.forges.project import BASE, FAULT
from tests.support.programs import program
from tests.support.repositories import PRPARTY

ROOT = Path(__file__).parents[2]


def shell(script, folder, env):
    path = {"PATH": f"{Path(PRPARTY).parent}:{os.environ['PATH']}"}
    return subprocess.run(
        [program("bash"), "-ec", script], cwd=folder, env=os.environ | path | env, capture_output=True
    )


def test_actionlint_passes_the_workflow_and_its_use_of_the_action(repo):
    workflow = (ROOT / "ci/github-workflow.yml").read_text()
    local = workflow.replace("your-org/prparty@main", "./")
    assert local != workflow
    repo.write({".github/workflows/example.yml": workflow, ".github/workflows/local.yml": local})
    shutil.copy(ROOT / "action.yml", repo.path)
    done = subprocess.run([program("actionlint")], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_action_posts(github, tmp_path):
    github.push(FAULT)
    (tmp_path / "prparty").symlink_to(Path(PRPARTY).parents[1])
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    inputs = {"PULL_REQUEST": github.url, "FAIL_ON": "never", "SARIF_IN": "", "COUNCIL": "false", "PLAIN": "true"}
    assert set(step["env"]) <= set(inputs | github.env)
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "output")}
    done = shell(step["run"], tmp_path, github.env | inputs | runner)
    assert (done.returncode, done.stdout, github.status()) == (0, b"", "failed"), done.stderr
    assert "HP" not in github.summary.body
    sarif = Path((tmp_path / "output").read_text().strip().removeprefix("sarif="))
    assert json.loads(sarif.read_text())["runs"][0]["results"]


def test_the_gitlab_template_posts_and_without_a_token_still_reports(gitlab):
    gitlab.push(FAULT)
    job = yaml.safe_load((ROOT / "ci/gitlab.yml").read_text())["prparty-review"]
    pipeline = {
        "CI_MERGE_REQUEST_PROJECT_URL": f"{gitlab.origin}/{gitlab.repository}",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": gitlab.base,
        "CI_COMMIT_SHA": gitlab.head,
    }
    for settings, comments in (({}, 0), (gitlab.env, 1)):
        assert shell(job["script"][0], gitlab.repo.path, pipeline | settings).returncode == 1
        report = json.loads((gitlab.repo.path / job["artifacts"]["reports"]["codequality"]).read_text())
        assert (report[0]["location"]["path"], len(gitlab.inline)) == ("shop/users.py", comments)


def test_the_pre_commit_hook_stops_a_staged_fault(repo):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    repo.commit(BASE)
    repo.write(FAULT)
    repo.git("add", "-A")
    assert shell(hook["entry"], repo.path, {}).returncode == 1
