"""Edits that write out what a function or a constant holds, where the code used to name it."""

from typing import NamedTuple

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.copies import Tokens
from prparty.search.analysis.edits.hunks import replacements
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import FileChange
from prparty.syntax.document import Document
from prparty.syntax.languages import is_test_path
from prparty.syntax.nodes import field, text_of

_USED = regex(r"\b(?:[A-Za-z_]\w{3,60}+(?=\()|[A-Z][A-Z_]{3,60}\b|[a-z]{2,20}_[a-z_]{2,40}\b)")
_FEWEST_WORDS, _FEWEST_TOKENS = 3, 14
_SHARE = 0.85  # of the definition's words, which the new lines must have
_MOST_NAMES = 30  # judged in one file
_MOST_FILES = 20  # in a change whose other files are searched for a definition
_LONGEST_HUNK = 60  # lines


class Inlining(NamedTuple):
    name: str
    span: Span
    remains_in: str  # the path of the file that still defines it, if one does


def inlinings(file: FileChange) -> list[Inlining]:
    """A digest."""
    dropped: dict[str, list[tuple[Span, str]]] = {}
    for hunk, old, new in file.digest(replacements):
        if 0 < hunk.new_count <= _LONGEST_HUNK and len(new) > len(old) / 2:
            for name in sorted(set(_USED.findall(old)) - identifiers_in(new)):
                dropped.setdefault(name, []).append(((hunk.new_start, hunk.new_start + hunk.new_count - 1), old))
    found = []
    for name, places in list(dropped.items())[:_MOST_NAMES]:
        path, wanted = _definition(file, name)
        taken = 0
        for (first, last), old in places if wanted else ():
            if first <= taken:
                continue
            # A diff can keep a line of the old call in the middle of what replaces it.
            is_split = file.after.line_map.is_changed(last + 2) and file.after.document.lines[last].strip()
            end = last + 2 if is_split else last
            words = identifiers_in("\n".join(file.after.document.lines[first - 1 : end]))
            shared, fresh = wanted & words, words - identifiers_in(old)
            is_mostly_that = len(fresh - wanted) <= len(wanted) + _FEWEST_WORDS
            if is_mostly_that and len(shared) >= _SHARE * len(wanted) and len(shared & fresh) >= _FEWEST_WORDS:
                found.append(Inlining(name, (first, min(end, first + 14)), path))
                taken = end
    return found


def _definition(file: FileChange, name: str) -> tuple[str, set[str]]:
    """Where the name is still defined, and the words of its definition."""
    change = file.change
    texts = {file.path: file.source.after}
    texts |= {path: other.text for path, other in change.related.items() if file.path in other.for_paths}
    others = [other for other in change.files.values() if other is not file] if len(change.files) <= _MOST_FILES else []
    texts |= {other.path: other.source.after for other in others}
    for path, text in texts.items():
        if name in text and not is_test_path(path) and (path == file.path or _seems_to_define(text, name)):
            document = change.document(path)
            if document and name in document.definitions:
                return path, _words_of(document, name)
    former = next((other for other in others if _seems_to_define(other.removed_text, name)), file)
    return "", _words_of(file.before.document, name) or _words_of(former.before.document, name)


def _seems_to_define(text: str, name: str) -> bool:
    """It saves parsing the files that only use the name."""
    return any(f"{word}{name}" in text for word in ("def ", "def self.", "func ", "function ", "const ", ") ", "\n"))


def _words_of(document: Document, name: str) -> set[str]:
    """Those that a copy would have too, so not the names of variables."""
    definitions = document.definitions.get(name, [])
    if len(definitions) != 1:
        return set()
    holders = document.nodes(*document.grammar.functions, *document.grammar.closures, within=definitions[0])
    holders = holders or document.nodes(*document.grammar.assignments, within=definitions[0])
    text = text_of(field(holders[0], "body", "value", "right")) if holders else ""
    tokens = Tokens(document.path, text).all
    words = identifiers_in(" ".join(tokens)) - {"return", "if", "else"}
    return words if len(tokens) >= _FEWEST_TOKENS or len(words) >= _FEWEST_TOKENS else set()
