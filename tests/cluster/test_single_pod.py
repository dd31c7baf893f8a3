from tests.support.cluster import review_fixture


def test_one_pod_reviews_and_keeps_its_reviews_across_an_upgrade(namespace):
    tokens = "web:first-token-0123456789@2999-01-01,ops:second-token-0123456789"
    namespace.create("Secret", "own", stringData={"api-tokens": tokens})
    namespace.deploy({"mode": "single"})
    assert len(namespace.get("pods")) == 1
    with namespace.api() as api:
        review = review_fixture(api, "upload")
    assert (review["verdict"], review["complete"]) == ("blocked", True)

    namespace.deploy({"mode": "single", "settings": {"PRPARTY_RETENTION_DAYS": 30}})
    namespace.settle(1)
    with namespace.api() as api:
        assert api.get(f"/v1/reviews/{review['id']}").json() == review

    namespace.deploy({"mode": "single", "auth": {"existingSecret": "own"}})
    assert "'verdict': 'blocked'" in namespace.helm("test", "prparty", "--logs")
