import pytest

from prparty.v1.change_pb2 import Relation
from tests.support.changes import change_between

NAMES = [f"SHOP_{word}" for word in ("HOST", "PORT", "NAME", "MAIL", "TAXES", "LOCALE", "THEME")]


def reads(*names):
    return "".join(f'os.getenv("{name}")\n' for name in names)


def sample(*names):
    return "".join(f"{name}=\n" for name in names)


def listings(before, after=None):
    change = change_between(
        {"shop.py": reads(*NAMES)} | before, {"shop.py": reads(*NAMES, "SHOP_LIMIT")} | (after or {})
    )
    return {file.path: list(file.symbols) for file in change.related if Relation.RELATION_LISTING in file.relations}


@pytest.mark.parametrize("path", [".env.example", "deploy/sample.env", "config.yml.dist", "docs/setup.rst"])
def test_the_fullest_listing_is_related_with_the_names_that_it_lacks(path):
    assert listings({path: sample(*NAMES), "README.md": sample(*NAMES[1:])}) == {path: ["SHOP_LIMIT"]}


def test_a_listing_that_the_change_edits_counts_too():
    edited = {"README.md": "# Shop\n" + sample(*NAMES)}
    assert listings({"README.md": sample(*NAMES)}, edited) == {"README.md": ["SHOP_LIMIT"]}


@pytest.mark.parametrize("path", [".env", ".env.production", "examples/.env", "config.yml"])
def test_real_settings_are_never_related(path):
    assert not listings({path: sample(*NAMES)})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"old.py": reads("SHOP_LIMIT")}, {"old.py": "pass\n"}),
        ({}, {"schema.yaml": "shop.limit: The most orders in a day.\n"}),
        ({"docs/all.md": "SHOP_LIMIT\n" + "word\n" * 200_000}, {}),
        ({"docs/all.md": sample(*NAMES, "APP_SHOP_LIMIT") + "word\n" * 200_000}, {}),
        ({".env.example": sample(*NAMES[:-1])}, {}),
    ],
    ids=[
        "moved",
        "described in a schema",
        "in a page too large to read",
        "spelt another way there",
        "beside an unlisted sibling",
    ],
)
def test_no_listing_without_proof_that_the_name_is_new_and_wanted_there(before, after):
    assert not listings({".env.example": sample(*NAMES)} | before, after)
