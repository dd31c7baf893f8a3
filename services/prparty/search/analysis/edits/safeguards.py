"""Words that protect code, such as a lock or a batch size, which a change takes away while the code stays."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.rule import Hit, SeverityWord
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import is_test_path, language_of
from prparty.v1.change_pb2 import Hunk

_COMMENT = regex(r"\s*(?:#|//|--|/?\*|import\b|from\s+\S+\s+import\b)")
_COMMENT_LINE = regex(r"(?m)^[ \t]*(?:#|//|/?\*).*")
_SYNTAX = frozenset({"with", "as", "defer", "do", "end", "async", "await", "return", "try", "finally", "func", "self"})
_DEFINITION = regex(r"\b(?:def(?: self\.)?|function|func(?: \([^)]*\))?) ?(\w+)")
_MOST_NEW_WORDS = 4
_LONGEST_LINE = 400
_SHARE_KEPT = 0.75  # of a statement's words, for it to count as the same statement
_MOST_REPORTED = 20
_SEARCHED_LINES = 200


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
    if file.is_deleted or language_of(file.path) not in safeguard.languages:
        return
    if not any(cue in file.shared(_removed_text) for cue in safeguard.cues):
        return
    removed = [(number, match) for number, line in _code(file.removed) for match in safeguard.pattern.finditer(line)]
    added = file.change.shared(_Additions).matches(safeguard.substitute or safeguard.pattern) if removed else Counter()
    if len(removed) <= added.total():
        return
    # What was added in other words may stand in for any of them, but what was added verbatim has only moved.
    if any(text not in {_plain(match[0]) for _, match in removed} for text in added):
        return
    for number, match in removed[:_MOST_REPORTED]:
        is_moved = _plain(match[0]) in added and _stands_near(match[0], counterpart(file, number), file)
        if not is_moved and _code_stays(file, number, match):
            yield Loss(match[0].strip(" .,:"), number, counterpart(file, number))


def counterpart(file: FileChange, old_line: int) -> int:
    """The new line that took an old one's place: the likest in its hunk, or the one after the gap."""
    start = file.before.line_map.follow(old_line)
    if not file.before.line_map.is_changed(old_line):
        return start
    hunk = _hunk_at(file, old_line)
    words = identifiers_in(file.before.document.lines[old_line - 1])
    lines = file.after.document.lines
    numbers = range(start, start + min(hunk.new_count, _SEARCHED_LINES))
    return max(
        numbers, key=lambda number: len(words.intersection(IDENTIFIER.findall(lines[number - 1]))), default=start
    )


def edited_scopes(file: FileChange) -> list[tuple[Function, Function]]:
    """For `file.shared`: the edited functions, and top-level callbacks, such as route handlers, whose heading stays."""
    if file.is_new or file.is_deleted:
        return []
    old, new = (
        {
            code.document.lines[function.span[0] - 1].strip(): function
            for function in code.functions
            if not function.name and not code.document.function_around(function.node)
        }
        for code in (file.before, file.after)
    )
    return [(old[heading], function) for heading, function in new.items() if heading in old] + file.edited_functions


def is_rewritten(old: Function, new: Function, file: FileChange) -> bool:
    """With several new names in it, or a new helper, a function may well protect itself in a new way."""
    was, now = (identifiers_in(_COMMENT_LINE.sub("", function.node.text())) for function in (old, new))
    return len(now - was) > _MOST_NEW_WORDS or not (now - was).isdisjoint(file.change.shared(_Additions).functions)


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


def _code(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    return [(number, line) for number, line in lines if len(line) <= _LONGEST_LINE and not _COMMENT.match(line)]


def _plain(text: str) -> str:
    return " ".join(IDENTIFIER.findall(text))


def _removed_text(file: FileChange) -> str:
    return file.removed_text.lower()


class _Additions:
    def __init__(self, change: WholeChange) -> None:
        files = [file for path, file in change.files.items() if not is_test_path(path)]
        self._lines = [line for file in files for _, line in _code(file.added)]
        self._found: dict[str, Counter[str]] = {}

    @cached_property
    def functions(self) -> set[str]:
        return {match[1] for line in self._lines if (match := _DEFINITION.search(line))}

    def matches(self, pattern: re.Pattern[str]) -> Counter[str]:
        if pattern.pattern not in self._found:
            found = Counter(_plain(match[0]) for line in self._lines for match in pattern.finditer(line))
            self._found[pattern.pattern] = found
        return self._found[pattern.pattern]


def _stands_near(text: str, line: int, file: FileChange) -> bool:
    return _plain(text) in _plain(" ".join(file.after.document.lines[max(line - 6, 0) : line + 5]))


def _code_stays(file: FileChange, number: int, match: re.Match[str]) -> bool:
    """Whether the statement that the safeguard was part of still stands, in the same function."""
    before, line = file.before.document, counterpart(file, number)
    old_text, new_text = match.string, " ".join(file.after.document.lines[max(line - 4, 0) : line + 8])
    if before.grammar.parser:
        node = _node_at(before, number, match.start())
        if node.kind() in before.grammar.comments:
            return False
        holders = [pair for pair in file.shared(edited_scopes) if pair[0].span[0] <= number <= pair[0].span[1]]
        if holders and is_rewritten(*holders[-1], file):
            return False
        if holders:
            old_text, new_text = statement_of(node).text(), holders[-1][1].declaration.text()
        elif before.function_around(node, named=True):
            return False
    if subject := match.groupdict().get("stays"):
        return any(word.endswith(subject) for word in IDENTIFIER.findall(new_text))
    rest, kept = old_text.replace(match[0], " "), identifiers_in(new_text)
    heading, whole = (identifiers_in(text) - _SYNTAX for text in (rest.partition("\n")[0], rest))
    stands = all(len(words & kept) >= _SHARE_KEPT * len(words) for words in (heading, whole))
    return stands and (bool(whole) or _hunk_is_small(file, number))


def _hunk_is_small(file: FileChange, number: int) -> bool:
    return _hunk_at(file, number).old_count <= 3


def _hunk_at(file: FileChange, old_line: int) -> Hunk:
    hunks = file.source.hunks
    return hunks[bisect_right(hunks, old_line, key=lambda hunk: hunk.old_start) - 1]
