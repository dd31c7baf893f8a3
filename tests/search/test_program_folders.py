import pytest

from tests.support.reviews import review_of

VIEW = 'def find(c, request):\n    c.execute(f"SELECT * FROM o WHERE n = {request.args[1]}")\n'


@pytest.mark.parametrize(
    ("folder", "is_program"),
    [("lab_tests", True), ("src/ab-test", True), ("api/specs", True), ("integration_tests", False), ("tests", False)],
)
def test_a_folder_that_only_sounds_like_tests_gets_the_rules(folder, is_program):
    result = review_of({"README.md": "Hi\n"}, {f"{folder}/views.py": VIEW})
    assert ("sql-injection" in [finding.rule for finding in result.findings]) == is_program
