import psycopg

from tests.support.forges.gitlab import FakeGitLab
from tests.support.forges.project import FAULT
from tests.support.postgres import new_postgres_database
from tests.support.servers import Server, eventually


def test_a_gateway_that_wakes_after_its_job_was_taken_over_writes_nothing(model, tmp_path):
    url = new_postgres_database()
    with FakeGitLab.serving(tmp_path / "gitlab") as gitlab, psycopg.connect(url, autocommit=True) as database:
        settings = gitlab.env | model.env | {"PRPARTY_DATABASE_URL": url, "PRPARTY_LEASE": 2}
        gitlab.push(FAULT)
        with Server(env=settings) as first:
            with model.answer.held():
                gitlab.deliver(first)
                eventually(lambda: database.execute("SELECT 1 FROM events WHERE sequence = 3").fetchone())
                first.pause()
            with Server(env=settings) as second:
                assert second.logged("job ended")["outcome"] == "posted"
                writes = len(gitlab.writes())
                first.resume()
                first.logged("job ended")

        assert (len(gitlab.writes()), gitlab.status()) == (writes, "failed")
