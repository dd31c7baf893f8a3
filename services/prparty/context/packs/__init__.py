"""Lays a change out in packs: the diff, and the code that a model needs to judge it."""

from prparty.context.packs.background import Background
from prparty.context.packs.grouping import group_pieces
from prparty.context.packs.pieces import pieces_of
from prparty.domain.changes import readable_files
from prparty.llm.pack_parts import within
from prparty.llm.pack_text import excerpt_tokens, make_pack
from prparty.runtime.deadlines import checkpoint
from prparty.v1.change_pb2 import Change
from prparty.v1.pack_pb2 import Pack

# The most diff in one pack. Groups fall short of it, and come to about 6,000 tokens.
_DIFF_TOKENS = 8000


def build_packs(change: Change, pack_tokens: int) -> list[Pack]:
    """Together the packs hold every changed line of every readable file."""
    room = pack_tokens * 4 // 5  # the rest is kept for background
    diff_room = min(_DIFF_TOKENS, room)
    pieces = []
    for file in readable_files(change):
        checkpoint()
        pieces += pieces_of(file, diff_room, room)
    background = Background(change)
    packs = []
    for group in group_pieces(pieces, diff_room, room):
        checkpoint()
        changed = [piece.excerpt for piece in group]
        left = pack_tokens - sum(map(excerpt_tokens, changed))
        packs.append(make_pack(changed + within(background.of(group), left)))
    return packs
