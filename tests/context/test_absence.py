"""What the context concludes from finding nothing, where a search or a lock file doesn't show all."""

import asyncio
import subprocess

import pytest

from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.v1.change_pb2 import Relation
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.source_pb2 import LocalRepository
from tests.context.test_listings import NAMES, reads, sample
from tests.support.changes import change_between, local_change


def conclusions(change):
    kinds = {Relation.RELATION_ORPHAN, Relation.RELATION_LISTING}
    found = [name for file in change.related if kinds & set(file.relations) for name in file.symbols]
    return found + [name for file in change.files for name in file.unlocked_dependencies]


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)


def commit(folder, files):
    write(folder, files)
    for command in ("init -b main", "add .", "-c user.name=Test -c user.email=test@example.com commit -m Start"):
        subprocess.run(["git", "-C", folder, *command.split()], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("before", "after", "untracked", "name"),
    [
        (
            {"tax.py": "def net_price():\n    pass\n", "cart.py": "from tax import net_price\nnet_price()\n"},
            {"cart.py": "pass\n"},
            {"ignored/job.py": "net_price()\n"},
            "net_price",
        ),
        (
            {"shop.py": reads(*NAMES), ".env.example": sample(*NAMES)},
            {"shop.py": reads(*NAMES, "SHOP_LIMIT")},
            {"ignored/limits.md": "SHOP_LIMIT\n"},
            "SHOP_LIMIT",
        ),
        (
            {"package.json": "{}", "yarn.lock": "# v1\nforms@^2.0.0:\n"},
            {"cart.js": "import forms from 'forms';\n"},
            {"kit/package.json": '{"name": "forms"}'},
            "forms",
        ),
    ],
)
def test_untracked_files_count(tmp_path, before, after, untracked, name):
    commit(tmp_path, before | {".prparty.toml": 'ignore = ["ignored/**"]\n'})
    write(tmp_path, after)
    assert conclusions(local_change(tmp_path)) == [name]
    write(tmp_path, untracked)
    assert not conclusions(local_change(tmp_path))


def test_a_file_that_a_patch_does_not_fit_may_hold_a_use(tmp_path):
    use = "from tax import net_price\nnet_price()\n"
    commit(tmp_path, {"tax.py": "def net_price():\n    pass\n", "cart.py": use, "job.py": use})
    diff = "--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1 @@\n-from tax import net_price\n-net_price()\n+pass\n"
    diff += "--- a/job.py\n+++ b/job.py\n@@ -9 +9 @@\n-a = 1\n+a = 2\n"
    assert not conclusions(local_change(tmp_path, diff=diff))


def test_a_catalogue_that_a_patch_does_not_fit_may_hold_a_key(tmp_path):
    uses = "t('title'); t('pay'); t('help');"
    commit(tmp_path, {"locales/en.yml": "empty: Empty\n", "cart.js": f"{uses}\n"})
    diff = f"--- a/cart.js\n+++ b/cart.js\n@@ -1 +1,2 @@\n {uses}\n+t('empty');\n"
    diff += "--- a/locales/en.yml\n+++ b/locales/en.yml\n@@ -9,2 +9,3 @@\n title: Cart\n+pay: Pay\n help: Help\n"
    request = ReviewRequest(local=LocalRepository(path=str(tmp_path), diff=diff))

    async def review():
        return [event async for event in Pipeline(embedded()).review(request, run_id="test")][-1].review_complete

    assert not asyncio.run(review()).findings


def test_an_updated_lock_file_need_only_name_a_new_dependency():
    manifest, lock = '[project]\ndependencies = ["left>=1", %s]\n', '{ name = "left", specifier = ">=1" }\n'
    before = {"pyproject.toml": manifest % "", "uv.lock": lock}
    after = {
        "pyproject.toml": manifest % '"right @ git+https://example.com/right", "other"',
        "uv.lock": lock + '{ name = "right", git = "https://example.com/right" }\n',
    }
    assert conclusions(change_between(before, after)) == ["other"]


def test_a_path_that_is_not_utf8_is_not_related():
    before = {r'"caf\351.md"': sample(*NAMES), "shop.py": reads(*NAMES)}
    assert not change_between(before, {"shop.py": reads(*NAMES, "SHOP_LIMIT")}).related
