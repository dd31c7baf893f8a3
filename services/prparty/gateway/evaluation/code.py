"""The code that the agents read. Five calls carry it, so it is leaner than a review's packs."""

from prparty.domain.changes import diff_excerpt, near_hunks, readable_files
from prparty.llm.pack_parts import cut_to_fit, within
from prparty.llm.pack_text import excerpt_tokens, make_pack
from prparty.v1.change_pb2 import Change, ChangedFile
from prparty.v1.evaluation_pb2 import Round
from prparty.v1.pack_pb2 import Excerpt, Pack

_MARGINS = (30, 10, 3)  # unchanged lines around each hunk: the widest with which the diff stays small
_SMALL_DIFF_TOKENS = 4000
_CITED_TOKENS = 1600
_CITED_MARGINS = (20, 12, 8, 5, 3, 1, 0)


def diff_parts(change: Change, tokens: int) -> list[Pack]:
    """Every changed line, in as few parts of this size as it takes."""
    files = [file for file in readable_files(change) if file.hunks]
    for margin in _MARGINS:
        excerpts = [diff_excerpt(file, near_hunks(file, _known(file, margin))) for file in files]
        if sum(map(excerpt_tokens, excerpts)) <= min(tokens, _SMALL_DIFF_TOKENS):
            break
    parts: list[list[Excerpt]] = []
    room = 0
    for piece in (piece for excerpt in excerpts for piece in cut_to_fit(excerpt, tokens)):
        if (size := excerpt_tokens(piece)) > room:
            parts.append([])
            room = tokens
        parts[-1].append(piece)
        room -= size
    return list(map(make_pack, parts))


def _known(file: ChangedFile, margin: int) -> int:
    """A bare patch holds only a few lines around each hunk."""
    return _MARGINS[-1] if file.hunks_only else margin


def cited_code(change: Change, first_round: Round) -> Pack:
    """The lines that the agents' concerns point at, with as many of their neighbours as fit."""
    cited: dict[str, set[int]] = {}
    for concern in (concern for turn in first_round.turns for concern in turn.concerns if concern.line):
        cited.setdefault(concern.file, set()).add(concern.line)
    files = [file for file in readable_files(change) if file.path in cited]
    for margin in _CITED_MARGINS:
        excerpts = [_around(file, cited[file.path], margin) for file in files]
        if sum(map(excerpt_tokens, excerpts)) <= _CITED_TOKENS:
            break
    return make_pack(within(excerpts, _CITED_TOKENS))


def _around(file: ChangedFile, lines: set[int], margin: int) -> Excerpt:
    """From the new file, or from the old one if it was deleted."""
    whole = ChangedFile(path=file.path, after=file.after or file.before)
    return diff_excerpt(whole, [(max(1, line - margin), line + margin) for line in lines])
