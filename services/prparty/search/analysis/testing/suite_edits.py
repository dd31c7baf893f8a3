"""What an edit took out of a test that is still there."""

import re
from collections.abc import Iterator

from prparty.domain.documents import is_document
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import Replacement, replacements
from prparty.search.analysis.edits.losses import Loss, code_edits, dropped, ends_with_fewer
from prparty.search.analysis.edits.removals import squeezed
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import is_test_path

_COMMENT_MARKS = ("//", "#", "*", "/*")
_REMARK = regex(r"(?m)(?:^[ \t]*(?:#|//|/?\*)| (?:#|//) ).*")
_LARGEST_HUNK = 30  # lines; past that the test was rewritten, and nothing in it can be compared
_TEST_HEADING = regex(
    r"(?m)^[ \t]*(?:(?:async )?def (?!_|set[uU_]|tear[dD_])|func |class "
    r"|(?:it|test|describe|context)\b[\w.]*[( ]['\"`]|@Test\b|\w+\.Run\()"
)


def losses(file: FileChange, safeguard: re.Pattern[str]) -> list[Loss]:
    """The first loss of each edit, when the file ends with fewer. Deleting a whole test loses nothing."""
    firsts = {loss.edit.hunk.old_start: loss for loss in reversed(list(dropped(file, safeguard)))}
    found = [loss for loss in reversed(firsts.values()) if _is_comparable(loss.edit)]
    return found if found and ends_with_fewer(file, safeguard) else []


def lost_remarks(file: FileChange, subject: re.Pattern[str]) -> Iterator[tuple[Replacement, str]]:
    """The comments on this subject that an edit takes out together with code."""
    if file.is_deleted or not subject.search(file.removed_text) or len(file.added) > len(file.removed):
        return
    for whole, edit in zip(file.digest(replacements), file.digest(code_edits), strict=True):
        remark = next((each for each in _REMARK.findall(whole.old) if subject.search(each)), None)
        was, now = (squeezed(_REMARK.sub("", side)) for side in edit[1:])
        if remark and was != now and not subject.search(whole.new) and _is_comparable(edit):
            yield edit, excerpt(remark.strip().lstrip("/#* "), 90)


def _is_comparable(edit: Replacement) -> bool:
    if max(edit.hunk.old_count, edit.hunk.new_count) > _LARGEST_HUNK:
        return False
    return len(_TEST_HEADING.findall(edit.old)) <= len(_TEST_HEADING.findall(edit.new))


def edits_only_tests(change: WholeChange) -> bool:
    """Otherwise a test may have changed because the code did, as when results gain an order."""
    return all(is_test_path(path) or is_document(path) or path.endswith(".txt") for path in change.files)


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_MARKS)
