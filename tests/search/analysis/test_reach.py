"""Which new functions a test reaches."""

import tempfile

from prparty.context.service import read_change
from prparty.search.analysis.testing.reach import new_functions, with_their_tests
from prparty.search.engine.subjects import WholeChange
from prparty.v1.source_pb2 import LocalRepository, Source
from tests.support.reviews import make_bare_repository


def reach(before, after):
    with tempfile.TemporaryDirectory() as folder:
        make_bare_repository(folder, before, after)
        change = read_change(Source(local=LocalRepository(path=folder, base="base", head="head")), for_model=False)
    whole = WholeChange(change)
    return {new.name: list(new.tests) for new in with_their_tests(whole, new_functions(whole))}


def test_a_test_reaches_what_it_names_and_what_that_calls():
    cart = "def total(items):\n    return tax(items)\n\ndef tax(items):\n    return 0\n\ndef empty(cart):\n    pass\n"
    found = reach({}, {"cart.py": cart, "test_cart.py": "def test_total():\n    assert total([]) == 0\n"})
    assert found == {"total": ["test_cart.py"], "tax": ["test_cart.py"], "empty": []}


def test_a_request_reaches_the_handler_of_its_route():
    routes = "app.get('/carts/:id', (req, res) => res.json(1));\napp.post('/orders', (req, res) => res.json(2));\n"
    found = reach({}, {"routes.js": routes, "api.test.js": "it('shows', () => api.get('/carts/7').expect(200));"})
    assert found == {"GET /carts/:id": ["api.test.js"], "POST /orders": []}


def test_a_moved_function_is_not_new():
    total = "def total(items):\n    return sum(item.price for item in items)\n"
    assert reach({"cart.py": f"import os\n{total}"}, {"cart.py": "import os\n", "prices.py": f"X = 1\n{total}"}) == {}


def test_a_routers_own_test_reaches_the_named_handler_of_its_root():
    routes = "function place(req, res) { res.json(1); }\nrouter.post('/', place);\n"
    found = reach({}, {"orders.js": routes, "orders.test.js": "it('places', () => api.post('/shop').expect(200));"})
    assert found == {"place": ["orders.test.js"]}
