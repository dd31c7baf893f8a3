import random

from prparty.domain.globs import matcher
from tests.support.changes import change_between, left_out

NAMES = ["a", "b", "ab", "a.py", "b.py", "*"]
PARTS = [*NAMES, "**", "*.py", "a*", "?", "[ab]", "[^a]", "[!b]*", "\\*", "*b*"]


def test_patterns_mean_what_they_mean_to_git(repo):
    choose = random.Random(1)
    paths = sorted({"/".join(choose.choices(NAMES, k=choose.randint(1, 4))) for _ in range(60)})
    patterns = [
        choose.choice(["", "/"])
        + "/".join(choose.choices(PARTS, k=choose.randint(1, 3)))
        + choose.choice(["", "", "/"])
        for _ in range(80)
    ]
    repo.write({f"{number}/.gitignore": pattern for number, pattern in enumerate(patterns)})
    asked = [f"{number}/{path}" for number in range(len(patterns)) for path in paths]

    ignored = set(repo.git("check-ignore", "--no-index", *asked).split())

    for number, pattern in enumerate(patterns):
        expected = [path for path in paths if f"{number}/{path}" in ignored]
        assert list(filter(matcher([pattern]), paths)) == expected, pattern


def test_the_last_pattern_decides():
    covers = matcher(["# note", "", "!", "legacy/", "!legacy/pay.py", "[z-a]"])
    assert [covers(path) for path in ("legacy/old.py", "legacy/pay.py", "new.py")] == [True, False, False]


def test_many_wildcards_cost_little():
    path = "/".join(["a" * 200] * 15) + "/b.py"
    costly = "**/*a*a*a*a/**/*a*a*a*a/**/*a*a*b"
    before = {".prparty.toml": f'ignore = ["{costly}"]', ".gitattributes": f"{costly} linguist-generated"}
    assert left_out(change_between(before, {path: "x = 1\n"})) == {}
