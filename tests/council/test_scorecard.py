from dataclasses import replace

import pytest

from prparty.domain.words import word
from prparty.gateway.services import embedded
from prparty.runtime.errors import BadInput, Unavailable
from prparty.v1.evaluation_pb2 import Basis
from tests.support.evaluations import CART, CART_TEST, evaluation_events, evaluation_of
from tests.support.reviews import review_of

BASE = {"README.md": "A shop.\n"}
TESTED = {"cart.py": CART, "tests/test_cart.py": CART_TEST}
ORDERS = """
    def orders_of(users, cursor):
        for user in users:
            cursor.execute("SELECT * FROM orders WHERE user_id = %s", [user.id])
"""


class Down:
    def __getattr__(self, name):
        async def fail(request):
            raise Unavailable("it is down")

        return fail


def test_no_discussion_is_faked():
    events = evaluation_events(BASE, TESTED)
    result = events[-1].evaluation_complete
    assert [event.WhichOneof("kind") for event in events] == ["evaluation_start", "evaluation_complete"]
    assert result.complete and not result.rounds and not result.HasField("quality_opinion")
    measured = {name for name, metric in result.metrics.items() if word(Basis, metric.basis) == "measured"}
    assert measured == {"code_quality", "code_complexity", "test_coverage"}
    assert len(result.metrics) == 7 and all(metric.figures for metric in result.metrics.values())


def test_a_commit_scores_lower_without_its_tests_and_with_a_fault():
    whole = evaluation_of(BASE, TESTED)
    untested = evaluation_of(BASE, {"cart.py": CART})
    faulty = evaluation_of(BASE, TESTED | {"cart.py": CART + ORDERS})
    for worse in (untested, faulty):
        assert worse.overall_score < whole.overall_score and worse.quality_score < whole.quality_score
    assert faulty.metrics["code_quality"].value < whole.metrics["code_quality"].value
    assert any("`total`" in each.text for each in untested.recommendations)


def test_deleting_tests_scores_lower_than_leaving_them():
    edit = {"README.md": "A fine shop.\n"}
    deleting = evaluation_of(BASE | TESTED, edit | {"tests/test_cart.py": None})
    assert deleting.overall_score < evaluation_of(BASE | TESTED, edit).overall_score


def test_functions_are_measured_before_and_after():
    before = {"cart.py": "def total(prices, discount):\n    return 0\n\ndef same():\n    pass\n", "a.py": ORDERS}
    after = TESTED | {"a.py": "X = 1\n", "b.py": "import os\n" * 9 + ORDERS.replace("\n    ", "\n")}
    functions = evaluation_of(before, after).evidence.functions
    assert [(f.name, f.before.paths, f.after.paths, f.reached_by_test) for f in functions] == [
        ("total", 1, 2, True),
        ("orders_of", 2, 2, False),  # moved, so not new
        ("same", 1, 0, False),
    ]


def test_a_handler_is_reached_through_its_route():
    handler = 'router.post("/orders", (req, res) => {\n  if (req.body) res.send("created");\n});\n'
    test = 'test("orders", () => request(app).post("/orders").expect(200));\n'
    (function,) = evaluation_of(BASE, {"app.js": handler, "app.test.js": test}).evidence.functions
    assert (function.name, function.after.paths, function.reached_by_test) == ("post /orders", 2, True)


@pytest.mark.parametrize("after", [{}, {"package-lock.json": "{}\n"}])
def test_nothing_to_score(after):
    result = evaluation_of(BASE, after)
    assert result.complete and result.unscored_reason and not result.metrics


@pytest.mark.parametrize("service", ["context", "search", "council", "scoring"])
def test_a_failed_service_gives_no_scores(service):
    result = evaluation_of(BASE, TESTED, replace(embedded(), **{service: Down()}))
    assert not result.complete and result.retry_may_help and not result.unscored_reason
    assert "code_quality" not in result.metrics and not result.HasField("overall_score")


def test_code_that_nothing_can_read_is_not_called_measured():
    result = evaluation_of(BASE, {"main.rs": "fn main() {}\n"})
    assert not result.complete and not result.retry_may_help
    assert {word(Basis, metric.basis) for metric in result.metrics.values()} == {"estimated"}


def test_real_hours():
    metric = evaluation_of(BASE, TESTED, actual_time_hours=12).metrics["actual_time_hours"]
    assert (metric.value, word(Basis, metric.basis)) == (12, "supplied")
    for hours in (0, 161, float("nan")):
        with pytest.raises(BadInput, match="160 hours"):
            evaluation_of(BASE, TESTED, actual_time_hours=hours)


def test_a_review_shares_its_findings_and_outlives_the_council():
    result = review_of(BASE, {"orders.py": ORDERS}, council=True)
    assert {f.id for f in result.evaluation.evidence.findings} == {f.id for f in result.findings} != set()

    result = review_of(BASE, TESTED, replace(embedded(), council=Down()), council=True)
    assert result.complete and not result.evaluation.complete


def test_a_test_reaches_what_a_constructor_calls():
    code = (
        "class Cart:\n    def __init__(self):\n        self.fill()\n    def fill(self): ...\n    def drop(self): ...\n"
    )
    functions = evaluation_of(BASE, {"cart.py": code, "test_cart.py": "assert Cart()\n"}).evidence.functions
    assert [each.name for each in functions if not each.reached_by_test] == ["Cart.drop"]


@pytest.mark.parametrize("route", ["/orders", "/other"])
def test_an_option_callback_is_reached_with_its_file(route):
    code = 'const store = disk({ name: (f) => f.id });\nrouter.post("/orders", (req, res) => res.send(store));\n'
    test = f'test("it", () => request(app).post("{route}").expect(200));\n'
    functions = evaluation_of(BASE, {"app.js": code, "app.test.js": test}).evidence.functions
    assert [each.reached_by_test for each in functions] == [route == "/orders"] * 2
