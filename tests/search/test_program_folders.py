import pytest

from tests.support.reviews import review_of

FROM_REQUEST = 'def find(c, request):\n    c.execute(f"SELECT * FROM o WHERE n = {request.args[1]}")\n'
FROM_ARGUMENT = 'def find(c, name):\n    c.execute(f"SELECT * FROM o WHERE n = {name}")\n'


@pytest.mark.parametrize(
    ("path", "code", "is_reported"),
    [
        ("lab_tests/views.py", FROM_ARGUMENT, True),
        ("src/ab-test/views.py", FROM_ARGUMENT, True),
        ("integration_tests/views.py", FROM_ARGUMENT, False),
        ("app/testing/views.py", FROM_REQUEST, True),
        ("tests/test_views.py", FROM_REQUEST, False),
    ],
)
def test_a_folder_that_sounds_like_tests_hides_no_injection(path, code, is_reported):
    result = review_of({"README.md": "Hi\n"}, {path: code})
    assert ("sql-injection" in [finding.rule for finding in result.findings]) == is_reported
