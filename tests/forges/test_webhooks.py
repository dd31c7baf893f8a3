"""Real gateways, killed and restarted. Each test tells a whole story, because a gateway's start is most of its cost."""

import json
import threading

from tests.support.forges.project import FAULT, FIX, MAINTAINER, STRANGER, UNRELATED
from tests.support.postgres import new_postgres_database
from tests.support.servers import Server, eventually


def outcomes(gateway):
    return [json.loads(line)["outcome"] for line in gateway.lines if '"job ended"' in line]


def outcome_of(forge, gateway, event=None):
    before = len(outcomes(gateway))
    assert forge.deliver(gateway, event).status_code == 202
    return eventually(lambda: outcomes(gateway)[before:])[0]


def test_a_gateway_killed_as_it_acknowledges_ends_in_one_review(github, gitlab, tmp_path):
    settings = github.env | gitlab.env | {"PRPARTY_HOME": tmp_path / "home", "PRPARTY_LEASE": 1}
    github.push(FAULT)
    with Server(env=settings) as first:
        assert github.deliver(first, secret="not-the-secret").status_code == 401
        assert gitlab.deliver(first, secret="not-the-secret").status_code == 401
        github.server.may_answer.clear()  # so that the review can't have ended by the time of the kill
        assert github.deliver(first).status_code == 202
        first.kill()
    github.server.may_answer.set()
    assert not github.notes

    with Server(env=settings) as gateway:
        assert gateway.logged("job ended")["outcome"] == "posted"
        assert (len(github.inline), github.status(), "Blocked" in github.summary.body) == (1, "failed", True)

        # A second delivery, and a stranger's command, write nothing.
        writes = len(github.writes())
        assert outcome_of(github, gateway) == "nothing new"
        assert outcome_of(github, gateway, github.comment_event(github.say(STRANGER, "/prparty review"))) != "posted"
        assert len(github.writes()) == writes
        assert outcome_of(github, gateway, github.comment_event(github.say(MAINTAINER, "/prparty review"))) == "posted"
        assert (len(github.inline), gateway.metric("prparty_reviews_total")) == (1, 2)
        assert not gitlab.calls

        # A push supersedes the review in progress, which ends while its fetch still hangs.
        gitlab.push(FAULT)
        old_head, done = gitlab.head, len(outcomes(gateway))
        gitlab.server.may_answer.clear()
        gitlab.deliver(gateway)
        eventually(lambda: gitlab.server.seen)
        gitlab.push(FIX)
        gitlab.deliver(gateway)
        assert eventually(lambda: outcomes(gateway)[done:]) == ["superseded"]
        gitlab.server.may_answer.set()
        eventually(lambda: outcomes(gateway)[done + 1 :])
        assert (gitlab.inline, gitlab.status(), gitlab.status(old_head)) == ([], "passed", "failed")
        assert gitlab.head in gitlab.summary.body


def test_another_replica_finishes_a_post_that_a_dead_one_began(gitlab):
    settings = gitlab.env | {"PRPARTY_DATABASE_URL": new_postgres_database(), "PRPARTY_LEASE": 2}
    gitlab.push(FAULT | {"shop/orders.py": FAULT["shop/users.py"]})
    half_posted, killed = threading.Event(), threading.Event()
    gitlab.once(gitlab.inline_request, lambda: (half_posted.set(), killed.wait()), afterwards=True)
    with Server(env=settings) as first:
        gitlab.deliver(first)
        eventually(half_posted.is_set)
        with Server(env=settings) as second:
            assert gitlab.deliver(second).status_code == 202  # it must wait for the first job, on any replica
            first.kill()
            killed.set()
            eventually(lambda: len(outcomes(second)) == 2)
            assert outcomes(second) == ["posted", "nothing new"]
            assert [note.path for note in gitlab.inline] == ["shop/orders.py", "shop/users.py"]
            assert (gitlab.status(), "Blocked" in gitlab.summary.body) == ("failed", True)

            # A gateway that is told to stop hands its job back, and ends cleanly.
            gitlab.push(UNRELATED)
            gitlab.server.may_answer.clear()
            gitlab.deliver(second)
            eventually(lambda: gitlab.status() == "running")
            second.terminate()
            assert second.wait() == 0
    gitlab.server.may_answer.set()
    with Server(env=settings) as third:
        assert third.logged("job ended")["outcome"] == "posted"
    assert gitlab.head in gitlab.summary.body
