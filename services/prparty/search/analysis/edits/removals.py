"""Tells protective code that a change removed from code that it only moved."""

import re
from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.languages import CODE, is_test_path, language_of

# Judging a removal reads the whole file, so only this many in a file are judged. Three are shown.
MAX_REMOVALS = 100
NAME = regex(r"[A-Za-z_]\w*")


def is_newly_used(file: FileChange, *names: str) -> bool:
    """Whether another source file of the change uses all of these names more than it did."""
    gains = file.change.shared(_gained_names)
    return any(path != file.path and gained.issuperset(names) for path, gained in gains.get(names[0], ()))


def called_names(code: Code) -> set[str]:
    return {call.name for call in code.calls}


def removed_names(file: FileChange) -> set[str]:
    return identifiers_in(file.removed_text)


def changed_names(file: FileChange) -> set[str]:
    return identifiers_in(file.added_text) | file.shared(removed_names)


def added_names(file: FileChange) -> Counter[str]:
    return Counter(NAME.findall(file.added_text))


def lost_options(code: Code, option: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """On the new side: the line and name (the pattern's group) of each option dropped by a small edit, for good."""
    file = code.file
    if code is not file.after or not option.search(file.removed_text):
        return
    if len(option.findall(file.source.before)) <= len(option.findall(file.source.after)):
        return
    for hunk in file.source.hunks:
        old = "\n".join(file.before.document.lines[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count])
        new = "\n".join(code.document.lines[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count])
        # When the whole call went, so did the need for its option.
        is_small_edit = hunk.old_count <= hunk.new_count + 3 and (not new or old.count("(") <= new.count("(") + 1)
        is_small_edit = is_small_edit and old.count("<form") <= new.count("<form")
        for name in sorted(set(option.findall(old)) - set(option.findall(new))) if is_small_edit else ():
            if not is_newly_used(file, name):
                yield hunk.new_start, name


def _gained_names(change: WholeChange) -> dict[str, list[tuple[str, set[str]]]]:
    found: dict[str, list[tuple[str, set[str]]]] = {}
    for path, file in change.files.items():
        if language_of(path) in (*CODE, "html") and not is_test_path(path):
            lost = Counter(NAME.findall(file.removed_text))
            gained = set(file.shared(added_names) - lost)
            for name in gained:
                found.setdefault(name, []).append((path, gained))
    return found
