"""What takes more than one file to show about pages and their text."""

from tests.support.reviews import review_of

HELP = "export const Bar = () => <Button onClick={%s}><IconHelp /></Button>;\n"


def files_faulted(rule, before, after):
    return [finding.file for finding in review_of(before, after).findings if finding.rule == rule]


def test_a_control_pasted_into_several_files_is_reported_once():
    assert files_faulted("unnamed-control", {}, {"A.tsx": HELP % "a", "B.tsx": HELP % "b"}) == ["A.tsx"]


def test_a_control_that_moves_to_a_new_file_is_not_new():
    before = {"page.html": '<p><a href="/bin"><i class="fa fa-trash"></i></a></p>\n'}
    after = {"page.html": "<p></p>\n", "row.html": '<td><a class="wide" href="/bin"><svg></svg></a></td>\n'}
    assert files_faulted("unnamed-control", before, after) == []


def test_text_that_leaves_the_catalogue_for_a_page_is_no_longer_translated():
    before = {"locales/en.json": '{\n  "payNow": "Pay now"\n}\n', "pay.html": "<b>{{ words.payNow }}</b>\n"}
    after = {"locales/en.json": "{\n}\n", "pay.html": "<b>Pay now</b>\n"}
    assert files_faulted("untranslated-text", before, after) == ["pay.html"]


def test_a_typo_that_moves_to_another_file_is_not_new():
    before = {"page.html": "<p>It was recieved.</p>\n"}
    after = {"page.html": "<p></p>\n", "note.html": "<h1>Your order was recieved</h1>\n"}
    assert files_faulted("misspelt-text", before, after) == []


def test_a_page_that_changes_its_template_language_has_no_new_fault():
    before = {"base.haml": "%html\n  %title Shop\n  %body Tea\n"}
    after = {"base.haml": None, "base.html.erb": "<html><title>Shop</title><body>Tea</body></html>\n"}
    assert files_faulted("page-without-lang", before, after) == []
