import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.reports.json_form import event_to_json, from_json, to_json
from prparty.runtime.errors import BadInput
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import ReviewResult
from tests.support.gateways import BODY, DIFF, collect, frames

STREAM = {"Accept": "text/event-stream"}


async def test_events_over_http_are_those_of_grpc_and_can_be_resumed(serve):
    gateway = await serve()
    streamed = await gateway.http.post("/v1/reviews", json=BODY, headers=STREAM)
    sent, place = frames(streamed.text), streamed.headers["Location"]
    by_grpc = map(event_to_json, await collect(gateway.client.resume(sent[0][2]["id"])))
    assert sent == [(form["sequence"], form["event"], form["data"]) for form in by_grpc]
    assert (await gateway.http.get(place)).json() == sent[-1][2]
    assert frames((await gateway.http.get(f"{place}/events?after=3")).text) == sent[3:]
    assert frames((await gateway.http.get(f"{place}/events?after=3", headers={"Last-Event-ID": "5"})).text) == sent[5:]


async def test_a_run_outlives_its_connection_until_it_is_cancelled(serve, voice):
    gateway = await serve(voice=voice)
    async with gateway.http.stream("POST", "/v1/reviews", json=BODY, headers=STREAM) as streamed:
        left = streamed.headers["Location"]
    started = await gateway.http.post("/v1/reviews", json=BODY, headers={"Prefer": "respond-async"})
    assert (started.status_code, started.json()["state"]) == (202, "running")
    assert (await gateway.http.post(started.headers["Location"] + "/cancel")).json()["state"] == "cancelled"
    assert (await gateway.http.get(left)).status_code == 202
    voice.gate.set()
    assert frames((await gateway.http.get(f"{left}/events")).text)[-1][2]["complete"]


async def test_reviews_and_evaluations_are_separate_collections(serve):
    http = (await serve()).http
    saved = b"\xef\xbb\xbf" + DIFF.replace("\n", "\r\n").encode()
    review = (await http.post("/v1/reviews", content=saved, headers={"Content-Type": "text/x-diff"})).json()
    evaluation = (await http.post("/v1/evaluations", json=BODY | {"depth": "fast"})).json()
    assert [finding["file"] for finding in review["findings"]] == ["orders.py"]
    assert (await http.get(f"/v1/evaluations/{evaluation['id']}")).json() == evaluation
    assert (await http.get(f"/v1/reviews/{evaluation['id']}")).status_code == 404
    assert [run["id"] for run in (await http.get("/v1/reviews")).json()["runs"]] == [review["id"]]
    assert [run["id"] for run in (await http.get("/v1/evaluations")).json()["runs"]] == [evaluation["id"]]


async def test_a_diff_that_powershell_saved_is_read(serve):
    http = (await serve()).http
    answer = await http.post("/v1/reviews", content=DIFF.encode("utf-16"), headers={"Content-Type": "text/x-diff"})
    assert [finding["file"] for finding in answer.json()["findings"]] == ["orders.py"]
    refused = await http.delete(answer.headers["location"])
    assert (refused.status_code, refused.json()["error"]["code"]) == (405, "invalid_argument")


async def test_bad_requests_get_one_line_that_names_the_cause(serve):
    http = (await serve()).http
    bodies = {
        DIFF: "text/x-diff",
        "[" * 100_000: "not JSON",
        "[]": "must be a JSON object",
        "{}": "needs a source",
        '{"diff": "x"}': "no field 'diff'; it has patch",
        '{"patch": "x"}': "`patch` must be a JSON object",
        '{"patch": {"diff": 1}}': "diff",
        '{"patch": {"diff": "\\ud800"}}': "surrogate",
        '{"patch": {}, "repository": {}}': "oneof",
        '{"depth": "shallow"}': "fast, normal, deep",
    }
    answers = [(await http.post("/v1/reviews", content=body), why) for body, why in bodies.items()]
    for path in ["?page_size=many", "?page_size=-1", "?page_token=%00", "/x/events?after=-1"]:
        answers.append((await http.get(f"/v1/reviews{path}"), path.partition("?")[2].partition("=")[0]))
    for answer, why in answers:
        assert answer.status_code == 400, answer.text
        assert why in answer.json()["error"]["message"]
        assert "\n" not in answer.json()["error"]["message"]


def json_schema(node):
    """OpenAPI 3.0's dialect as plain JSON Schema, with no field allowed that it does not name."""
    if not isinstance(node, dict):
        return node
    plain = {key: json_schema(value) for key, value in node.items()}
    if "properties" in node:
        plain["additionalProperties"] = False
    return {"anyOf": [plain, {"type": "null"}]} if node.get("nullable") else plain


async def test_the_openapi_document_describes_the_real_answers(serve):
    gateway = await serve()
    document = (await gateway.http.get("/openapi.json")).json()
    operations = [operation for item in document["paths"].values() for operation in item.values()]
    assert len({operation["operationId"] for operation in operations if operation["description"]}) == 10
    assert document["servers"] == [{"url": gateway.url}]
    assert "new file" in document["components"]["schemas"]["Finding"]["properties"]["line_start"]["description"]

    components = {"components": json_schema(document["components"])}
    for path, body in [("/v1/reviews", BODY | {"council": True}), ("/v1/evaluations", BODY)]:
        for method in ("post", "get"):
            answer = await gateway.http.request(method, path, json=body)
            schema = document["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.Draft202012Validator(schema | components).validate(answer.json())


async def test_a_result_survives_the_trip_through_json(serve):
    result = (await collect((await serve()).client.review(ReviewRequest(**BODY, council=True))))[-1].review_complete
    assert from_json(ReviewResult(), json.loads(json.dumps(to_json(result)))) == result


NAMES = st.sampled_from(["patch", "diff", "change", "config", "severities", "files", "kind", "external_findings"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("high")


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2)))
def test_any_json_is_a_request_or_bad_input(form):
    try:
        request = from_json(ReviewRequest(), form)
    except BadInput:
        return
    assert from_json(ReviewRequest(), to_json(request)) == request


@pytest.mark.parametrize("depth", ["deep", "DEEP", "DEPTH_DEEP"])
def test_protobufs_own_spellings_are_understood(depth):
    assert to_json(from_json(ReviewRequest(), {"depth": depth, "requestId": "a"})) == to_json(
        ReviewRequest(depth="DEPTH_DEEP", request_id="a")
    )
