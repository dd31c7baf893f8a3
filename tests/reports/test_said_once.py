import pytest

from prparty.reports import html, markdown, rdjson, sarif
from prparty.v1.change_pb2 import FileStatus


@pytest.mark.parametrize("form", [markdown, html, sarif, rdjson])
def test_a_failed_file_and_its_gap_are_one_cause(form, incomplete):
    incomplete.files.add(path="src/cart.py", status=FileStatus.FILE_STATUS_FAILED, reason="the model did not answer")
    assert form.render(incomplete).count("the model did not answer") == 1


@pytest.mark.parametrize("form", [markdown, html])
def test_files_skipped_by_design_are_no_warning(form, result, incomplete):
    result.files.add(path="yarn.lock", status=FileStatus.FILE_STATUS_SKIPPED, reason="a lock file")
    assert "yarn.lock" in form.render(result) and "Not fully reviewed" not in form.render(result)
    assert "Not fully reviewed" in form.render(incomplete)


@pytest.mark.parametrize("form", [markdown, html, rdjson])
def test_an_explanation_that_only_repeats_the_title_is_left_out(form, result):
    result.findings[0].title, result.findings[0].explanation = "Imports are unsorted", "Imports are unsorted."
    assert form.render(result).count("Imports are unsorted") == 1
