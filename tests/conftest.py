import os

import pytest
from hypothesis import settings

from tests.support.models import serve_model  # noqa: F401
from tests.support.repositories import Repo

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def no_outside_settings():
    """No test may reach the developer's own model, database or collector."""
    for name in [name for name in os.environ if name.startswith(("PRPARTY_", "OTEL_"))]:
        del os.environ[name]


@pytest.fixture(autouse=True)
def private_home(no_outside_settings, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PRPARTY_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")
