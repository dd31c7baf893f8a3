"""Points this process at a scripted model."""

from contextlib import ExitStack

import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def serve_model(monkeypatch):
    """`serve_model(answer, **options)` starts a ModelServer and sets its variables, under `prefix` if given."""
    with ExitStack() as servers:

        def serve(*args, prefix="PRPARTY_", **options):
            server = servers.enter_context(ModelServer(*args, **options))
            for name, value in server.env.items():
                monkeypatch.setenv(name.replace("PRPARTY_", prefix), value)
            return server

        yield serve
