from tests.support.reviews import review_of

FEE = "def fee(order, discount):\n    return order.total\n\nFEE = fee(ORDER, 2)\n"


def rules(old):
    result = review_of({"cart.py": f"A = 1\n{old}"}, {"cart.py": "A = 1\n", "fees.py": FEE + "B = 2\n" * 20})
    return [finding.rule for finding in result.findings]


def test_a_function_has_moved_only_if_one_file_loses_it_and_its_parameter():
    assert "unused-parameter" not in rules(FEE)
    assert "unused-parameter" in rules("discount = 2\n")
