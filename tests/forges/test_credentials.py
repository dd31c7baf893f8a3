"""Which pull request a link names, and who gets the token."""

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from prparty.forges.links import resolve_link
from prparty.runtime.errors import BadInput, Unauthenticated
from tests.support.forges.project import FAULT


@pytest.mark.parametrize(
    ("url", "repository", "token"),
    [
        ("https://GitHub.com/acme/shop/pull/7/files?w=1#top", "acme/shop", "hub"),
        ("https://github.com/acme/pulls/pull/7", "acme/pulls", "hub"),
        ("https://gitlab.com/acme/retail/shop/-/merge_requests/7", "acme/retail/shop", "lab"),
        ("https://example.com/git/acme/shop/pulls/7/", "acme/shop", "tea"),
        ("https://example.com/other/acme/shop/pulls/7", "acme/shop", ""),
        ("http://github.com/acme/shop/pull/7", "acme/shop", ""),
        ("https://github.com.example.com/acme/shop/pull/7", "acme/shop", ""),
        ("https://github.com:8443/acme/shop/pull/7", "acme/shop", ""),
    ],
)
def test_a_token_belongs_to_one_address(monkeypatch, url, repository, token):
    tokens = {"GITHUB_TOKEN": "hub", "PRPARTY_GITLAB_TOKEN": "lab\n", "PRPARTY_GITEA_TOKEN": "tea"}
    for name, value in (tokens | {"PRPARTY_GITEA_URL": "https://example.com/git/"}).items():
        monkeypatch.setenv(name, value)
    link, settings = resolve_link(url)
    assert (link.repository, link.number, settings.token) == (repository, 7, token)


def test_a_jobs_own_token_does_not_follow_another_address(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "for-github.com")
    monkeypatch.setenv("PRPARTY_GITHUB_URL", "https://example.com")
    assert resolve_link("https://example.com/acme/shop/pull/7")[1].token == ""


@pytest.mark.parametrize(
    "url", ["", "7", "https://example.com/acme/shop", "https://u:p@example.com/a/b/pull/7", "https://h/a/../pull/7"]
)
def test_a_bad_link_is_refused(url):
    with pytest.raises(BadInput, match="address of a pull request"):
        resolve_link(url)


def test_a_host_that_is_not_named_gets_no_token(github, run):
    del github.env["PRPARTY_GITHUB_URL"]
    with pytest.raises(BadInput, match="PRPARTY_GITHUB_URL"):
        run(github)
    with pytest.raises(Unauthenticated, match="PRPARTY_GITHUB_URL"):
        run(github, post=False)
    assert [call.token for call in github.calls] == [""]


def test_a_closed_pull_request_gets_no_post(fake, run):
    fake.is_open = False
    with pytest.raises(BadInput, match="closed"):
        run(fake)
    assert not fake.writes()


def test_a_github_app_trades_its_key_for_a_token(github, run):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    github.app_public_key = key.public_key()
    github.env |= {"PRPARTY_GITHUB_TOKEN": "", "PRPARTY_GITHUB_APP_ID": "42", "PRPARTY_GITHUB_APP_KEY": pem.decode()}
    github.push(FAULT)
    assert (run(github), len(github.inline)) == (1, 1)
    assert sum("access_tokens" in call.path for call in github.calls) == 1
