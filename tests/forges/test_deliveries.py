"""Which deliveries are believed, and which ask for work."""

import base64
import hmac
import json
import time

import pytest

from prparty.forges.settings import Kind
from prparty.forges.webhooks.deliveries import job_for
from prparty.forges.webhooks.settings import listening_forges
from prparty.forges.webhooks.signatures import is_genuine
from prparty.runtime.errors import BadInput

BODY = b'{"a": 1}'
DIGEST = hmac.new(b"secret", BODY, "sha256").hexdigest()


@pytest.mark.parametrize(
    ("kind", "header", "value"),
    [
        (Kind.GITHUB, "x-hub-signature-256", f"sha256={DIGEST}"),
        (Kind.GITEA, "x-gitea-signature", DIGEST),
        (Kind.GITEA, "x-forgejo-signature", DIGEST),
        (Kind.GITLAB, "x-gitlab-token", "secret"),
    ],
)
def test_signatures(kind, header, value):
    assert is_genuine(kind, "secret", {header: value}, BODY)
    assert not is_genuine(kind, "another", {header: value}, BODY)
    assert not any(is_genuine(kind, "secret", headers, BODY) for headers in ({}, {header: ""}, {header: "é"}))
    assert kind == Kind.GITLAB or not is_genuine(kind, "secret", {header: value}, BODY + b" ")


@pytest.mark.parametrize(("age", "body", "believed"), [(0, BODY, True), (3600, BODY, False), (0, b"{}", False)])
def test_gitlabs_signed_deliveries(age, body, believed):
    sent_at = str(int(time.time()) - age)
    signature = base64.b64encode(hmac.digest(b"key", f"id.{sent_at}.".encode() + BODY, "sha256")).decode()
    headers = {"webhook-id": "id", "webhook-timestamp": sent_at, "webhook-signature": f"v1,old v1,{signature}"}
    assert is_genuine(Kind.GITLAB, "whsec_" + base64.b64encode(b"key").decode(), headers, body) == believed


@pytest.mark.parametrize(
    ("event", "fields", "is_work"),
    [
        ("pull_request", {"action": "opened"}, True),
        ("pull_request", {"action": "edited", "changes": {"base": {}}}, True),
        ("pull_request", {"action": "edited", "changes": {"title": {}}}, False),
        ("pull_request", {"action": "closed"}, False),
        ("pull_request_review_comment", {"comment": {"body": " /PRparty dismiss fine"}}, True),
        ("pull_request_review_comment", {"comment": {"body": "Try /prparty review"}}, False),
        (
            "issue_comment",
            {"pull_request": None, "issue": {"number": 1}, "comment": {"body": "/prparty review"}},
            False,
        ),
        ("ping", {"pull_request": None}, False),
    ],
)
def test_what_asks_for_a_review(event, fields, is_work):
    pull = {"number": 7, "head": {"sha": "a" * 40}}
    payload = {"pull_request": pull, "repository": {"full_name": "a/b"}, "sender": {"login": "m", "id": 2}} | fields
    assert bool(job_for(Kind.GITHUB, {"x-github-event": event}, json.dumps(payload).encode())) == is_work


@pytest.mark.parametrize("body", [b"payload=%7B%7D", b"[]", b'{"pull_request": {"number": 1}}'])
def test_a_malformed_delivery_is_bad_input(body):
    with pytest.raises(BadInput, match="application/json"):
        job_for(Kind.GITHUB, {}, body)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"GITHUB_WEBHOOK_SECRET": "short", "GITHUB_TOKEN": "t"}, "16 characters"),
        ({"GITHUB_WEBHOOK_SECRET": " ", "GITHUB_TOKEN": "t"}, "16 characters"),
        ({"GITLAB_WEBHOOK_SECRET": "s" * 16}, "PRPARTY_GITLAB_TOKEN"),
        ({"GITEA_WEBHOOK_SECRET": "s" * 16, "GITEA_TOKEN": "t"}, "PRPARTY_GITEA_URL"),
        ({"GITHUB_WEBHOOK_SECRET": "s" * 16, "GITHUB_APP_ID": "1", "GITHUB_APP_KEY": "/key.pem"}, "PEM text"),
    ],
)
def test_bad_settings_stop_the_start(monkeypatch, settings, cause):
    for name, value in settings.items():
        monkeypatch.setenv(f"PRPARTY_{name}", value)
    with pytest.raises(BadInput, match=cause):
        listening_forges()
