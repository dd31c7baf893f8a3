"""Words that protect code, such as a lock or a batch size, which a change takes away while the code stays."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.changed_names import is_newly_used
from prparty.search.analysis.edits.counterparts import counterpart
from prparty.search.analysis.edits.losses import Loss, additions, dropped, ends_with_fewer, plain
from prparty.search.analysis.edits.removals import SYNTAX, edit_at, is_bare_removal
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.rule import Hit, SeverityWord
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.document import Document

_DECLARED = regex(r"^(?:(?:const|let|var) \w+ =|\w+, err :=)")  # a handle goes with the safeguard that gave it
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
    spare: int = 1  # how many new names the function may have


def lost_safeguards(file: FileChange, table: Iterable[Safeguard]) -> Iterator[Hit]:
    for safeguard in table:
        for loss in bare_losses(file, safeguard):
            yield hit_for(file, loss.number, loss.what, safeguard)


def hit_for(file: FileChange, old_line: int, code: str, safeguard: Safeguard) -> Hit:
    texts = (safeguard.title, safeguard.explanation, safeguard.fix)
    title, explanation, fix = (text.format(f"`{code}`") for text in texts)
    return Hit(counterpart(file, old_line), title, explanation, fix, severity=safeguard.severity, kind=safeguard.kind)


def bare_losses(file: FileChange, safeguard: Safeguard) -> Iterator[Loss]:
    """Those with nothing in their place, from code that stays."""
    if file.is_deleted or file.language not in safeguard.languages:
        return
    if not any(cue in file.shared(_removed_text) for cue in safeguard.cues):
        return
    lost = list(islice(dropped(file, safeguard.pattern), _MOST_REPORTED))
    added = additions(file, safeguard.substitute or safeguard.pattern) if lost else Counter()
    removed = Counter(plain(match[0]) for match in safeguard.pattern.finditer(file.removed_text)) if lost else Counter()
    # What was added in other words may stand in for any of them, but what was added verbatim has only moved.
    if removed.total() <= added.total() or not added.keys() <= removed.keys():
        return
    for loss in lost:
        is_moved = plain(loss.match[0]) in added and _stands_near(loss, file)
        if not is_moved and _code_stays(file, loss) and is_bare_removal(file, loss.number, spare=safeguard.spare):
            yield loss


def lost_options(code: Code, option: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """On the new side: the line and name (the pattern's group) of each option dropped by a small edit, for good."""
    file = code.file
    if code is not file.after or not option.search(file.removed_text) or not ends_with_fewer(file, option):
        return
    for match, _, (hunk, old, new) in islice(dropped(file, option), _MOST_REPORTED):
        # When the whole call went, so did the need for its option.
        is_small_edit = hunk.old_count <= hunk.new_count + 3 and (not new or old.count("(") <= new.count("(") + 2)
        is_small_edit = is_small_edit and old.count("<form") <= new.count("<form")
        name = match[match.lastindex or 0]
        if is_small_edit and name not in option.findall(new) and not is_newly_used(file, name):
            yield hunk.new_start, name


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


def _removed_text(file: FileChange) -> str:
    return file.removed_text.lower()


def _stands_near(loss: Loss, file: FileChange) -> bool:
    line = counterpart(file, loss.number)
    return plain(loss.match[0]) in plain(" ".join(file.after.document.lines[max(line - 6, 0) : line + 5]))


def _code_stays(file: FileChange, loss: Loss) -> bool:
    """Whether the statement that the safeguard was part of still stands, in the same function."""
    before, edit = file.before.document, edit_at(file, loss.number)
    node = _node_at(before, loss.number, loss.column)
    if edit is None or node.kind() in before.grammar.comments:
        return False
    old_text, line = loss.old_line, counterpart(file, loss.number)
    if not before.grammar.parser or "string" in node.kind() or "heredoc" in node.kind():
        return _clause_alone_goes(loss)
    if edit.functions:
        old_text, new_text = _DECLARED.sub("", statement_of(node).text()), edit.new
    else:
        new_text = " ".join(file.after.document.lines[max(line - 4, 0) : line + 8])
    if subject := loss.match.groupdict().get("stays"):
        words = IDENTIFIER.findall(new_text)
        return subject in words or (subject[0].isupper() and any(word.endswith(subject) for word in words))
    rest, kept = old_text.replace(loss.match[0], " "), identifiers_in(new_text)
    heading, whole = (identifiers_in(text) - SYNTAX for text in (rest.partition("\n")[0], rest))
    stands = all(len(words & kept) >= _SHARE_KEPT * len(words) for words in (heading, whole))
    return stands and (bool(whole) or loss.edit.hunk.old_count <= _SMALL_HUNK)


def _clause_alone_goes(loss: Loss) -> bool:
    """In SQL, one statement looks much like the next, so the edit itself must keep all else that the line said."""
    hunk, _, new = loss.edit
    rest = identifiers_in(loss.old_line.replace(loss.match[0], " ").lower())
    if not rest:
        return hunk.old_count <= hunk.new_count + _SMALL_HUNK
    return any(rest <= identifiers_in(each) for each in new.lower().split("\n"))
