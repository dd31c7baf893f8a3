"""Edits that write out what a function or a constant holds, where the code used to name it."""

from collections import Counter
from itertools import zip_longest
from typing import NamedTuple

from prparty.domain.changes import Span, overlaps
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.copies import Tokens
from prparty.search.analysis.edits.hunks import replacements
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in, name_counts
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.languages import is_test_path
from prparty.syntax.nodes import field, first_line, span, text_of
from prparty.v1.change_pb2 import Hunk

_USED = regex(r"\b(?:[A-Za-z_]\w{3,60}+(?=\()|[A-Z][A-Z_]{3,60}\b|[a-z]{2,20}_[a-z_]{2,40}\b)")
# What stands before a name on the line that defines it.
_HEADING = regex(r"[\s\w]*\b(?:def|func|function|const|let|var|public|private|protected|static)\b[^=]*|\s*(?:async )?")
_CALLED = regex(r"\b(\w++)\(")
_WORDS_TO_A_NEW_CALL = 8  # a short body that is written out to take another step is no mere copy
_MOST_USES = 50
_FEWEST_WORDS, _FEWEST_TOKENS = 3, 14
_SHARE = 0.85  # of the definition's words, which the new lines must have
_LOOSE_SHARE = 0.65
_SLACK = 3  # lines by which a copy may be longer than its original
_LEAST_GROWTH = 20  # characters
_MOST_NAMES = 30  # judged in one file
_MOST_FILES = 20  # in a change whose other files are searched for a definition
_LONGEST_HUNK = 60  # lines


class Inlining(NamedTuple):
    name: str
    span: Span
    remains_in: str  # the path of the file that still defines it, if one does


class _Place(NamedTuple):
    span: Span
    words: set[str]
    fresh: set[str]  # those that the edit brings
    called: set[str]

    def holds(self, wanted: set[str]) -> bool:
        """Whether the lines have the definition's words, and bring little else."""
        is_mostly_that = len(self.fresh - wanted) <= len(wanted) + _FEWEST_WORDS
        is_whole = len(wanted & self.words) >= _SHARE * len(wanted)
        is_adapted = len(self.fresh & self.called - wanted) * _WORDS_TO_A_NEW_CALL > len(wanted)
        return is_mostly_that and is_whole and not is_adapted and len(wanted & self.fresh) >= _FEWEST_WORDS


def spread_helper(files: list[FileChange]) -> list[tuple[FileChange, Inlining]]:
    """The copies of the first name whose body now stands in more than one place."""
    found = [(file, each) for file in files for each in file.digest(inlinings)]
    copies = Counter(each.name for _, each in found)
    name = next((each.name for _, each in found if each.remains_in or copies[each.name] > 1), None)
    return [(file, each) for file, each in found if each.name == name]


def inlinings(file: FileChange) -> list[Inlining]:
    """A digest."""
    if found := _dissolved(file):
        return found
    for name, places in list(_dropped_names(file).items())[:_MOST_NAMES]:
        if file.after.shared(name_counts)[name] >= file.before.shared(name_counts)[name]:
            continue  # the use only moved
        path, wanted = _definition(file, name)
        own = file.after.document.definitions.get(name, []) if path == file.path else []
        taken = 0
        for place in places:
            first, last = place.span
            if first > taken and place.holds(wanted) and not overlaps(list(map(span, own)), first, last):
                found.append(Inlining(name, (first, min(last, first + 14)), path))
                taken = last
    return found


def _dissolved(file: FileChange) -> list[Inlining]:
    """A function that is gone, with most of its body at two of its calls. So much evidence allows for loose copies."""
    uses = Counter(IDENTIFIER.findall(file.removed_text))
    gone = {name for name, count in uses.items() if count > 2 and name not in file.source.after}
    helpers = [function for function in file.before.functions if function.name in gone] if gone else []
    for helper in helpers[:_MOST_NAMES]:
        wanted, (top, bottom) = _words_of(file.before.document, helper.name), helper.span
        calls = [line for line, text in file.removed if helper.name in text and not top <= line <= bottom]
        reach, found = bottom - top + _SLACK, list[Inlining]()
        if len(wanted) <= _FEWEST_WORDS or reach > _LONGEST_HUNK or len(calls) > _MOST_USES:
            continue
        starts = list(map(file.before.line_map.follow, calls))
        for line, first, following in zip_longest(calls, starts, starts[1:]):
            last = min(first + reach, following - 1) if following else first + reach
            old = range(max(line - _SLACK, 1), min(line + reach, len(file.before.document.lines)))
            had = identifiers_in(" ".join(file.before.document.lines[n - 1] for n in old if not top <= n <= bottom))
            has = wanted & identifiers_in(" ".join(file.after.document.lines[first - 1 : last]))
            is_copy = len(has) >= _LOOSE_SHARE * len(wanted) and len(has - had) >= max(_FEWEST_WORDS, len(has) / 2)
            if is_copy and not (found and first <= found[-1].span[1]):
                found.append(Inlining(helper.name, (first, first + min(max(bottom - top - 3, 0), 14)), ""))
        if len(found) > 1 and all(_is_in_old_function(file, each.span[0]) for each in found):
            return found
    return []


def _is_in_old_function(file: FileChange, line: int) -> bool:
    """In a new one, the body is more likely the helper under another name."""
    around = [each for each in file.after.functions if each.holds(line)]
    return any(not each.name or each.name in file.before.shared(name_counts) for each in around)


def _dropped_names(file: FileChange) -> dict[str, list[_Place]]:
    """The names that give way to something longer."""
    dropped: dict[str, list[_Place]] = {}
    for hunk, old, _ in file.digest(replacements):
        if not 0 < hunk.new_count <= _LONGEST_HUNK:
            continue
        lines, last = file.after.document.lines, hunk.new_start + hunk.new_count - 1
        # A diff can keep a line of the old call in the middle of what replaces it.
        kept = lines[last] if file.after.line_map.is_changed(last + 2) and lines[last].strip() else ""
        last += 2 if kept else 0
        text = "\n".join(lines[hunk.new_start - 1 : last])
        if len(text) >= len(old) + _LEAST_GROWTH:
            words, called = identifiers_in(text), set(_CALLED.findall(text)) - identifiers_in(kept)
            place = _Place((hunk.new_start, last), words, words - identifiers_in(old), called)
            for name in sorted(set(_USED.findall(old)) - words) if len(place.fresh) >= _FEWEST_WORDS else ():
                if old.count(name) > 1 or not _held_definition(file, hunk, name):
                    dropped.setdefault(name, []).append(place)
    return dropped


def _held_definition(file: FileChange, hunk: Hunk, name: str) -> bool:
    if not _seems_to_define(file.removed_text, name):
        return False
    starts = map(first_line, file.before.document.definitions.get(name, []))
    return any(hunk.old_start <= line < hunk.old_start + hunk.old_count for line in starts)


def _definition(file: FileChange, name: str) -> tuple[str, set[str]]:
    """Where the name is still defined, and the words of its definition."""
    change = file.change
    texts = {file.path: file.source.after}
    texts |= change.shared(_related_texts).get(file.path, {})
    others = [other for other in change.files.values() if other is not file] if len(change.files) <= _MOST_FILES else []
    texts |= {other.path: other.source.after for other in others}
    for path, text in texts.items():
        if name in text and not is_test_path(path) and _seems_to_define(text, name):
            document = change.document(path)
            if document and name in document.definitions:
                words = _words_of(document, name)
                if edited := change.files.get(path):  # a body that is new as well was not what the use stood for
                    words = words if len(words - _words_of(edited.before.document, name)) * 4 <= len(words) else set()
                return path, words
    former = next((other for other in (file, *others) if _seems_to_define(other.removed_text, name)), None)
    return "", _words_of(former.before.document, name) if former else set()


def _related_texts(change: WholeChange) -> dict[str, dict[str, str]]:
    """For each changed file, the texts of its related files by path."""
    found: dict[str, dict[str, str]] = {}
    for path, related in change.related.items():
        text = related.text
        for changed in related.for_paths:
            found.setdefault(changed, {})[path] = text
    return found


def _seems_to_define(text: str, name: str) -> bool:
    """It saves reading the files that only use the name."""
    position = 0
    for _ in range(_MOST_USES):
        if (position := text.find(name, position)) < 0:
            break
        if _HEADING.fullmatch(text[max(position - 120, 0) : position].rpartition("\n")[2]):
            return True
        position += len(name)
    return False


def _words_of(document: Document, name: str) -> set[str]:
    """Those that a copy would have too, so not the names of variables."""
    definitions = document.definitions.get(name, [])
    if len(definitions) != 1:
        return set()
    holders = document.nodes(*document.grammar.functions, *document.grammar.closures, within=definitions[0])
    holders = holders or document.nodes(*document.grammar.assignments, within=definitions[0])
    text = text_of(field(holders[0], "body", "value", "right")) if holders else ""
    tokens = Tokens(document.path, text).all
    templates = map(text_of, document.nodes("string_fragment", within=definitions[0]) if "`" in text else ())
    words = identifiers_in(" ".join([*tokens, *templates])) - {"return", "if", "else", "$"}
    return words if len(tokens) >= _FEWEST_TOKENS or len(words) >= _FEWEST_TOKENS else set()
