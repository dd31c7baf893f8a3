import pytest
import typer

from prparty.cli.commands.review import review
from prparty.cli.output import Format
from tests.support.forges.github import FakeGitHub
from tests.support.forges.gitlab import FakeGitLab


@pytest.fixture(autouse=True)
def outside_any_ci_job(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_TOKEN", "GITHUB_SERVER_URL", "GITLAB_TOKEN", "CI_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def github(tmp_path):
    with FakeGitHub.serving(tmp_path / "github") as forge:
        yield forge


@pytest.fixture
def gitlab(tmp_path):
    with FakeGitLab.serving(tmp_path / "gitlab") as forge:
        yield forge


@pytest.fixture(params=["github", "gitlab"])
def fake(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def run(monkeypatch):
    """The exit status of `prparty review --pr URL --post`, run in this process."""

    def run(project, **options):
        for name, value in project.env.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(typer.Exit) as exit_:
            review(**{"pr": project.url, "post": True, "form": Format.JSON} | options)
        return exit_.value.exit_code

    return run
