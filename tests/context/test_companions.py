import json

from prparty.v1.change_pb2 import Relation
from tests.support.changes import change_between


def manifest(**versions):
    return json.dumps({"dependencies": versions})


def unlocked(change):
    return {file.path: list(file.unlocked_dependencies) for file in change.files if file.unlocked_dependencies}


def test_a_lock_file_that_changes_too_need_only_record_the_new_dependencies():
    before = {"package.json": manifest(a="1", b="1"), "yarn.lock": "a@1:\nb@1:\n"}
    after = {"package.json": manifest(a="2", b="1", c="1", d="1")}
    assert unlocked(change_between(before, after)) == {"package.json": ["a", "c", "d"]}
    after["yarn.lock"] = "a@1:\nb@1:\nc@1:\n"
    assert unlocked(change_between(before, after)) == {"package.json": ["d"]}


def test_an_import_that_only_moves_is_not_a_new_dependency():
    before = {"package.json": manifest(), "yarn.lock": "# v1\npump@1:\n", "a.js": "run();\n"}
    after = {"b.js": "import pump from 'pump';\n"}
    assert unlocked(change_between(before, after)) == {"b.js": ["pump"]}
    before["a.js"] = "import pump from 'pump';\nrun();\n"
    assert unlocked(change_between(before, after | {"a.js": "run();\n"})) == {}


def test_only_english_catalogues_are_related_and_only_for_a_use_of_a_key():
    before = dict.fromkeys(("locales/en/cart.json", "locales/de/cart.json", "vendor/i18n/en.js"), "{}")
    change = change_between(before, {"a.js": "t('pay');\n", "b.js": "pay();\n"})
    catalogues = [file for file in change.related if Relation.RELATION_CATALOGUE in file.relations]
    assert [(file.path, file.for_paths) for file in catalogues] == [("locales/en/cart.json", ["a.js"])]
