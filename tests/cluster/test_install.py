"""The chart as someone first tries it, given only where the images are."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from prparty.runtime.errors import Unavailable
from prparty.runtime.rpc.credentials import ServiceTrust
from prparty.runtime.rpc.stubs import Stub
from prparty.v1.scoring_pb2 import ScoreReviewRequest
from tests.support.cluster import VERDICTS, eventually, is_ready, review_fixture, run


@pytest.fixture(scope="module", autouse=True)
def notes(namespace):
    return namespace.deploy()


def test_helm_test_reviews_a_fixture(namespace):
    assert "'verdict': 'blocked'" in namespace.helm("test", "prparty", "--logs")


@pytest.mark.parametrize("name", VERDICTS)
def test_a_fixture_streams_with_the_token_from_the_notes(namespace, notes, name):
    [export] = [line for line in notes.splitlines() if "export PRPARTY_TOKEN" in line]
    token = run(
        "sh", "-c", export.replace("kubectl", f"kubectl --context '{namespace.context}'") + "; echo $PRPARTY_TOKEN"
    )
    with namespace.forward("service/prparty", 50051) as address:
        command = (Path(sys.executable).with_name("prparty"), "demo", name, "--server", address, "--format", "jsonl")
        events = [json.loads(line) for line in run(*command, env=os.environ | {"PRPARTY_TOKEN": token}).splitlines()]

    kinds = [event["event"] for event in events]
    assert (kinds[0], kinds.count("character_complete"), kinds[-1]) == ("review_start", 6, "review_complete")
    assert (events[-1]["data"]["verdict"], events[-1]["data"]["complete"]) == (VERDICTS[name], True)


def test_the_gateway_wants_an_api_token(namespace):
    with namespace.api() as api:
        for token in ("none", namespace.secret("prparty-auth")["service-token"]):
            assert api.get("/v1/reviews", headers={"authorization": f"Bearer {token}"}).status_code == 401


async def test_an_inner_service_wants_the_service_token(namespace):
    with namespace.forward("service/prparty-scoring", 50051) as address:
        stub = Stub("scoring", address, ServiceTrust())
        with pytest.raises(Unavailable, match="PRPARTY_SERVICE_TOKEN"):
            await stub.score_review(ScoreReviewRequest())
        await stub.close()


def test_reviews_survive_a_crash_of_the_database(namespace):
    def restarted():
        [pod] = namespace.pods("postgresql")
        return pod["status"]["containerStatuses"][0]["restartCount"] and is_ready(pod)

    with namespace.api() as api:
        review = review_fixture(api, "upload")
        # An immediate shutdown that cannot remove its lock file, as after a kill. It may end the shell too.
        crash = 'chmod a-w "$PGDATA" && kill -QUIT 1'
        subprocess.run(namespace.command("exec", "prparty-postgresql-0", "--", "sh", "-c", crash), timeout=60)
        eventually(restarted, "the database to restart")
        url = f"/v1/reviews/{review['id']}"
        eventually(lambda: api.get(url).is_success, "the gateway to reconnect")
        assert api.get(url).json() == review


def test_reviews_and_secrets_survive_an_uninstall(namespace):
    secrets = [namespace.secret(name) for name in ("prparty-auth", "prparty-postgresql")]
    with namespace.api() as api:
        review = review_fixture(api, "user-posts")

    namespace.helm("uninstall", "prparty")
    eventually(lambda: not namespace.pods("gateway", "postgresql"), "the gateway and the database to end")
    namespace.deploy()

    assert [namespace.secret(name) for name in ("prparty-auth", "prparty-postgresql")] == secrets
    with namespace.api() as api:
        assert api.get(f"/v1/reviews/{review['id']}").json() == review
