import tempfile
from pathlib import Path
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from prparty.context.service import read_change
from prparty.forges.posting.anchors import anchor_of
from prparty.v1.finding_pb2 import Finding
from prparty.v1.source_pb2 import LocalRepository, Source
from tests.support.forges.fake import FakeForge
from tests.support.repositories import Repo


@settings(max_examples=12)
@given(st.dictionaries(st.integers(0, 29), st.sampled_from(["", "new {0}\n", "line {0}\nnew {0}\n"]), min_size=1))
def test_an_anchor_exists_exactly_where_git_shows_the_line(edits):
    after = "first\n" + "".join(edits.get(number, "line {0}\n").format(number) for number in range(30))
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        base = repo.commit({"a.txt": "first\n" + "".join(f"line {number}\n" for number in range(30))})
        head = repo.commit({"a.txt": after})
        forge = SimpleNamespace(repo=repo, base=base, old_path=lambda _, path: path)
        shown = FakeForge.diff_lines(forge, head, "a.txt")
        [file] = read_change(Source(local=LocalRepository(path=folder, base=base, head=head)), for_model=False).files
    count = after.count("\n")
    for first in range(1, count + 1):
        for last in {first, min(first + 9, count)}:
            anchor = anchor_of(Finding(line_start=first, line_end=last), file)
            assert bool(anchor) == any(line in shown for line in range(first, last + 1))
            if anchor:
                assert first <= anchor.first <= anchor.line <= anchor.last <= last
                assert shown[anchor.first][0] == shown[anchor.last][0]
                assert shown[anchor.line][1] == anchor.old_line
