from contextlib import AsyncExitStack

import pytest

from tests.support.gateways import HeldVoice, running_gateway
from tests.support.postgres import new_postgres_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/store.db" if request.param == "sqlite" else new_postgres_database()
    monkeypatch.setenv("PRPARTY_DATABASE_URL", url)
    return url


@pytest.fixture
def voice():
    return HeldVoice()


@pytest.fixture
async def serve(monkeypatch):
    """Starts a gateway. Upper-case arguments are PRPARTY_* settings, and the others replace services."""
    async with AsyncExitStack() as gateways:

        def start(**options):
            for name in filter(str.isupper, list(options)):
                monkeypatch.setenv(f"PRPARTY_{name}", str(options.pop(name)))
            return gateways.enter_async_context(running_gateway(**options))

        yield start
