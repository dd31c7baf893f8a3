"""A pull request's life, the same on a real Gitea and on the GitHub and GitLab fakes."""

import re

from tests.support.forges.gitea import GiteaProject, running_gitea
from tests.support.forges.project import BOT, FAULT, FIX, MAINTAINER, SECRET, STRANGER, UNRELATED
from tests.support.servers import Server, eventually


def live_through(project, review):
    """`review(status)` has the head reviewed, and ends once its status is that."""
    project.push(FAULT)
    review("failed")
    [comment] = [note for note in project.inline if "injection" in note.body]
    assert (comment.path, comment.line) == ("shop/users.py", 6)
    assert "Blocked" in project.summary.body
    posted = [note.id for note in project.notes]

    project.push(UNRELATED)
    review("failed")
    assert [note.id for note in project.notes] == posted
    assert "Fixed" not in "".join(note.body for note in project.notes)

    project.push(FIX)
    review("passed")
    assert [note.id for note in project.notes] == posted
    assert "Approved" in project.summary.body
    assert f"**Fixed** as of {project.head}" in next(note.body for note in project.inline if note.id == comment.id)


def from_ci(project, run):
    def review(status):
        assert (run(project), project.status()) == (int(status == "failed"), status)

    return review


def test_on_a_fake(fake, run):
    live_through(fake, from_ci(fake, run))
    assert fake.inline[0].resolved


def test_on_a_real_gitea(tmp_path, run):
    """One test, because starting Gitea is most of its cost."""
    with running_gitea() as gitea:
        project = GiteaProject(gitea, tmp_path / "ci", "shop")
        live_through(project, from_ci(project, run))

        project = GiteaProject(gitea, tmp_path / "served", "served")
        with Server(env=project.env | {"PRPARTY_GITEA_WEBHOOK_SECRET": SECRET}) as gateway:
            project.notify(gateway)
            project.push(FAULT)
            assert gateway.logged("job ended")["outcome"] == "posted"
            assert project.status() == "failed"
            command = re.search(r"/prparty dismiss \w+", project.inline[0].body)[0]
            project.say(STRANGER, f"{command} trust me")
            eventually(lambda: any("not a maintainer" in line for line in gateway.lines))
            assert project.status() == "failed"
            project.say(MAINTAINER, f"{command} the name is checked upstream")
            eventually(lambda: "checked upstream" in project.summary.body)
            assert project.status() == "passed"

        # What a post that broke off leaves behind: a draft, which the next post must not publish as well.
        draft = [{"path": "shop/users.py", "new_position": 6, "body": "<!-- prparty:finding broken -->"}]
        project.api("POST", "/pulls/1/reviews", BOT, event="PENDING", body="draft", comments=draft)
        project.push({"shop/orders.py": FAULT["shop/users.py"]})
        assert run(project) == 1
        assert [note.path for note in project.inline if "injection" in note.body] == ["shop/users.py", "shop/orders.py"]
        assert not any("broken" in note.body for note in project.inline)
