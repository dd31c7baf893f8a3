"""Cases of the test rules that take more than one changed file."""

import pytest

from tests.support.reviews import review_of

TEST = "from checks import *\n\n\ndef test_page():\n    page = render()\n{}    assert page.ok\n"
EXACT = "    assertEqual(page.title, 'Shop')\n"
VAGUE = "    assertTrue(page.title)\n"


@pytest.mark.parametrize(
    ("other", "expected"), [("NEWS.md", ["assertion-weakened"]), ("page.html", []), ("config.json", [])]
)
def test_an_assertion_may_change_with_anything_that_it_could_be_testing(other, expected):
    before, after = {"test_page.py": TEST.format(EXACT), other: "1"}, {"test_page.py": TEST.format(VAGUE), other: "2"}
    result = review_of(before, after)
    assert [finding.rule for finding in result.findings] == expected
