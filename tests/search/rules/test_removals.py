"""The traces by which a deliberate removal is told from a slip."""

import pytest

from tests.support.reviews import review_of

GUARDED = """
from shop.people import find


def city(key):
    owner = find(key)
    if owner is None:
        return ""
    log("seen", "in the shop", key)
    return owner.city
"""
CHECK = '    if owner is None:\n        return ""\n'
BARE = GUARDED.replace(CHECK, "")
FINDER = "def find(key):\n    return PEOPLE{}\n"
BASE = {"shop/places.py": GUARDED, "shop/people.py": FINDER.format(".get(key)")}


def removals_in(before, after):
    return [finding.rule for finding in review_of(before, after).findings if finding.rule.endswith("-removed")]


def test_a_check_that_goes_alone_is_reported():
    assert removals_in(BASE, {"shop/places.py": BARE}) == ["null-check-removed"]


def test_a_reworded_message_is_no_trace():
    assert removals_in(BASE, {"shop/places.py": BARE.replace("in the shop", "at our door")}) == ["null-check-removed"]


@pytest.mark.parametrize(
    "after",
    [
        pytest.param({"shop/places.py": GUARDED.replace(CHECK, "    # Keys are vetted on entry.\n")}, id="comment"),
        pytest.param({"shop/places.py": BARE.replace("city(key)", "city(key: KnownKey)")}, id="signature"),
        pytest.param({"shop/places.py": GUARDED.replace(CHECK, "    registry.enrol(key)\n")}, id="new names"),
        pytest.param({"shop/places.py": BARE, "shop/people.py": FINDER.format("[key]")}, id="callee"),
        pytest.param({"shop/places.py": BARE, "tests/test_places.py": "def test_city():\n    city(1)\n"}, id="test"),
    ],
)
def test_a_check_that_goes_with_a_trace_of_intent_is_not(after):
    assert removals_in(BASE, after) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param("\tif err := put(a); err != nil {\n\t\treturn\n\t}\n", "\t_ = put(a)\n", id="openly"),
        pytest.param("\tif err := put(a); err != nil {\n\t\treturn\n\t}\n", "\tput(b)\n", id="another call"),
    ],
)
def test_a_go_error_may_be_dropped(before, after):
    source = "package a\n\nfunc Save(a, b int) {{\n{}}}\n"
    assert removals_in({"a.go": source.format(before)}, {"a.go": source.format(after)}) == []


def test_a_column_may_leave_a_migration_together_with_its_feature():
    steps = "ALTER TABLE notes ADD COLUMN title text;\n"
    base = {"migrations/002.sql": steps + "ALTER TABLE notes ADD COLUMN mood text;\n", "note.py": "KEYS = ['mood']\n"}
    assert removals_in(base, {"migrations/002.sql": steps}) == ["migration-step-removed"]
    assert removals_in(base, {"migrations/002.sql": steps, "note.py": "KEYS = []\n"}) == []


def test_a_relation_need_not_be_loaded_for_a_query_that_gives_no_rows():
    source = "def any_due():\n    return {}\n"
    before, after = "bool(Bill.objects.select_related('payer'))", "Bill.objects.exists()"
    assert removals_in({"bills.py": source.format(before)}, {"bills.py": source.format(after)}) == []


def test_a_relation_need_not_be_loaded_once_a_page_reads_it_less():
    source, page = "def index\n  @bills = Bill{}.recent\nend\n", "<%= bill.payer.name %>\n<%= bill.{} %>\n"
    base = {"bills.rb": source.format(".includes(:payer)"), "index.erb": page.format("payer.city")}
    assert removals_in(base, {"bills.rb": source.format("")}) == ["eager-loading-removed"]
    assert removals_in(base, {"bills.rb": source.format(""), "index.erb": page.format("city")}) == []
