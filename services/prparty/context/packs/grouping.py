"""Groups related files into packs, in a way that an edit to one file does not disturb.

Files stand in path order, each test beside its subject. Neighbours join while they fit, strongest joint
first, and a joint's strength depends only on the two paths beside it. So when one file grows, only the
groups near it can change. Filling packs in turn would shift every later one.
"""

import re
from hashlib import sha256
from itertools import accumulate, pairwise, takewhile

from prparty.context.packs.pieces import Piece
from prparty.syntax.languages import is_test_path


def group_pieces(pieces: list[Piece], diff_room: int, room: int) -> list[list[Piece]]:
    places = _places([piece.file.path for piece in pieces])
    pieces = sorted(pieces, key=lambda piece: (places[piece.file.path], is_test_path(piece.file.path)))
    joints = [_strength(places[left.file.path], places[right.file.path]) for left, right in pairwise(pieces)]
    weights = [0, *accumulate(piece.weight for piece in pieces)]
    sizes = [0, *accumulate(piece.tokens for piece in pieces)]

    starts = {index + 1: index for index in range(len(pieces))}  # of each run, by its end
    ends = {index: index + 1 for index in range(len(pieces))}
    for joint in sorted(range(1, len(pieces)), key=lambda index: joints[index - 1], reverse=True):
        start, end = starts[joint], ends[joint]
        if weights[end] - weights[start] <= diff_room and sizes[end] - sizes[start] <= room:
            del starts[joint], ends[joint]
            starts[end], ends[start] = start, end
    return [pieces[start:end] for start, end in sorted(ends.items())]


def _places(paths: list[str]) -> dict[str, str]:
    """The path under which each file is sorted: its own, or for a test, that of its changed subject."""
    subjects = {_stem(path): path for path in paths if not is_test_path(path)}
    return {path: subjects.get(_stem(path), path) if is_test_path(path) else path for path in paths}


def _stem(path: str) -> str:
    name = path.rpartition("/")[2].partition(".")[0]
    return re.sub(r"^test_|[_-](test|spec)$|Tests?$", "", name)


def _strength(left: str, right: str) -> tuple[int, bytes]:
    names = zip(left.split("/"), right.split("/"), strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], names)))
    return shared, sha256(right.encode()).digest()
