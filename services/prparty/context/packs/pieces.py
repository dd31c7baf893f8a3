"""One changed file's diff, with the parts of that file which make it readable."""

from dataclasses import dataclass
from itertools import pairwise

from prparty.context.packs.spans import definition_spans, names_in, spans_within, use_spans
from prparty.domain.changes import LineMap, Span, diff_excerpt, merge_spans, near_hunks, overlaps
from prparty.llm.pack_parts import cut_to_fit
from prparty.llm.pack_text import excerpt_tokens
from prparty.llm.tokens import estimate_tokens
from prparty.syntax.document import Document, parse
from prparty.syntax.languages import CODE, OTHER_CODE
from prparty.syntax.nodes import span
from prparty.v1.change_pb2 import ChangedFile, ChangeKind
from prparty.v1.pack_pb2 import Excerpt, PassageKind

_MARGIN = 4
_MARGIN_WITHOUT_SYNTAX = 20  # lines that usually reach the ends of the function
_WHOLE_FUNCTION = 120  # lines; of a longer one, the heading and the neighbourhood are shown
_WHOLE_TEST = 40
_HEADING_LINES = 5
_WHOLE_FILE = 3500  # characters
_NEIGHBOUR_CHARACTERS = 5000  # for the file's own definitions and callers
_LEAST_LINE_WEIGHT = 14  # tokens; a short line takes as much thought as a usual one
_KEPT_LINE_DISCOUNT = 3  # unchanged lines ask less of a reader, so they count for a third


@dataclass(frozen=True)
class Piece:
    file: ChangedFile
    excerpt: Excerpt
    weight: int  # tokens of diff
    tokens: int

    def names(self, *, changed: bool) -> list[str]:
        """Those in its changed lines, or those in its kept lines."""
        passages = self.excerpt.passages
        return names_in(each.text for each in passages if (each.kind != PassageKind.PASSAGE_KIND_KEPT) == changed)


def pieces_of(file: ChangedFile, diff_room: int, room: int) -> list[Piece]:
    if not file.hunks and file.kind != ChangeKind.CHANGE_KIND_RENAMED:
        return []
    excerpt = diff_excerpt(file, _shown(file) if file.hunks else [])
    excerpt.note = _note(file)
    whole = _piece(file, excerpt)
    limit = min(room, whole.tokens * diff_room // whole.weight)
    return [whole] if whole.tokens <= limit else [_piece(file, part) for part in cut_to_fit(excerpt, limit)]


def touched_functions(file: ChangedFile) -> list[str]:
    """The names of the functions whose lines the change alters."""
    touched = merge_spans(LineMap(file, from_new=True).touched())
    return [each.name for each in parse(file.path, file.after).functions if overlaps(touched, *each.span)]


def _piece(file: ChangedFile, excerpt: Excerpt) -> Piece:
    tokens = excerpt_tokens(excerpt)
    diff = "\n".join(each.text for each in excerpt.passages if each.kind != PassageKind.PASSAGE_KIND_KEPT)
    weight = max(estimate_tokens(diff), _LEAST_LINE_WEIGHT * diff.count("\n"), tokens // _KEPT_LINE_DISCOUNT)
    return Piece(file, excerpt, weight, tokens)


def _note(file: ChangedFile) -> str:
    notes = {
        ChangeKind.CHANGE_KIND_ADDED: "new file",
        ChangeKind.CHANGE_KIND_DELETED: "file deleted",
        ChangeKind.CHANGE_KIND_RENAMED: f"renamed from {file.old_path}",
    }
    return notes.get(file.kind, "")


def _shown(file: ChangedFile) -> list[Span]:
    document = parse(file.path, file.after)
    if file.hunks_only:
        return _known_lines(document)
    if len(file.after) <= _WHOLE_FILE or file.kind == ChangeKind.CHANGE_KIND_ADDED:
        return [(1, len(document.lines))]
    if document.language not in CODE:
        return near_hunks(file, _MARGIN_WITHOUT_SYNTAX if document.language in OTHER_CODE else 2 * _MARGIN)
    core = merge_spans(near_hunks(file, _MARGIN) + _enclosing(file, document))
    return core + _neighbours(file, document, core)


def _known_lines(document: Document) -> list[Span]:
    """In a bare patch an empty line may be an unknown one, so only short runs of them are shown."""
    filled = [number for number, line in enumerate(document.lines, 1) if line]
    return [(line, line) for line in filled] + [(one, other) for one, other in pairwise(filled) if other - one <= 3]


def _enclosing(file: ChangedFile, document: Document) -> list[Span]:
    """Functions around the changes, and the heading of each class or longer function around them."""
    touched = merge_spans(LineMap(file, from_new=True).touched())
    grammar = document.grammar
    longest = _WHOLE_TEST if document.is_test else _WHOLE_FUNCTION
    shown = [] if document.is_test else near_hunks(file, 3 * _MARGIN)
    for node in document.nodes(*grammar.functions, *grammar.closures, *grammar.classes):
        first, last = span(node)
        if overlaps(touched, first, last):
            is_whole = last - first < longest and node.kind() not in grammar.classes
            shown.append((max(1, first - 1), last if is_whole else first + _HEADING_LINES - 1))
    return shown


def _neighbours(file: ChangedFile, document: Document, core: list[Span]) -> list[Span]:
    """Elsewhere in the file: the imports and definitions that the change uses, and callers of what it alters."""
    before = parse(file.path, file.before).lines
    changed = names_in(
        line
        for hunk in file.hunks
        for line in document.lines[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count]
        + before[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count]
    )
    used = set(changed)
    wanted = [span(each.node) for each in document.imports if not used.isdisjoint(each.names)]
    wanted += definition_spans(document, changed)
    if not document.is_test:
        wanted += use_spans(document, touched_functions(file))
        wanted += definition_spans(document, names_in(line for a, b in core for line in document.lines[a - 1 : b]))
    unseen = [each for each in dict.fromkeys(wanted) if not overlaps(core, sum(each) // 2, sum(each) // 2)]
    return spans_within(document, unseen, _NEIGHBOUR_CHARACTERS // (3 if document.is_test else 1))
