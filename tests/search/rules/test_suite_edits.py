"""Cases of the test rules that take more than one changed file."""

import pytest

from tests.support.reviews import review_of

TEST = "def test_page():\n    page = render()\n{}    assert page.ok\n"
TITLE = "    assert page.title == 'Shop'\n"


@pytest.mark.parametrize(
    ("other", "expected"), [("NEWS.md", ["assertion-weakened"]), ("page.html", []), ("config.json", [])]
)
def test_an_assertion_may_go_with_anything_that_it_could_be_testing(other, expected):
    result = review_of({"test_page.py": TEST.format(TITLE), other: "1"}, {"test_page.py": TEST.format(""), other: "2"})
    assert [finding.rule for finding in result.findings] == expected
