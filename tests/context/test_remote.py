import asyncio
import base64
import os
import random
from pathlib import Path

import pytest

from prparty.context.clones.settings import CloneSettings
from prparty.context.remote_url import canonical
from prparty.context.service import ContextService
from prparty.runtime.deadlines import deadline_in
from prparty.runtime.errors import BadInput, PastLimit, PermissionDenied, Unavailable
from prparty.v1.context_pb2 import GatherRequest
from prparty.v1.source_pb2 import RemoteRepository, Source
from tests.support.changes import kinds
from tests.support.git_server import git_server
from tests.support.repositories import Repo


@pytest.fixture
def server(tmp_path):
    with git_server(tmp_path) as server:
        yield server


@pytest.fixture
def commits(repo):
    base = repo.commit({"a.py": "a = 1\n"})
    repo.git("checkout", "-q", "--detach")
    head = repo.commit({"b.py": "b = 1\n"})
    repo.git("update-ref", "refs/pull/7/head", head)
    repo.git("checkout", "-q", "main")
    return {"base": base, "head": head}


def service_for(*servers, **settings):
    return ContextService(CloneSettings(allowed_hosts=",".join(server.origin for server in servers), **settings))


async def gather(service, url, **revisions):
    request = GatherRequest(source=Source(repository=RemoteRepository(url=url, **revisions)))
    return kinds((await service.gather(request)).change)


def cached_files():
    return [path for path in Path(os.environ["PRPARTY_HOME"]).rglob("*") if path.is_file()]


async def test_refs_are_fetched_each_time_and_commits_once(server, repo, commits):
    service, url = service_for(server), f"{server.origin}/repo"
    assert await gather(service, url, base="main", head="refs/pull/7/head") == {"b.py": "added"}
    repo.commit({"c.py": "c = 1\n"})
    assert await gather(service, url, head="main") == {"c.py": "added"}
    assert await gather(service, url, **commits) == {"b.py": "added"}
    server.seen.clear()
    assert await gather(service, url, **commits) == {"b.py": "added"}
    assert not server.seen


async def test_many_requests_share_one_cache(server, commits):
    services = [service_for(server), service_for(server)]  # as two processes would
    requests = [{"base": "main", "head": "refs/pull/7/head"}, commits] * 2
    calls = [gather(service, f"{server.origin}/repo", **revisions) for service in services for revisions in requests]
    assert await asyncio.gather(*calls) == [{"b.py": "added"}] * 8


async def test_only_allowed_hosts_are_contacted(server, commits):
    for service in (ContextService(), ContextService(CloneSettings(allowed_hosts=server.host))):  # https only
        with pytest.raises(PermissionDenied, match="PRPARTY_ALLOWED_HOSTS"):
            await gather(service, f"{server.origin}/repo", **commits)
    assert not server.seen


async def test_a_redirect_is_not_followed(server, commits, tmp_path):
    with git_server(tmp_path) as other:
        server.redirect_to = other.origin
        with pytest.raises(BadInput, match="redirect"):
            await gather(service_for(server, other), f"{server.origin}/repo", **commits)
        assert not other.seen


async def test_a_credential_goes_to_its_host_and_nowhere_else(server, commits, tmp_path):
    encoded = base64.b64encode(b"x-access-token:open-sesame").decode()
    server.required_authorization = f"Basic {encoded}"
    with pytest.raises(PermissionDenied) as refusal:
        await gather(service_for(server, git_credentials=f"{server.host}=wrong-word"), f"{server.origin}/repo")
    assert "wrong-word" not in str(refusal.value)
    with git_server(tmp_path) as other:
        service = service_for(server, other, git_credentials=f"{server.host}=open-sesame")
        for place in (server, other):
            assert await gather(service, f"{place.origin}/repo", **commits)
        assert set(other.seen) == {None}
    stored = b"".join(path.read_bytes() for path in cached_files())
    assert b"open-sesame" not in stored
    assert encoded.encode() not in stored


async def test_a_fetch_outlasts_its_call(server, commits):
    service, url = service_for(server), f"{server.origin}/repo"
    server.may_answer.clear()
    with deadline_in(0.01), pytest.raises(Unavailable, match="try again"):
        await gather(service, url, **commits)
    server.may_answer.set()
    async with asyncio.timeout(60):
        while sum("fetched" in str(path) and not path.suffix for path in cached_files()) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    server.required_authorization = "nobody's"
    assert await gather(service, url, **commits) == {"b.py": "added"}


async def test_a_fetch_that_stalls_is_ended(server, commits):
    server.may_answer.clear()
    with pytest.raises(Unavailable, match="PRPARTY_CLONE_TIMEOUT"):
        await gather(service_for(server, clone_timeout=0.1), f"{server.origin}/repo", **commits)


async def test_the_cache_is_bounded(server, tmp_path):
    for name, size in (("one", 700_000), ("two", 700_000), ("huge", 1_500_000)):
        Repo(tmp_path / name).commit({"noise.png": random.Random(name).randbytes(size)})
    service = service_for(server, clone_megabytes=1, clone_cache_megabytes=1)
    for name in ("one", "two", "one"):
        assert await gather(service, f"{server.origin}/{name}")
    with pytest.raises(PastLimit):
        await gather(service, f"{server.origin}/huge")
    assert 700_000 < sum(path.stat().st_size for path in cached_files()) < 2**20


async def test_what_is_not_there_is_named(server, commits):
    for name, revisions, cause in [
        ("absent", {}, "no repository"),
        ("repo", {"head": "nope", "base": "main"}, "no revision 'nope';"),
        ("repo", {"head": "1" * 40}, "no revision"),
        *(("repo", {"head": head}, "not a branch") for head in ("--tags", "main:refs/heads/x", "refs/*", "main~1")),
    ]:
        with pytest.raises(BadInput, match=cause):
            await gather(service_for(server), f"{server.origin}/{name}", **revisions)


def test_urls_have_one_form():
    assert canonical("HTTPS://Git.Example.com:443/Team/app.git/") == "git.example.com/Team/app"
    assert canonical("http://git.example.com:8080/a/b/c") == "git.example.com:8080/a/b/c"


@pytest.mark.parametrize(
    "url",
    [
        *("/srv/app", "file:///srv/app", "ext::sh", "ssh://example.com/a/b", "git@example.com:a/b", "-x"),
        *("https://example.com", "https://example.com/a/../b", "https://example.com/a/%2e%2e/b"),
        *("https://example.com/a/b?x", "https://example.com/a/b\n", "https://user:sesame@example.com/a/b"),
    ],
)
def test_other_urls_are_refused(url):
    with pytest.raises(BadInput) as refusal:
        canonical(url)
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize(
    "setting", [{"allowed_hosts": "*"}, {"allowed_hosts": "a.com/b"}, {"git_credentials": "sesame"}]
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(BadInput, match="PRPARTY_") as refusal:
        CloneSettings(**setting)
    assert "sesame" not in str(refusal.value)
