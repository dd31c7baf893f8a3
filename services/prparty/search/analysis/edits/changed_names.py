"""The names that a change gains and loses, which tell removed code from code that only moved."""

from collections import Counter

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE, is_test_path, language_of

# Judging a removal reads the whole file, so only this many in a file are judged. Three are shown.
MAX_REMOVALS = 100
NAME = regex(r"[A-Za-z_]\w*")


def is_newly_used(file: FileChange, *names: str) -> bool:
    """Whether another source file of the change uses all of these names more than it did."""
    gains = file.change.shared(_gained_names)
    return any(path != file.path and gained.issuperset(names) for path, gained in gains.get(names[0], ()))


def removed_names(file: FileChange) -> set[str]:
    return identifiers_in(file.removed_text)


def changed_names(file: FileChange) -> set[str]:
    return identifiers_in(file.added_text) | file.shared(removed_names)


def added_names(file: FileChange) -> Counter[str]:
    return Counter(NAME.findall(file.added_text))


def _gained_names(change: WholeChange) -> dict[str, list[tuple[str, set[str]]]]:
    found: dict[str, list[tuple[str, set[str]]]] = {}
    for path, file in change.files.items():
        if language_of(path) in (*CODE, "html", "component") and not is_test_path(path):
            lost = Counter(NAME.findall(file.removed_text))
            gained = set(file.shared(added_names) - lost)
            for name in gained:
                found.setdefault(name, []).append((path, gained))
    return found
