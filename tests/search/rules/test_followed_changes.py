"""Edits that look like slips until another changed file is read."""

from tests.support.reviews import review_of

NOTE = "// Plugins listen for `%s`.\nconst items = [];\nhooks.fire('feed:items.add', items);\n"


def rules_in(before, after):
    return [finding.rule for finding in review_of(before, after).findings]


def test_a_comment_may_follow_a_name_in_another_file():
    before, after = {"feed.js": NOTE % "feed:items.add"}, {"feed.js": NOTE % "feed:item.add"}
    assert "doc-drifts-from-code" in rules_in(before, after)
    assert "doc-drifts-from-code" not in rules_in(before, after | {"relay.js": "hooks.fire('feed:item.add');\n"})


def test_a_script_may_set_the_language_of_a_page():
    before, after = {"home.html": '<html lang="en">\n</html>\n'}, {"home.html": "<html>\n</html>\n"}
    assert "accessibility-removed" in rules_in(before, after)
    assert "accessibility-removed" not in rules_in(before, after | {"go.js": "document.documentElement.lang = tag;\n"})
