"""These tests need a cluster, so `make test` leaves them out. `make test-cluster CONTEXT=NAME` runs them."""

import pytest

from tests.support.cluster import Namespace


def pytest_addoption(parser):
    parser.addoption("--context", help="the kubeconfig context to test in; the current one is never used")
    parser.addoption("--image", default="prparty:dev")
    parser.addoption("--postgresql-image", default="postgres:17")


@pytest.fixture(scope="module")
def namespace(request):
    option = request.config.getoption
    if not option("context"):
        pytest.exit("name the kubeconfig context to test in: make test-cluster CONTEXT=NAME", 2)
    failures = request.session.testsfailed
    with Namespace(option("context"), option("image"), option("postgresql_image")) as made:
        yield made
        if request.session.testsfailed > failures:
            print(*made.describe(), sep="\n")
