import difflib
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.context.service import read_change
from prparty.runtime.errors import BadInput, PastLimit
from prparty.v1.source_pb2 import Source
from tests.support.changes import hunks, kinds, left_out, local_change, numbered, patch_change

BEFORE = numbered(30)
AFTER = BEFORE.replace("line_20 = 20\n", "line_20 = 21\nextra = 0\n")


def unified(before, after, old="a/src/app.py", new="b/src/app.py", context=3):
    return "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), old, new, n=context))


DIFF = "diff --git a/src/app.py b/src/app.py\nindex 1111111..2222222 100644\n" + unified(BEFORE, AFTER)
MAIL = "From: Test <test@example.com>\nSubject: [PATCH 1/1] Raise the\n limit\n%s\nWhy.\n---\n src/app.py | 3 ++-\n\n"


def test_a_patch_alone_keeps_its_line_numbers():
    change = patch_change(DIFF)
    (file,) = change.files
    assert (file.path, file.hunks_only, hunks(file)) == ("src/app.py", True, [(20, 1, 20, 2)])
    assert file.after.split("\n")[15:21] == ["", *AFTER.split("\n")[16:21]]
    assert not change.paths


@pytest.mark.parametrize(
    "diff",
    [
        DIFF.replace("\n", "\r\n"),
        "\ufeff" + DIFF,
        DIFF.rstrip(),
        DIFF.replace(".py\n", ".py  \n"),
        f"Please look:\n\n```diff\n{DIFF}```\nThanks\n",
        MAIL % "" + DIFF + "-- \n2.40.0\n",
        MAIL % "Content-Transfer-Encoding: quoted-printable\n" + DIFF.replace("=", "=3D"),
        "".join(f"\x1b[1m{line}\x1b[m\n" for line in DIFF.splitlines()),
        DIFF.replace(" a/", " ").replace(" b/", " "),
        DIFF.replace(" a/", " i/").replace(" b/", " w/"),
        unified(BEFORE, AFTER, "/tmp/old/src/app.py\t2024-01-01 10:00:00", "../new/src/app.py\t2024-01-02 10:00:00"),
        unified(BEFORE, AFTER, "src/app.py.orig", "src/app.py"),
    ],
    ids=range(12),
)
def test_every_dress_of_a_diff_reads_the_same(diff):
    assert list(patch_change(diff).files) == list(patch_change(DIFF).files)


def test_a_mail_describes_the_change():
    description = patch_change(MAIL % "" + DIFF).description
    assert (description.title, description.author) == ("Raise the limit", "Test")
    assert description.message.endswith("Why.")


def test_all_that_git_writes_in_a_diff(repo):
    repo.commit({"old name.py": BEFORE, "gone.py": "x = 1\n", "run.sh": "true\n", "blob.bin": b"\0a"})
    (repo.path / "run.sh").chmod(0o755)
    (repo.path / "link").symlink_to("run.sh")
    files = {"old name.py": None, "né w.py": AFTER, "gone.py": None, "empty file.py": "", "blob.bin": b"\0b"}
    repo.commit(files | {"hidden.py": b"\0", "a b/sql.sql": "-- note\n++ x"})
    whole = local_change(repo.path, commit="HEAD")
    for options in ([], ["--binary"], ["--color=always"], ["--no-prefix"], ["-U0"], ["--stat", "-p"]):
        change = patch_change(repo.git("show", *options))
        assert kinds(change) == kinds(whole)
        assert [hunks(file) for file in change.files] == [hunks(file) for file in whole.files]
        assert left_out(change).keys() == left_out(whole).keys() == {"blob.bin", "hidden.py", "link"}
        assert left_out(change)["hidden.py"].startswith("failed")


def test_a_series_is_one_change_in_either_order(repo):
    base = repo.commit({"app.py": BEFORE})
    repo.commit({"app.py": AFTER, "scratch.py": "x = 1\n", "new.py": "a = 1\n"})
    repo.commit({"app.py": "first = 0\n" + AFTER.replace("extra = 0\n", ""), "scratch.py": None, "new.py": "a = 2\n"})
    whole = local_change(repo.path, base=base, head="HEAD")
    for series in (repo.git("format-patch", "--stdout", base), repo.git("log", "-p", f"{base}..")):
        assert [hunks(file) for file in patch_change(series).files] == [hunks(file) for file in whole.files]
        assert list(local_change(repo.path, diff=series).files) == list(whole.files)


@pytest.mark.parametrize("after", [AFTER, BEFORE + "last = 0\n", numbered(29)], ids=["edit", "append", "truncate"])
@pytest.mark.parametrize("applied", [False, True])
def test_a_patch_gets_whole_files_whether_or_not_it_is_applied(repo, after, applied):
    repo.commit({"src/app.py": "moved = 1\n" + (after if applied else BEFORE)})
    (file,) = local_change(repo.path, diff=unified(BEFORE, after)).files
    assert (file.before, file.after, file.hunks_only) == ("moved = 1\n" + BEFORE, "moved = 1\n" + after, False)


def test_a_patch_fits_a_file_that_starts_with_a_byte_order_mark(repo):
    repo.commit({"src/app.py": "\ufefffirst = 1\nsecond = 2\n".encode()})
    (file,) = local_change(repo.path, diff=unified("\ufefffirst = 1\n", "\ufefffirst = 3\n")).files
    assert (file.after, file.hunks_only) == ("first = 3\nsecond = 2\n", False)


def test_an_applied_patch_does_not_bring_its_own_configuration(repo):
    repo.commit({"src/app.py": BEFORE})
    repo.commit({"src/app.py": AFTER, ".prparty.toml": 'ignore = ["*"]\n'})
    assert left_out(local_change(repo.path, diff=repo.git("show"))) == {}


def test_a_patch_of_other_code_falls_back_to_its_hunks(repo):
    repo.commit({"other.py": "x = 1\n", ".gitignore": ".env\n"})
    repo.write({".env": "PRIVATE=1\n"})
    change = local_change(repo.path, diff=DIFF + "--- a/.env\n+++ b/.env\n@@ -1,0 +2 @@\n+MORE=1\n")
    assert [file.hunks_only for file in change.files] == [True, True]
    assert b"PRIVATE" not in change.SerializeToString()
    assert not change.paths


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("Hello,\nplease review.\n", "not a unified diff"),
        (DIFF + "+smuggled = 1\n", "more lines"),
        (DIFF + "\n+smuggled = 1\n", "more lines"),
        (DIFF.replace("+extra", "extra"), "doesn't fit"),
        (DIFF[DIFF.index("@@") :], "no `---`"),
        (DIFF + DIFF, "contradict"),
        (DIFF.replace("src/", "../"), "not a path"),
        ("diff --cc app.py\n", "combined"),
    ],
    ids=range(8),
)
def test_a_damaged_diff_is_refused(diff, cause):
    with pytest.raises(BadInput, match=cause):
        patch_change(diff)


def test_a_diff_cut_at_any_line_is_refused():
    lines = DIFF.splitlines(keepends=True)
    for count in range(1, len(lines)):
        with pytest.raises(BadInput):
            patch_change("".join(lines[:count]))
    assert not patch_change("\n").files


texts = st.lists(
    st.sampled_from(["a", "b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ x"]), min_size=1, max_size=12
).map(lambda lines: "".join(f"{line}\n" for line in lines))


@given(st.lists(texts, min_size=2, max_size=4), st.integers(0, 3))
def test_any_series_agrees_with_its_first_and_last_text(versions, context):
    change = patch_change("".join(unified(a, b, context=context) for a, b in pairwise(versions)))
    assert read_change(Source(change=change), False) == change
    for file in change.files:
        for known, whole in ((file.before, versions[0]), (file.after, versions[-1])):
            assert all(line in ("", true) for line, true in zip(known.split("\n"), whole.split("\n"), strict=False))


@given(
    st.lists(
        st.sampled_from([*(MAIL % "" + DIFF).splitlines(), "--- /dev/null", "+++ /dev/null", "rename to x", '"\\'])
    )
)
def test_any_jumble_of_lines_is_read_or_refused(lines):
    with suppress(BadInput, PastLimit):
        change = patch_change("\n".join(lines))
        assert read_change(Source(change=change), False) == change
