"""A plainly untested function or endpoint is reported in every language, whatever other test the change touches."""

import pytest

from tests.support.reviews import review_of

PYTHON = """
def fee(order):
    if order.total > 50:
        return 0
    rate = order.zone.rate
    return rate * order.weight
"""
FLASK = """
@app.post("/refunds")
def refund():
    order = find(request.json["id"])
    order.refund()
    return order.as_json()
"""
TYPESCRIPT = """
export function fee(order: Order) {
  if (order.total > 50) return 0;
  const rate = order.zone.rate;
  return rate * order.weight;
}
"""
EXPRESS = """
router.post("/refunds", (req, res) => {
  const order = find(req.body.id);
  order.refund();
  res.json(order);
});
"""
GO = """
func Fee(order Order) int {
	if order.Total > 50 {
		return 0
	}
	return order.Rate * order.Weight
}
"""
JAVA = """
  public int fee(Order order) {
    if (order.total() > 50) {
      return 0;
    }
    return order.rate() * order.weight();
  }
"""
RUBY = """
  def fee(order)
    return 0 if order.total > 50
    rate = order.zone.rate
    rate * order.weight
  end
"""
# The source file, its text with a place for the new code, that code, and the form of a test's path.
CASES = [
    ("shop/cart.py", "def count(items):\n    return len(items)\n%s", PYTHON, "tests/test_%s.py"),
    ("shop/cart.py", "def count(items):\n    return len(items)\n%s", FLASK, "tests/test_%s.py"),
    ("src/cart.ts", "export const count = (items) => items.length;\n%s", TYPESCRIPT, "src/%s.test.ts"),
    ("src/cart.js", "export const count = (items) => items.length;\n%s", EXPRESS, "test/%s.spec.js"),
    ("shop/cart.go", "package shop\n\nfunc count() int { return 0 }\n%s", GO, "shop/%s_test.go"),
    ("src/main/cart.java", "class Cart {\n  int count() { return 0; }\n%s}\n", JAVA, "src/test/%sTest.java"),
    ("app/models/cart.rb", "class Cart\n  def count = 0\n%send\n", RUBY, "spec/models/%s_spec.rb"),
]


def untested(path, text, new, test, edited, line):
    others = {path.replace("cart", f"part{number}"): "" for number in range(25)}
    before = {**others, path: text % "", test % "cart": "count()\n", test % "mail": "send()\n"}
    result = review_of(before, {path: text % new, test % edited: before[test % edited] + line})
    return [finding.file for finding in result.findings if finding.rule == "untested-code"]


@pytest.mark.parametrize(("path", "text", "new", "test"), CASES)
def test_an_unrelated_test_is_no_excuse(path, text, new, test):
    assert untested(path, text, new, test, "mail", "resend()\n") == [path]


def test_an_addition_to_the_files_own_tests_has_the_benefit_of_the_doubt():
    assert untested(*CASES[0], "cart", "checkout()\n") == []


def test_a_test_that_imports_the_file_may_call_the_function_by_another_name():
    assert untested(*CASES[2], "mail", "import charge from './cart';\n") == []


def test_a_tested_caller_is_no_excuse_where_each_function_has_a_test_named_after_it():
    names = ("count", "size", "weight")
    cart = "".join(f"def {name}(items):\n    return len(items)\n" for name in names)
    tests = "".join(f"def test_{name}():\n    {name}([])\n" for name in names)
    fee = PYTHON.replace("> 50", "> 50 or order.is_gift")
    base = {"cart.py": cart, "till.py": "def ring(order):\n    return 0\n", "test_till.py": "ring(order)\n"}
    head = {"cart.py": cart + fee, "till.py": "from cart import fee\ndef ring(order):\n    return fee(order)\n"}
    for text, expected in ((tests, True), (tests.partition("def test_size")[0], False)):
        rules = [finding.rule for finding in review_of(base | {"test_cart.py": text}, head).findings]
        assert ("untested-code" in rules) == expected


def test_a_new_branch_is_left_alone_once_any_test_changes():
    tests = "def test_fee():\n    assert fee(a) == fee(b) == fee(c)\n"
    base = {"cart.py": PYTHON, "test_cart.py": tests}
    head = {"cart.py": PYTHON.replace("    rate =", "    if order.weight > 30:\n        raise ValueError\n    rate =")}
    [finding] = [each for each in review_of(base, head).findings if each.rule == "untested-branch"]
    assert finding.title == "The new `order.weight > 30` branch of `fee` has no test"
    findings = review_of(base, head | {"tests/orders.json": "[]\n"}).findings
    assert "untested-branch" not in [each.rule for each in findings]
