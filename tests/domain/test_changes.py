from difflib import SequenceMatcher

from hypothesis import given
from hypothesis import strategies as st

from prparty.domain.changes import LineMap, diff_excerpt
from prparty.v1.change_pb2 import ChangedFile, Hunk
from prparty.v1.pack_pb2 import PassageKind

LINES = st.lists(st.sampled_from(["a", "b", "c", "d", ""]), max_size=12)


def changed(old, new):
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    hunks = [Hunk(old_start=a + 1, old_count=b - a, new_start=c + 1, new_count=d - c) for _, a, b, c, d in edits]
    before, after = ("".join(f"{line}\n" for line in side) for side in (old, new))
    return ChangedFile(before=before, after=after, hunks=hunks)


@given(LINES, LINES)
def test_a_kept_line_leads_to_itself_and_back(old, new):
    file = changed(old, new)
    back, forth = LineMap(file, from_new=True), LineMap(file, from_new=False)
    for number, line in enumerate(new, 1):
        if not back.is_changed(number):
            assert old[back.follow(number) - 1] == line
            assert forth.follow(back.follow(number)) == number


@given(LINES, LINES)
def test_an_excerpt_holds_both_sides(old, new):
    passages = diff_excerpt(changed(old, new)).passages
    for side, absent in ((old, PassageKind.PASSAGE_KIND_ADDED), (new, PassageKind.PASSAGE_KIND_REMOVED)):
        assert [line for part in passages if part.kind != absent for line in part.text.split("\n")] == side
