"""What took the place of an old line or function."""

from bisect import bisect_right

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import added_code
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.v1.change_pb2 import Hunk

_COMMENT_LINE = regex(r"(?m)^[ \t]*(?:#|//|/?\*).*")
_DEFINITION = regex(r"\b(?:def(?: self\.)?|function|func(?: \([^)]*\))?) ?(\w+)")
_MOST_NEW_WORDS = 4
_SEARCHED_LINES = 200


def counterpart(file: FileChange, old_line: int) -> int:
    """The new line that took an old one's place: the likest in its hunk, or the one after the gap."""
    start = file.before.line_map.follow(old_line)
    if not file.before.line_map.is_changed(old_line):
        return start
    hunk = hunk_at(file, old_line)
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
    return len(now - was) > _MOST_NEW_WORDS or not (now - was).isdisjoint(file.change.shared(_added_functions))


def hunk_at(file: FileChange, old_line: int) -> Hunk:
    hunks = file.source.hunks
    return hunks[bisect_right(hunks, old_line, key=lambda hunk: hunk.old_start) - 1]


def _added_functions(change: WholeChange) -> set[str]:
    return {match[1] for line in change.shared(added_code) if (match := _DEFINITION.search(line))}
