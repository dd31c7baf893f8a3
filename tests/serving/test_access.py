"""Who gets what, by gRPC and by HTTP."""

import json
import ssl
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from prparty.client import Client
from prparty.gateway.services import embedded
from prparty.runtime.addresses import Address, Addresses
from prparty.runtime.errors import BadInput, NotFound, PermissionDenied, Unauthenticated, Unavailable
from prparty.serving.gateway import open_gateway
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest
from tests.support.certificates import certificate
from tests.support.gateways import ANY_PORT, BODY, collect, review_request, until
from tests.support.git_server import git_server
from tests.support.reviews import make_bare_repository

WEB, MOBILE, EXPIRED = "w" * 16, "m" * 16, "e" * 16
TOKENS = f"web:{WEB}@2999-01-01, mobile:{MOBILE}\nweb:{EXPIRED}@2020-01-01"
STATUSES = {Unauthenticated: 401, PermissionDenied: 403, NotFound: 404, BadInput: 400}


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


async def assert_reaches_nothing(gateway, token, run_id, error):
    async with Client(gateway.grpc, token=token) as client:
        for call in (client.get, client.cancel, lambda run_id: anext(client.resume(run_id))):
            with pytest.raises(error):
                await call(run_id)
    for method, path in [("GET", ""), ("GET", "/events"), ("POST", "/cancel")]:
        answer = await gateway.http.request(method, f"/v1/reviews/{run_id}{path}", headers=bearer(token))
        assert (answer.status_code, list(answer.json())) == (STATUSES[error], ["error"])


async def assert_cannot_start(gateway, token, source, error):
    async with Client(gateway.grpc, token=token) as client:
        for events in (client.review(ReviewRequest(**source)), client.evaluate(EvaluateRequest(**source))):
            with pytest.raises(error):
                await anext(events)
    for path in ("/v1/reviews", "/v1/evaluations"):
        assert (await gateway.http.post(path, json=source, headers=bearer(token))).status_code == STATUSES[error]


async def test_a_missing_expired_or_other_teams_token_gets_nothing(serve, voice):
    gateway = await serve(API_TOKENS=TOKENS, voice=voice)
    async with Client(gateway.grpc, token=WEB) as web, Client(gateway.grpc, token=MOBILE) as mobile:
        stream = web.review(review_request(request_id="same"))
        run_id = (await until(stream, "character_start"))[0].id
        await assert_reaches_nothing(gateway, MOBILE, run_id, NotFound)
        voice.gate.set()
        assert (await collect(stream))[-1].review_complete.complete
        await assert_reaches_nothing(gateway, MOBILE, run_id, NotFound)
        assert not (await mobile.list()).runs
        assert (await gateway.http.get("/v1/reviews", headers=bearer(MOBILE))).json()["runs"] == []
        assert (await collect(mobile.review(review_request(request_id="same"))))[0].id != run_id

    for token in ("", "x" * 16, EXPIRED):
        await assert_reaches_nothing(gateway, token, run_id, Unauthenticated)
        await assert_cannot_start(gateway, token, BODY, Unauthenticated)
        assert (await gateway.http.get("/v1/reviews", headers=bearer(token))).status_code == 401
    assert (await gateway.http.get(f"/v1/reviews/{run_id}", headers=bearer(WEB))).status_code == 200


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        self.issuer, self.key = f"http://127.0.0.1:{self.server_port}", ec.generate_private_key(ec.SECP256R1())
        public = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "one"}
        (folder / ".well-known").mkdir()
        (folder / ".well-known/openid-configuration").write_text(json.dumps({"jwks_uri": f"{self.issuer}/keys"}))
        (folder / "keys").write_text(json.dumps({"keys": [public]}))

    def token(self, key=None, algorithm="ES256", kid="one", **changes):
        claims = {
            "iss": self.issuer,
            "aud": "prparty",
            "exp": time.time() + 600,
            "groups": ["All Staff", "Web Team"],
        } | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, None if algorithm == "none" else key or self.key, algorithm, {"kid": kid})


@pytest.fixture
def provider(tmp_path):
    with IdentityProvider(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


async def test_oidc_admits_only_a_fresh_signed_token_of_an_admitted_team(serve, provider):
    gateway = await serve(
        OIDC_ISSUER=provider.issuer, OIDC_AUDIENCE="prparty", OIDC_TEAM_CLAIM="groups", OIDC_TEAMS="Web Team, mobile"
    )
    async with Client(gateway.grpc, token=provider.token()) as client:
        run_id = (await collect(client.review(review_request())))[0].id
    caller = await gateway.http.get("/v1/caller", headers=bearer(provider.token()))
    assert caller.json() == {"team": "Web Team", "authenticated": True}
    for token in [
        provider.token(exp=time.time() - 600),
        provider.token(exp=None),
        provider.token(aud="another"),
        provider.token(iss="https://example.com"),
        provider.token(key=ec.generate_private_key(ec.SECP256R1())),
        provider.token(kid="unknown"),
        provider.token(algorithm="none"),
        provider.token(key="k" * 32, algorithm="HS256"),
        "not.a.token",
    ]:
        await assert_reaches_nothing(gateway, token, run_id, Unauthenticated)
    await assert_reaches_nothing(gateway, provider.token(groups=["staff"]), run_id, PermissionDenied)
    await assert_reaches_nothing(gateway, provider.token(groups="mobile"), run_id, NotFound)


async def test_a_caller_cannot_have_a_local_path_read(serve, repo):
    repo.commit({"private.py": "x = 1\n"})
    gateway = await serve()
    await assert_cannot_start(gateway, "", {"local": {"path": str(repo.path), "commit": "HEAD"}}, PermissionDenied)
    for url in (str(repo.path), repo.path.as_uri()):
        await assert_cannot_start(gateway, "", {"repository": {"url": url, "head": "main"}}, BadInput)


async def test_a_clone_needs_both_an_allowed_host_and_a_grant(serve, tmp_path):
    for name in ("web/shop.git", "mobile/app.git"):
        make_bare_repository(tmp_path / name, {"a.py": "x = 1\n"}, {"a.py": "x = 2\n"})
    with git_server(tmp_path) as allowed, git_server(tmp_path) as other:
        grants = f"web={allowed.host}/web/*, web={other.host}/*"
        gateway = await serve(API_TOKENS=TOKENS, ALLOWED_HOSTS=allowed.origin, REPOSITORY_GRANTS=grants)

        def source(url):
            return {"repository": {"url": url, "base": "base", "head": "head"}}

        await assert_cannot_start(gateway, WEB, source(f"{other.origin}/web/shop.git"), PermissionDenied)
        await assert_cannot_start(gateway, WEB, source(f"{allowed.origin}/mobile/app.git"), PermissionDenied)
        await assert_cannot_start(gateway, WEB, source(f"{allowed.origin}/web/../mobile/app.git"), BadInput)
        assert allowed.seen == other.seen == []
        shop = source(f"{allowed.origin}/web/shop.git")
        reviewed = await gateway.http.post("/v1/reviews", json=shop, headers=bearer(WEB))
        assert [file["path"] for file in reviewed.json()["files"]] == ["a.py"]
        await assert_cannot_start(gateway, MOBILE, shop, PermissionDenied)


async def test_without_authentication_other_sites_pages_are_refused(serve):
    gateway = await serve()
    for headers in [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.com", "Origin": "http://example.com"},
        {"Host": "localhost.example.com"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ]:
        for method in ("GET", "POST"):
            assert (await gateway.http.request(method, "/v1/reviews", json=BODY, headers=headers)).status_code == 403
    for headers in [
        {"Origin": gateway.url, "Sec-Fetch-Site": "same-origin"},
        {"Host": "[::1]:8080"},
        {"Host": "localhost"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},  # a link that the user follows
    ]:
        assert (await gateway.http.get("/v1/reviews", headers=headers)).json()["runs"] == []


async def test_without_authentication_only_loopback_is_served():
    elsewhere = Address("192.0.2.1", 0)
    for addresses in (Addresses(elsewhere, ANY_PORT), Addresses(ANY_PORT, elsewhere)):
        with pytest.raises(BadInput, match="set PRPARTY_API_TOKENS"):
            async with open_gateway(addresses, embedded()):
                pass


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("API_TOKENS", "web:short"),
        ("API_TOKENS", f"web:{WEB},mobile:{WEB}"),
        ("API_TOKENS", f"{WEB}@2030-13-01"),
        ("OIDC_ISSUER", "https://id.example.com"),
        ("REPOSITORY_GRANTS", "github.com/acme"),
        ("TLS_CERT", "lonely.crt"),
        ("MAX_RUNS", "0"),
        ("RETENTION_DAYS", "soon"),
    ],
)
async def test_a_bad_setting_is_named_at_the_start(serve, setting, value):
    with pytest.raises(BadInput, match=f"PRPARTY_{setting}") as refusal:
        await serve(**{setting: value})
    assert WEB not in str(refusal.value)


async def test_tls_covers_both_ports(serve, tmp_path):
    (cert, key), (stranger, _) = certificate(tmp_path, "gateway"), certificate(tmp_path, "stranger")
    gateway = await serve(TLS_CERT=cert, TLS_KEY=key)
    async with Client(f"grpcs://{gateway.grpc}", ca_file=cert) as client:
        run_id = (await collect(client.review(review_request())))[0].id
    async with httpx.AsyncClient(verify=ssl.create_default_context(cafile=cert)) as http:
        assert (await http.get(f"{gateway.url.replace('http', 'https')}/v1/reviews/{run_id}")).status_code == 200
    for options in ({}, {"ca_file": stranger}):
        async with Client(gateway.grpc, **options) as client:
            with pytest.raises(Unavailable):
                await client.get(run_id)
