"""Signs that an author weighed a safeguard before loosening it. They never excuse a fault that stops a merge."""

from pathlib import PurePosixPath

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import is_test_path

_COMMENT = regex(r"\s*(?:#|//|/?\*|\{[/#]|<!--)")
_REASON = regex(
    r"(?i)\b(?:already|intentional\w*|deliberate\w*|on purpose|by design|no need|not need\w*|no longer|trusted|anyone"
    r"|do not|don't|must not"
    r"|(?:handled|checked|enforced|escaped|saniti[sz]ed|validated|verified) (?:by|in|at|on|upstream)"
    r"|double.(?:enc|esc))"
)
FOR_NOW = regex(r"(?i)todo|fixme|hack|tempor|for now")
_TEST_TITLE = regex(r"""\s*(?:(?:async )?def test|func Test|(?:public )?void |(?:it|test|t\.Run)[( ]['"`])(.*)""")
_PERMITS = regex(
    r"\b(?:allow\w*|can|may|without|anonymous\w*|public\w*|accepts?|preserves?|keeps?|not (?:req|esc|enc)\w*)\b"
)
_LINES_AROUND = 4


def is_intended(file: FileChange, line: int) -> bool:
    """A new comment beside this new line gives a reason, or a new test of the file expects what is now let through."""
    numbers = range(max(line - _LINES_AROUND, 1), min(line + _LINES_AROUND, len(file.after.document.lines)) + 1)
    added = (file.after.document.lines[number - 1] for number in numbers if file.after.line_map.is_changed(number))
    remark = " ".join(text for text in added if _COMMENT.match(text) and text.strip() not in file.removed_text)
    if _REASON.search(remark) and not FOR_NOW.search(remark):
        return True
    subject = set(name_words(PurePosixPath(file.path).stem)) - {"controller", "service"}
    return bool(subject) and any(subject <= words for words in file.change.shared(_permissive_tests))


def _permissive_tests(change: WholeChange) -> list[set[str]]:
    """The words in the path of each test file that gains a test of something being allowed."""
    found = []
    for path, file in change.files.items():
        if is_test_path(path):
            had, has = _titles(file.removed), _titles(file.added)
            if len(has) > len(had) and any(map(_PERMITS.search, has - had)):
                found.append(set(name_words(path)))
    return found


def _titles(lines: list[tuple[int, str]]) -> set[str]:
    return {" ".join(name_words(match[1])) for _, line in lines if (match := _TEST_TITLE.match(line[:300]))}
