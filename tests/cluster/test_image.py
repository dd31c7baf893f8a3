"""The image on one machine, with no Kubernetes."""

import os
import secrets
import shutil
from contextlib import suppress

import httpx
import pytest
from testcontainers.core.container import DockerContainer

from tests.support.cluster import ROOT, api_client, eventually, review_fixture, run

TOKEN = secrets.token_hex(16)


@pytest.fixture
def image(request):
    return request.config.getoption("image")


def is_serving(api):
    with suppress(httpx.TransportError):
        return api.get("/healthz").is_success


def test_the_image_reviews_a_fixture(image):
    container = DockerContainer(image).with_env("PRPARTY_API_TOKENS", TOKEN).with_exposed_ports(8080)
    with container, api_client(f"{container.get_container_host_ip()}:{container.get_exposed_port(8080)}", TOKEN) as api:
        eventually(lambda: is_serving(api), "the container")
        review = review_fixture(api, "upload")
        user = container.exec(["id", "-u"]).output

    assert (review["verdict"], review["complete"], review["total_damage"]) == ("blocked", True, 133)
    assert int(user) != 0


def test_the_linters_run_and_the_bytecode_is_compiled(image):
    script = """
        ruff --version && typos --version && squawk --version && git --version
        test -z "$(find /opt/prparty -name '*.py' -path '*/site-packages/prparty/*' | while read -r file; do
            ls "${file%/*}/__pycache__/$(basename "$file" .py)".*.pyc >/dev/null || echo "$file"; done)"
    """
    assert "git version" in run("docker", "run", "--rm", "--read-only", "--entrypoint=sh", image, "-ec", script)


def test_compose_keeps_reviews_across_a_restart(image):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    settings = {"IMAGE": image, "API_TOKENS": TOKEN, "HTTP_PORT": "0", "GRPC_PORT": "0"}
    env = os.environ | {f"PRPARTY_{name}": value for name, value in settings.items()}
    project = f"prparty-test-{secrets.token_hex(3)}"

    def compose(*arguments):
        return run(*program, "-p", project, "-f", ROOT / "deploy/compose.yaml", *arguments, env=env).strip()

    def start():
        compose("up", "--wait", "--no-build", "--force-recreate")
        return api_client(compose("port", "prparty", "8080"), TOKEN)

    try:
        with start() as api:
            review = review_fixture(api, "user-posts")
        with start() as api:
            assert api.get(f"/v1/reviews/{review['id']}").json() == review
    finally:
        compose("down", "--volumes", "--timeout=1")
    assert review["verdict"] == "changes_required"
