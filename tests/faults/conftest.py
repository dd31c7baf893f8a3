"""Real processes, which the tests kill, stall and overload. `make test-faults` runs them."""

import pytest

from tests.support.faults import DEADLINE, HeldModel
from tests.support.model_server import ModelServer
from tests.support.postgres import LocalPostgres
from tests.support.servers import Deployment


@pytest.fixture(scope="session")
def model():
    with ModelServer(HeldModel()) as server:
        yield server


@pytest.fixture(scope="session")
def database():
    server = LocalPostgres(durable=True)
    yield server
    server.remove()


@pytest.fixture(scope="session")
def settings(model, database):
    url = f"{database.url}/postgres"
    return model.env | {"PRPARTY_DEADLINE": DEADLINE, "PRPARTY_LEASE": 2, "PRPARTY_DATABASE_URL": url}


@pytest.fixture(scope="session")
def deployment(settings):
    with Deployment(settings) as processes:
        yield processes
