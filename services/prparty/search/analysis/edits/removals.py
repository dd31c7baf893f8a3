"""Tells a safeguard that was simply dropped from one that its author replaced, or no longer needs.

A deliberate removal nearly always leaves a trace: new names in the function, another signature, a comment that gives
the reason, an edit to what the function calls or to its tests, or the same line somewhere else. `is_bare_removal`
demands that there is none.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import added_functions, edited_scopes, hunk_at
from prparty.search.analysis.edits.hunks import added_code, sides_of
from prparty.search.analysis.testing.reach import module_name
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_case, is_test_path
from prparty.syntax.nodes import span
from prparty.v1.change_pb2 import Hunk

_COMMENT = regex(r"(?m)(?:^[ \t]*(?:#|//|--|/?\*|\{/\*)| (?:# |// )).*")
_STRING = regex(r'''"""[^"]{0,2000}"""|"[^"\n]{0,400}"|'[^'\n]{0,400}\'''')
# Words that come and go with the shape of the code.
SYNTAX = frozenset(
    {"if", "else", "elif", "unless", "for", "in", "of", "do", "end", "and", "or", "not", "is", "return", "continue"}
    | {"const", "let", "var", "final", "new", "func", "function", "async", "await", "with", "as", "defer", "try"}
    | {"finally", "self", "this", "_", "err", "nil", "null", "None", "undefined", "true", "false", "True", "False"}
)
_MOST_DROPPED = 8  # names besides the safeguard's own; past that a feature is going, and its safeguard with it
_MOST_FILES_READ = 20


class Edit:
    """Both forms of a function or, outside any, of a hunk."""

    def __init__(self, old: str, new: str, functions: tuple[Function, Function] | None = None) -> None:
        self.old, self.new, self.functions = _COMMENT.sub("", old), _COMMENT.sub("", new), functions

    @cached_property
    def gained(self) -> set[str]:
        return _names(self.new) - identifiers_in(self.old)

    @cached_property
    def dropped(self) -> set[str]:
        return _names(self.old) - identifiers_in(self.new)

    @cached_property
    def growth(self) -> int:
        """How many more mentions of names it has, of old names too."""
        was, now = (Counter(IDENTIFIER.findall(_without_prose(side))) for side in (self.old, self.new))
        return sum(count for name, count in (now - was).items() if name not in SYNTAX)

    @property
    def takes_other_input(self) -> bool:
        """Whether a parameter is new or has another type."""
        if not self.functions:
            return False
        was, now = ({(each.name, each.type) for each in function.parameters} for function in self.functions)
        return not now <= was


def is_bare_removal(
    file: FileChange, old_line: int, safeguard: str = "", *, spare: int = 1, relies_on: Iterable[str] = ()
) -> bool:
    """Whether the code around a removed line stays as it was, still needs it, and has nothing in its place.

    `safeguard` is the code that may go with the line, such as the body of a handler. `spare` is how many new names
    the function may have. `relies_on` names the functions and fields whose behaviour made the safeguard necessary.
    """
    edit = edit_at(file, old_line)
    if edit is None or len(edit.gained) > spare or edit.takes_other_input or is_explained(file, old_line):
        return False
    own = identifiers_in(f"{safeguard} {file.before.document.lines[old_line - 1]}")
    if len(edit.dropped - own) > _MOST_DROPPED or not edit.gained.isdisjoint(file.change.shared(added_functions)):
        return False
    if not is_test_path(file.path) and module_name(file.path) in file.change.shared(_retested_modules):
        return False
    itself = edit.functions[0].name if edit.functions else ""
    return not any(is_redefined(file.change, name) for name in relies_on if name != itself)


def edit_at(file: FileChange, old_line: int) -> Edit | None:
    """None when the function that held the line is gone."""
    if file.is_deleted or not file.source.hunks:
        return None
    edits = file.shared(_edits)
    if holders := [pair for pair in file.shared(edited_scopes) if pair[0].holds(old_line)]:
        old, new = holders[-1]
        if old.span not in edits:
            edits[old.span] = Edit(_text(old, file.before), _text(new, file.after), (old, new))
        return edits[old.span]
    if any(function.name and function.holds(old_line) for function in file.before.functions):
        return None
    return Edit(*sides_of(file, hunk_at(file, old_line)))


def is_explained(file: FileChange, old_line: int) -> bool:
    """Whether the edit brings a comment with it. Its author has then thought about this very place."""
    return file.before.line_map.is_changed(old_line) and gains_comment(file, hunk_at(file, old_line))


def gains_comment(file: FileChange, hunk: Hunk) -> bool:
    old, new = sides_of(file, hunk)
    was_code = squeezed(old)  # a safeguard that is commented out explains nothing
    remarks = [remark for remark in _COMMENT.findall(new) if squeezed(remark.lstrip(" \t#/-*")) not in was_code]
    return bool(remarks) and not _COMMENT.search(old)


def has_moved(file: FileChange, old_line: int) -> bool:
    """Whether the change adds the same line somewhere, outside tests."""
    return squeezed(file.before.document.lines[old_line - 1]) in file.change.shared(_added_lines)


def is_redefined(change: WholeChange, name: str) -> bool:
    """Whether the change edits, adds or deletes a function, a class or a top-level value of this name."""
    known = change.shared(_redefinitions)
    if name not in known:
        sources = (file for path, file in change.files.items() if file.language in CODE and not is_test_path(path))
        files = [file for file in sources if name in file.source.before or name in file.source.after]
        sides = (side for file in files[:_MOST_FILES_READ] for side in (file.before, file.after))
        known[name] = any(
            side.line_map.is_changed(*span(node)) for side in sides for node in side.document.definitions.get(name, ())
        )
    return known[name]


def squeezed(text: str) -> str:
    """Without what a formatter changes."""
    return "".join(text.split()).replace("'", '"').replace(",)", ")").replace(",}", "}").replace(";", "")


def _names(code: str) -> set[str]:
    return identifiers_in(_without_prose(code)) - SYNTAX


def _without_prose(code: str) -> str:
    """The words of a message are no names."""
    return _STRING.sub(lambda string: " " if " " in string[0] else string[0], code)


def _text(function: Function, code: Code) -> str:
    return "\n".join(code.document.lines[function.span[0] - 1 : function.span[1]])


def _retested_modules(change: WholeChange) -> set[str]:
    """Whoever writes a test for a file means it to behave as it now does."""
    tests = (file for path, file in change.files.items() if is_test_case(path))
    return {module_name(file.path) for file in tests if len(file.added) > len(file.removed)}


def _added_lines(change: WholeChange) -> set[str]:
    return set(map(squeezed, change.shared(added_code)))


def _edits(_: FileChange) -> dict[tuple[int, int], Edit]:
    return {}


def _redefinitions(_: WholeChange) -> dict[str, bool]:
    return {}
