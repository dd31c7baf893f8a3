"""The matches of a pattern that an edit takes out and doesn't put back."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.changes import Span
from prparty.search.analysis.edits.hunks import Replacement, added_code, code_lines, code_only, replacements
from prparty.search.analysis.text.wording import IDENTIFIER, excerpt
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import is_test_path


class Loss(NamedTuple):
    match: re.Match[str]
    number: int  # of its line, on the old side
    edit: Replacement  # without its comments and imports

    @property
    def what(self) -> str:
        return excerpt(self.match[0], 80).strip(" .,:([")

    @property
    def span(self) -> Span:
        return place_of(self.edit)

    @property
    def old_line(self) -> str:
        return self.edit.old[self.match.start() - self.column :].partition("\n")[0]

    @property
    def new_text(self) -> str:
        return self.edit.new

    @property
    def column(self) -> int:
        return self.match.start() - self.match.string.rfind("\n", 0, self.match.start()) - 1


def dropped(file: FileChange, pattern: re.Pattern[str]) -> Iterator[Loss]:
    """One that its own hunk still has is no loss. Whether it went further afield is for `additions` to say."""
    for edit in () if file.is_deleted else file.digest(code_edits):
        matches = list(pattern.finditer(edit.old))
        kept = Counter(plain(match[0]) for match in pattern.finditer(edit.new)) if matches else Counter()
        line, position = edit.hunk.old_start, 0
        for match in matches if len(matches) > kept.total() else ():
            line, position = line + edit.old.count("\n", position, match.start()), match.start()
            kept[plain(match[0])] -= 1
            if kept[plain(match[0])] < 0:
                yield Loss(match, line, edit)


def additions(file: FileChange, pattern: re.Pattern[str]) -> Counter[str]:
    """The matches that the whole change writes, as `plain` text: among its tests for a test, and else outside them."""
    known, is_test = file.change.shared(_additions), is_test_path(file.path)
    if (pattern.pattern, is_test) not in known:
        text = file.change.shared(_added_to_tests if is_test else _added_to_source)
        known[pattern.pattern, is_test] = Counter(plain(match[0]) for match in pattern.finditer(text))
    return known[pattern.pattern, is_test]


def ends_with_fewer(file: FileChange, pattern: re.Pattern[str]) -> bool:
    return len(pattern.findall(file.source.after)) < len(pattern.findall(file.source.before))


def code_edits(file: FileChange) -> list[Replacement]:
    """A digest."""
    return [Replacement(hunk, code_only(old), code_only(new)) for hunk, old, new in file.digest(replacements)]


def place_of(edit: Replacement) -> Span:
    """The first few lines of its new side."""
    return edit.hunk.new_start, edit.hunk.new_start + min(max(edit.hunk.new_count - 1, 0), 9)


def plain(text: str) -> str:
    return " ".join(IDENTIFIER.findall(text))


def _additions(_: WholeChange) -> dict[tuple[str, bool], Counter[str]]:
    return {}


def _added_to_source(change: WholeChange) -> str:
    return "\n".join(change.shared(added_code))


def _added_to_tests(change: WholeChange) -> str:
    files = (file for path, file in change.files.items() if is_test_path(path))
    return "\n".join(line for file in files for _, line in code_lines(file.added))
