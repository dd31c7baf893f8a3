"""Finds the changed lines, and the files that moved, in texts that are already decoded.

Git compares plain copies outside the repository. So the repository's attributes have no say, and a file whose
encoding or line ends changed shows only the lines that really differ.
"""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from prparty.context.git import WITHOUT_USER_SETTINGS, Git
from prparty.context.text import line_count
from prparty.runtime.errors import Unavailable
from prparty.v1.change_pb2 import Hunk

HUNK_HEADER = r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@"


def hunk_from_header(numbers: Sequence[str | None]) -> Hunk:
    """A diff names the line before a gap, where a Hunk names the line after it."""
    old_start, old_count, new_start, new_count = (int(number or 1) for number in numbers)
    return Hunk(
        old_start=old_start + (old_count == 0),
        old_count=old_count,
        new_start=new_start + (new_count == 0),
        new_count=new_count,
    )


def hunks_between(pairs: Sequence[tuple[str, str]]) -> list[list[Hunk]]:
    """The hunks of each pair of texts, from one git process."""
    hunks: list[list[Hunk]] = [[] for _ in pairs]
    befores, afters = {}, {}
    for index, (before, after) in enumerate(pairs):
        if before and after and before != after:
            befores[index], afters[index] = before, after
        elif before != after:
            hunks[index] = [Hunk(old_start=1, old_count=line_count(before), new_start=1, new_count=line_count(after))]
    if befores:
        patch = _compare(befores, afters, "--no-renames", "-U0", "--text")
        for match in re.finditer(rf"\n(?:diff --git a/old/(\d+) |{HUNK_HEADER})", patch):
            if match[1]:
                current = hunks[int(match[1])]
            else:
                current.append(hunk_from_header(match.groups()[1:]))
    return hunks


def moves_between(deleted: Sequence[str], added: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs of indexes: a deleted text, and the added text that is mostly the same."""
    if not deleted or not added:
        return []
    listing = _compare(dict(enumerate(deleted)), dict(enumerate(added, len(deleted))), "-M", "--name-status")
    moves = re.findall(r"\nR\d+\told/(\d+)\tnew/(\d+)", listing)
    return [(int(old), int(new) - len(deleted)) for old, new in moves]


def _compare(old: Mapping[int, str], new: Mapping[int, str], *options: str) -> str:
    try:
        return _compare_copies(old, new, *options)
    except OSError as error:
        raise Unavailable(f"can't write to a temporary folder ({error.strerror}); TMPDIR names another") from None


def _compare_copies(old: Mapping[int, str], new: Mapping[int, str], *options: str) -> str:
    with tempfile.TemporaryDirectory(prefix="prparty-") as name:
        for side, texts in (("old", old), ("new", new)):
            Path(name, side).mkdir()
            for index, text in texts.items():
                # A last line that only gains its line feed has not changed.
                Path(name, side, str(index)).write_bytes(text.removesuffix("\n").encode() + b"\n")
        with Git(Path(name), WITHOUT_USER_SETTINGS | {"GIT_DIR": name, "GIT_CONFIG_COUNT": "0"}) as git:
            return "\n" + git.run("diff", "--no-index", *options, "old", "new", allow=(0, 1)).decode(errors="replace")
