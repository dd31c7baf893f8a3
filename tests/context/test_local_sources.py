import os
import sys

import pytest

from prparty.runtime.errors import BadInput
from tests.support.changes import hunks, kinds, left_out, local_change, numbered
from tests.support.repositories import Repo


def test_working_tree_has_all_that_differs_from_the_default_branch(repo):
    repo.commit({"kept.py": "a = 1\n", "edited.py": "a = 1\n", "gone.py": "b = 2\n", ".gitignore": "*.log\n"})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"committed.py": "c = 3\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"later_on_main.py": "d = 4\n"})
    repo.git("checkout", "-q", "topic")
    repo.write({"edited.py": "a = 1\nz = 9\n", "gone.py": None, "src/new.py": "e = 5\n", "debug.log": "x\n"})
    os.utime(repo.path / "kept.py", (1, 1))

    change = local_change(repo.path / "src")

    assert kinds(change) == {
        "committed.py": "added",
        "edited.py": "modified",
        "gone.py": "deleted",
        "src/new.py": "added",
    }
    assert hunks(change.files[1]) == [(2, 0, 2, 1)]
    assert set(change.paths) == {".gitignore", "committed.py", "edited.py", "kept.py", "src/new.py"}


def test_commits_that_are_not_pushed_count_against_the_remote_default(repo, tmp_path):
    repo.git("checkout", "-qb", "stable")
    repo.commit({"a.py": "a = 1\n"})
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.commit({"b.py": "b = 1\n"})
    assert kinds(local_change(clone.path)) == {"b.py": "added"}


def test_an_unclear_default_branch_is_not_guessed(repo):
    repo.git("checkout", "-qb", "one")
    repo.commit({"a.py": "a = 1\n"})
    repo.git("checkout", "-qb", "two")
    with pytest.raises(BadInput, match="--base"):
        local_change(repo.path)


def test_staged_reads_the_index_and_not_the_disk(repo):
    repo.commit({"a.py": "a = 1\n"})
    repo.write({"a.py": "a = 2\n"})
    repo.git("add", "a.py")
    repo.write({"a.py": "a = 3\n", "untracked.py": "b = 1\n"})
    assert [file.after for file in local_change(repo.path, staged=True).files] == ["a = 2\n"]


@pytest.mark.parametrize("target", [{}, {"staged": True}])
def test_a_repository_with_no_commit(repo, target):
    repo.write({"a.py": "a = 1\n"})
    repo.git("add", "a.py")
    assert kinds(local_change(repo.path, **target)) == {"a.py": "added"}


def test_one_commit_is_compared_with_its_first_parent(repo):
    root = repo.commit({"a.py": "a = 1\n"}, "Start\n\nWith a reason.")
    repo.git("checkout", "-qb", "topic")
    repo.commit({"b.py": "b = 1\n"})
    repo.git("checkout", "-q", "main")
    empty = repo.commit({})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    repo.git("tag", "-am", "Release", "v1")

    first = local_change(repo.path, commit=root)
    assert kinds(first) == {"a.py": "added"}
    assert (first.description.title, first.description.author, first.description.head) == ("Start", "Test", root)
    assert kinds(local_change(repo.path, commit="v1")) == {"b.py": "added"}
    assert not local_change(repo.path, commit=empty).files


@pytest.mark.parametrize("committed", [True, False])
def test_a_moved_file_keeps_its_history(repo, committed):
    base = repo.commit({"old.py": numbered(20)})
    (repo.commit if committed else repo.write)({"old.py": None, "new.py": numbered(21)})
    (file,) = local_change(repo.path, base=base, **({"head": "HEAD"} if committed else {})).files
    assert (file.old_path, file.path, hunks(file)) == ("old.py", "new.py", [(21, 0, 21, 1)])


def test_modes_submodules_and_unusual_paths(repo):
    base = repo.commit({"run.sh": "true\n"})
    (repo.path / "run.sh").chmod(0o755)
    names = ['naïve "x".py', "tab\tand\nline.py", "-rf.py", ":(top)x.py"]
    repo.write(dict.fromkeys(names, "a = 1\n"))
    if sys.platform == "linux":
        repo.write({os.fsdecode(b"caf\xe9.py"): "a = 1\n"})
        names.append("caf\\xe9.py")
    Repo(repo.path / "library").commit({"x.py": "x = 1\n"})
    uncommitted = local_change(repo.path)
    repo.commit({})

    for change in (uncommitted, local_change(repo.path, base=base, head="HEAD")):
        files = {file.path: file for file in change.files}
        assert [files[name].after for name in names] == ["a = 1\n"] * len(names)
        assert hunks(files["run.sh"]) == []
        assert left_out(change) == {"library": "skipped: a submodule"}


def test_a_shallow_clone_says_how_to_deepen_it(repo, tmp_path):
    repo.commit({"a.py": "a = 1\n"})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"a.py": "a = 2\n"})
    repo.commit({"a.py": "a = 3\n"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), str(tmp_path / "shallow"))
    for target in ({"commit": "HEAD"}, {"base": "origin/main", "head": "HEAD"}, {"base": "HEAD~1"}):
        with pytest.raises(BadInput, match="--unshallow"):
            local_change(tmp_path / "shallow", **target)
    with pytest.raises(BadInput, match="origin/main"):
        local_change(tmp_path / "shallow", base="main")


def test_a_partial_clone_says_how_to_get_its_files(repo, tmp_path):
    repo.commit({"a.py": "a = 1\n"})
    repo.commit({"a.py": "a = 2\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--bare", "--filter=blob:none", repo.path.as_uri(), str(tmp_path / "partial"))
    with pytest.raises(BadInput, match="partial clone"):
        local_change(tmp_path / "partial", commit="HEAD")


def test_a_sparse_checkout_deletes_nothing(repo):
    repo.commit({"app/a.py": "a = 1\n", "other/b.py": "b = 1\n"})
    repo.git("sparse-checkout", "set", "app")
    repo.write({"app/a.py": "a = 2\n"})
    assert kinds(local_change(repo.path)) == {"app/a.py": "modified"}


def test_bad_places_and_revisions_are_named(repo, tmp_path):
    repo.commit({"a.py": "a = 1\n"})
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    (tmp_path / "plain").mkdir()
    for path, target, cause in [
        (tmp_path / "absent", {}, "no directory"),
        (tmp_path / "plain", {}, "not in a git repository"),
        (tmp_path / "bare", {}, "--base and --head"),
        (repo.path, {"base": "nope"}, "unknown revision 'nope'"),
        (repo.path, {"head": "HEAD:a.py"}, "unknown revision"),
        (repo.path, {"head": "HEAD\nHEAD"}, "unknown revision"),
    ]:
        with pytest.raises(BadInput, match=cause):
            local_change(path, **target)
