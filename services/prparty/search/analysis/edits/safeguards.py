"""Words that protect code, such as a lock or a batch size, which a change takes away while the code stays."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.changed_names import is_newly_used
from prparty.search.analysis.edits.counterparts import counterpart, hunk_at
from prparty.search.analysis.edits.hunks import added_code, code_lines, replacements, sides_of
from prparty.search.analysis.edits.removals import SYNTAX, edit_at, is_bare_removal
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.rule import Hit, SeverityWord
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.document import Document

_SHARE_KEPT = 0.75  # of a statement's words, for it to count as the same statement
_MOST_REPORTED = 20
_SMALL_HUNK = 3  # lines


class Safeguard(NamedTuple):
    """A row of a rule's table. In its texts, `{0}` is the code that was removed."""

    languages: Collection[str]
    cues: tuple[str, ...]  # the pattern is tried only on text that holds one of these, in lower case
    pattern: re.Pattern[str]  # its group `stays`, if any, is the thing protected, which must still be there
    title: str
    explanation: str
    fix: str
    severity: SeverityWord | None = None
    kind: str | None = None
    # Added anywhere in the change, this does the same job. By default it is the pattern itself.
    substitute: re.Pattern[str] | None = None
    spare: int = 2  # how many new names the function may have


class Loss(NamedTuple):
    text: str
    old_line: int
    line: int


def lost_safeguards(file: FileChange, table: Iterable[Safeguard]) -> Iterator[Hit]:
    for safeguard in table:
        for loss in losses(file, safeguard):
            yield hit_for(loss, safeguard)


def hit_for(loss: Loss, safeguard: Safeguard) -> Hit:
    texts = (text.format(f"`{loss.text}`") for text in (safeguard.title, safeguard.explanation, safeguard.fix))
    return Hit(loss.line, next(texts), next(texts), next(texts), severity=safeguard.severity, kind=safeguard.kind)


def losses(file: FileChange, safeguard: Safeguard) -> Iterator[Loss]:
    if file.is_deleted or file.language not in safeguard.languages:
        return
    if not any(cue in file.shared(_removed_text) for cue in safeguard.cues):
        return
    lines = code_lines(file.removed)
    removed = [(number, match) for number, line in lines for match in safeguard.pattern.finditer(line)]
    added = file.change.shared(_Additions).matches(safeguard.substitute or safeguard.pattern) if removed else Counter()
    if len(removed) <= added.total():
        return
    # What was added in other words may stand in for any of them, but what was added verbatim has only moved.
    if any(text not in {_plain(match[0]) for _, match in removed} for text in added):
        return
    for number, match in removed[:_MOST_REPORTED]:
        is_moved = _plain(match[0]) in added and _stands_near(match[0], counterpart(file, number), file)
        if not is_moved and _code_stays(file, number, match) and is_bare_removal(file, number, spare=safeguard.spare):
            yield Loss(match[0].strip(" .,:"), number, counterpart(file, number))


def lost_options(code: Code, option: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """On the new side: the line and name (the pattern's group) of each option dropped by a small edit, for good."""
    file = code.file
    if code is not file.after or not option.search(file.removed_text) or not ends_with_fewer(file, option):
        return
    for hunk, old, new in file.digest(replacements):
        # When the whole call went, so did the need for its option.
        is_small_edit = hunk.old_count <= hunk.new_count + 3 and (not new or old.count("(") <= new.count("(") + 2)
        is_small_edit = is_small_edit and old.count("<form") <= new.count("<form")
        for name in sorted(set(option.findall(old)) - set(option.findall(new))) if is_small_edit else ():
            if not is_newly_used(file, name):
                yield hunk.new_start, name


def ends_with_fewer(file: FileChange, pattern: re.Pattern[str]) -> bool:
    return len(pattern.findall(file.source.after)) < len(pattern.findall(file.source.before))


def _node_at(document: Document, line: int, column: int) -> SgNode:
    """The smallest node at a one-based line and zero-based column."""
    node = document.root
    while children := node.children():
        index = bisect_right(children, (line - 1, column), key=_start) - 1
        if index < 0:
            break
        node = children[index]
    return node


def _start(node: SgNode) -> tuple[int, int]:
    start = node.range().start
    return start.line, start.column


def _plain(text: str) -> str:
    return " ".join(IDENTIFIER.findall(text))


def _removed_text(file: FileChange) -> str:
    return file.removed_text.lower()


class _Additions:
    def __init__(self, change: WholeChange) -> None:
        self._lines = change.shared(added_code)
        self._found: dict[str, Counter[str]] = {}

    def matches(self, pattern: re.Pattern[str]) -> Counter[str]:
        if pattern.pattern not in self._found:
            matches = chain.from_iterable(map(pattern.finditer, filter(pattern.search, self._lines)))
            self._found[pattern.pattern] = Counter(_plain(match[0]) for match in matches)
        return self._found[pattern.pattern]


def _stands_near(text: str, line: int, file: FileChange) -> bool:
    return _plain(text) in _plain(" ".join(file.after.document.lines[max(line - 6, 0) : line + 5]))


def _code_stays(file: FileChange, number: int, match: re.Match[str]) -> bool:
    """Whether the statement that the safeguard was part of still stands, in the same function."""
    before, edit = file.before.document, edit_at(file, number)
    node = _node_at(before, number, match.start())
    if edit is None or node.kind() in before.grammar.comments:
        return False
    old_text, line = match.string, counterpart(file, number)
    if not before.grammar.parser or "string" in node.kind() or "heredoc" in node.kind():
        return _clause_alone_goes(file, number, match)
    if edit.functions:
        old_text, new_text = statement_of(node).text(), edit.new
    else:
        new_text = " ".join(file.after.document.lines[max(line - 4, 0) : line + 8])
    if subject := match.groupdict().get("stays"):
        words = IDENTIFIER.findall(new_text)
        return subject in words or (subject[0].isupper() and any(word.endswith(subject) for word in words))
    rest, kept = old_text.replace(match[0], " "), identifiers_in(new_text)
    heading, whole = (identifiers_in(text) - SYNTAX for text in (rest.partition("\n")[0], rest))
    stands = all(len(words & kept) >= _SHARE_KEPT * len(words) for words in (heading, whole))
    return stands and (bool(whole) or hunk_at(file, number).old_count <= _SMALL_HUNK)


def _clause_alone_goes(file: FileChange, number: int, match: re.Match[str]) -> bool:
    """In SQL, one statement looks much like the next, so the edit itself must keep all else that the line said."""
    hunk = hunk_at(file, number)
    rest = identifiers_in(match.string.replace(match[0], " ").lower())
    if not rest:
        return hunk.old_count <= hunk.new_count + _SMALL_HUNK
    return any(rest <= identifiers_in(line) for line in sides_of(file, hunk)[1].lower().split("\n"))
