from tests.support.model_server import ModelServer, Stop, candidate, reviewer
from tests.support.repositories import prparty


def with_a_small_window(request):
    if request.tokens > 4096:
        return Stop('{"findings": []}', input_tokens=4096)
    if request.kind == "search":
        return {"findings": [candidate("prices.py", 3, "return prices[len(prices)]")]}
    return reviewer(request)


def test_doctor_sends_each_kind_of_request_and_notices_a_cut_prompt():
    with ModelServer(with_a_small_window) as model:
        done = prparty("doctor", env=model.env)
    assert [request.kind for request in model.requests] == ["search", "verify", "search", "voice"]
    assert done.returncode == 0
    assert "ok    search" in done.stdout
    assert "warn  window" in done.stdout
    assert "PRPARTY_MODEL_WINDOW" in done.stdout


def test_doctor_fails_for_a_model_that_answers_in_prose():
    with ModelServer(["Hello!"]) as model:
        done = prparty("doctor", env=model.env)
    assert done.returncode == 3
    assert "FAIL  search" in done.stdout


def test_a_dry_run_prints_the_request_and_sends_nothing(repo):
    repo.commit({"total.py": "total = 1\n"})
    repo.write({"total.py": "total = 2\n"})
    with ModelServer() as model:
        shown = prparty("review", "--dry-run", cwd=repo.path, env=model.env).stdout
        assert model.requests == []
        first, second = repo.review(env=model.env), repo.review(env=model.env)
    assert [request.text in shown for request in model.requests] == [True]
    assert (first["usage"]["calls"], second["usage"]["remembered_answers"]) == (1, 1)
