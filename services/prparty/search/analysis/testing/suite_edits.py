"""What an edit took out of a test that is still there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.changes import Span
from prparty.domain.documents import is_document
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import replacements
from prparty.search.analysis.edits.safeguards import ends_with_fewer
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import is_test_path
from prparty.v1.change_pb2 import Hunk

_COMMENT_MARKS = ("//", "#", "*", "/*")
_COMMENT_STARTS = (*_COMMENT_MARKS, "import ", "from ")
_LARGEST_HUNK = 30  # lines; past that the test was rewritten, and nothing in it can be compared
_TEST_HEADING = regex(
    r"^\s*(?:(?:async )?def (?!_|set[uU_]|tear[dD_])|func |class "
    r"|(?:it|test|describe|context)\b[\w.]*[( ]['\"`]|@Test\b)"
)


class Loss(NamedTuple):
    what: str  # the text that matched
    span: Span  # on the new side
    old_line: str
    new_text: str


def losses(file: FileChange, safeguard: re.Pattern[str]) -> Iterator[Loss]:
    """The edits that drop a match, when the file ends with fewer. Deleting a whole test loses nothing."""
    found = []
    for hunk, old, new_text in () if file.is_deleted else file.shared(_comparable_hunks):
        matches, kept = list(safeguard.finditer("\n".join(old))), [each[0] for each in safeguard.finditer(new_text)]
        if len(matches) > len(kept):
            match = next((each for each in matches if each[0] not in kept), matches[0])
            old_line = old[match.string.count("\n", 0, match.start())]
            found.append(Loss(excerpt(match[0]).strip(".([ "), _place(hunk), old_line, new_text))
    if found and ends_with_fewer(file, safeguard):
        yield from found


def lost_remarks(file: FileChange, subject: re.Pattern[str]) -> Iterator[Loss]:
    """The comments on this subject that an edit takes out together with code."""
    if file.is_deleted or not subject.search(file.removed_text) or len(file.added) >= len(file.removed):
        return
    removed = dict(file.removed)
    for hunk, old, new_text in file.shared(_comparable_hunks):
        lines = (removed[number].strip() for number in range(hunk.old_start, hunk.old_start + hunk.old_count))
        remark = next((line for line in lines if is_comment(line) and subject.search(line)), None)
        if remark and "".join(old).split() != new_text.replace("\n", "").split():
            yield Loss(excerpt(remark.lstrip("/#* "), 90), _place(hunk), remark, new_text)


def _place(hunk: Hunk) -> Span:
    return hunk.new_start, hunk.new_start + min(max(hunk.new_count - 1, 0), 9)


def _comparable_hunks(file: FileChange) -> list[tuple[Hunk, list[str], str]]:
    found = []
    for hunk, old_text, new_text in file.digest(replacements):
        if max(hunk.old_count, hunk.new_count) <= _LARGEST_HUNK:
            old, new = _code(old_text.split("\n")), _code(new_text.split("\n"))
            if sum(map(_is_heading, old)) <= sum(map(_is_heading, new)):
                found.append((hunk, old, "\n".join(new)))
    return found


def edits_only_tests(change: WholeChange) -> bool:
    """Otherwise a test may have changed because the code did, as when results gain an order."""
    return all(is_test_path(path) or is_document(path) or path.endswith(".txt") for path in change.files)


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_MARKS)


def _code(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.lstrip().startswith(_COMMENT_STARTS)]


def _is_heading(line: str) -> bool:
    return _TEST_HEADING.match(line) is not None
