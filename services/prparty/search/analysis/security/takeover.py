"""Whether a check that left one place now stands on the way to it, or in something that it calls."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words
from prparty.search.analysis.edits.hunks import code_lines
from prparty.search.analysis.security.guards import answers_forbidden
from prparty.search.analysis.security.places import Place
from prparty.search.analysis.security.protections import may_admit, sounds_protective
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.languages import CODE, is_test_path

_COMMENT = regex(r"(?m)(?:^|\s)(?:#(?!\{)|//|/\*|\*(?=\s|/)).*")
_MOUNT = regex(
    r"\.(?:[uU]se|Group|addHook|register|include_router)\(|before_(?:action|request|filter)|\bdependencies ?="
)
_APPLICATION_WIDE = regex(
    r"APP_GUARD|useGlobalGuards|add_middleware|DEFAULT_PERMISSION|(?:request|ant)Matchers|anyRequest|addInterceptor"
    r"""|["'][\w.]+\.\w+Middleware["']|\b(?:app|server|e|engine)\.(?:[uU]se|addHook|before_request)\b(?!\(["'])"""
)
_HOOK = regex(r"^(?:dispatch|test_func|get_queryset|get_object|initial|setup|canActivate|preHandle|middleware)$")
_HEADING_LINES = 8


class _Gain(NamedTuple):
    """An added line that protects something."""

    path: str
    line: int
    text: str
    function: str  # the name of the one that holds it, if any
    names: set[str]  # those of that function, or else of the statement

    @property
    def is_gate(self) -> bool:
        return answers_forbidden(self.text) or any(map(may_admit, IDENTIFIER.findall(self.text)))


def text_at(code: Code, place: Place) -> str:
    """Its code with its decorators, and without comments."""
    first, last = place.span
    return _COMMENT.sub("", "\n".join(code.document.lines[first - 1 : last]))


def gained_names(file: FileChange, old: Place, new: Place) -> set[str]:
    return identifiers_in(text_at(file.after, new)) - identifiers_in(text_at(file.before, old))


def is_taken_over(file: FileChange, place: Place, *, by_gate: bool = False) -> bool:
    """The place is on the new side. A check that some unrelated handler gains takes over nothing."""
    first, last = place.span
    used = identifiers_in(text_at(file.after, place))
    for gain in file.change.shared(_gains):
        is_here = gain.path == file.path
        if (is_here and place.name and first <= gain.line <= last) or (by_gate and not gain.is_gate):
            continue
        is_called = gain.function in used and gain.function != place.short_name
        calls_it = place.short_name in gain.names and place.short_name != gain.function
        is_plain_word = len(name_words(gain.function if is_called else place.short_name)) < 2
        if _APPLICATION_WIDE.search(gain.text) or ((is_called or calls_it) and not is_plain_word):
            return True
        is_for_many = _MOUNT.search(gain.text) or _HOOK.match(gain.function) or _heads_a_class(file.change, gain)
        is_mounted = not is_here and not gain.function and not place.short_name
        if (is_called or calls_it or is_for_many or is_mounted) and _are_related(file, gain, place):
            return True
    return False


def _are_related(file: FileChange, gain: _Gain, place: Place) -> bool:
    other = file.change.files[gain.path]
    return other is file or _mentions(file, other.path) or _mentions(other, file.path) or _is_beside(file, gain, place)


def _is_beside(file: FileChange, gain: _Gain, place: Place) -> bool:
    """The files of a Go package need no import."""
    is_same_folder = PurePosixPath(file.path).parent == PurePosixPath(gain.path).parent
    return file.language == "go" and is_same_folder and bool(place.name)


def _mentions(file: FileChange, path: str) -> bool:
    module = PurePosixPath(path)
    name = module.parent.name if module.stem in ("index", "__init__") or module.suffix == ".go" else module.stem
    text = file.source.after
    is_imported = any(found.path == path for found in file.source.imports)
    return is_imported or (bool(name) and (name in text or "".join(map(str.title, name_words(name))) in text))


def _heads_a_class(change: WholeChange, gain: _Gain) -> bool:
    if gain.function:
        return False
    lines = change.files[gain.path].after.document.lines[gain.line - 1 : gain.line + _HEADING_LINES]
    heading = next((line for line in lines if not line.lstrip().startswith("@")), "")
    return "class " in heading or "permission_classes" in gain.text


def _gains(change: WholeChange) -> list[_Gain]:
    files = (file for path, file in change.files.items() if file.language in CODE and not is_test_path(path))
    return [gain for file in files for gain in _gains_in(file)]


def _gains_in(file: FileChange) -> Iterator[_Gain]:
    had = {line.strip() for _, line in file.removed}
    names: dict[tuple[int, int], set[str]] = {}
    for number, line in code_lines(file.added):
        if not (answers_forbidden(line) or any(map(sounds_protective, IDENTIFIER.findall(line)))):
            continue
        around = [function for function in file.after.functions if function.holds(number)]
        function = next((function for function in reversed(around) if function.name), None)
        if line.strip() in had and not (function and _is_new_in(file, function.name, line)):
            continue
        first, last = function.span if function else (max(number - 3, 1), number + 3)
        if (first, last) not in names:
            names[first, last] = identifiers_in("\n".join(file.after.document.lines[first - 1 : last]))
        yield _Gain(file.path, number, line, function.name if function else "", names[first, last])


def _is_new_in(file: FileChange, name: str, line: str) -> bool:
    """The line moved into the function, and was not just indented."""
    olds = (function for function in file.before.functions if function.name == name)
    return all(line.strip() not in function.declaration.text() for function in olds)
