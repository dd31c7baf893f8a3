"""What took the place of an old line or function."""

from bisect import bisect_right

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import code_lines
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.v1.change_pb2 import Hunk

_DEFINITION = regex(r"\b(?:def(?: self\.)?|function|func(?: \([^)]*\))?) ?(\w+)")
_SEARCHED_LINES = 200
_DECLARATION = regex(r"\s*(?:(?:var|let|const) ([^=;]{1,200})|([\w, =]{1,200}) = )")
_NEAR = 12  # lines that one finding may span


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


def from_removal(code: Code, name: str, line: int) -> Span | None:
    """On the new side: where the change took out the local's declaration, and on to its use if that is near."""
    file = code.file
    scopes = file.shared(edited_scopes) if code is file.after and name in file.removed_text else []
    for old, new in reversed(scopes):
        removed = _declaring(name, file.removed, old) if new.holds(line) else []
        if removed and not _declaring(name, file.added, new) and (gap := counterpart(file, removed[0])) <= line:
            return gap, line if line - gap <= _NEAR else gap
    return None


def _declaring(name: str, lines: list[tuple[int, str]], function: Function) -> list[int]:
    first, last = function.span
    matches = ((number, _DECLARATION.match(text)) for number, text in lines if first <= number <= last)
    return [number for number, match in matches if match and name in identifiers_in(match[1] or match[2])]


def replaced_text(code: Code, line: int) -> str:
    """On the new side: the old lines of the hunk that holds this one."""
    if code is not code.file.after or not code.line_map.is_changed(line):
        return ""
    hunks = code.file.source.hunks
    hunk = hunks[bisect_right(hunks, line, key=lambda hunk: hunk.new_start) - 1]
    start = hunk.old_start - 1
    return "\n".join(code.file.before.document.lines[start : start + min(hunk.old_count, _SEARCHED_LINES)])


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
    callbacks = [(old[heading], function) for heading, function in new.items() if heading in old]
    return callbacks + file.edited_functions + _cut_short(file)


def _cut_short(file: FileChange) -> list[tuple[Function, Function]]:
    """In Python, a function that loses its last paragraph ends above the gap, where the new side isn't in view."""
    if file.language != "python":
        return []
    paired = {old.span for old, _ in file.edited_functions}
    lines = file.before.line_map
    cut = [each for each in file.before.functions if each.name and each.span not in paired]
    cut = [each for each in cut if lines.is_changed(each.span[1]) and not lines.is_changed(each.span[0])]
    by_start = {function.span[0]: function for function in file.after.document.functions} if cut else {}
    pairs = ((old, by_start.get(lines.follow(old.span[0]))) for old in cut)
    return [(old, new) for old, new in pairs if new and new.name == old.name]


def hunk_at(file: FileChange, old_line: int) -> Hunk:
    hunks = file.source.hunks
    return hunks[bisect_right(hunks, old_line, key=lambda hunk: hunk.old_start) - 1]


def added_functions(change: WholeChange) -> set[str]:
    """For `change.shared`: the names in the headings that the change writes."""
    lines = (line for file in change.files.values() for _, line in code_lines(file.added))
    return {match[1] for line in lines if (match := _DEFINITION.search(line))}
