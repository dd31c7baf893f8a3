"""A pack as a model reads it. prompts/reading.md explains this form to the model."""

from collections.abc import Iterable, Iterator
from hashlib import sha256

from prparty.llm.tokens import estimate_tokens
from prparty.v1.pack_pb2 import Excerpt, ExcerptRole, Pack, PassageKind

CHANGED = ExcerptRole.EXCERPT_ROLE_CHANGED

# In the order shown: what packs have in common comes first, where providers can cache it.
_HEADINGS = {
    ExcerptRole.EXCERPT_ROLE_GUIDELINE: "project guidelines",
    ExcerptRole.EXCERPT_ROLE_MANIFEST: "dependencies",
    ExcerptRole.EXCERPT_ROLE_DEFINITION: "definitions that the change uses",
    ExcerptRole.EXCERPT_ROLE_MENTION: "refers to the changed code",
    CHANGED: "changed",
}
# The rest carries no numbers: they cost tokens, and no fault is expected there.
_NUMBERED = (CHANGED, ExcerptRole.EXCERPT_ROLE_MENTION)
_MARKS = {PassageKind.PASSAGE_KIND_ADDED: "+", PassageKind.PASSAGE_KIND_REMOVED: "-"}


def make_pack(excerpts: Iterable[Excerpt]) -> Pack:
    pack = Pack(excerpts=excerpts)
    # A caller that has merely moved leaves the answer good, since findings are placed by their quotes.
    content = "\n\n".join(excerpt_text(each, numbered=each.role == CHANGED) for each in pack.excerpts)
    pack.id, pack.tokens = sha256(content.encode()).hexdigest()[:32], estimate_tokens(pack_text(pack))
    return pack


def changed_paths(pack: Pack) -> list[str]:
    return list(dict.fromkeys(excerpt.path for excerpt in pack.excerpts if excerpt.role == CHANGED))


def pack_text(pack: Pack) -> str:
    return "\n\n".join(excerpt_text(each) for role in _HEADINGS for each in pack.excerpts if each.role == role)


def excerpt_tokens(excerpt: Excerpt) -> int:
    return estimate_tokens(excerpt_text(excerpt)) + 1


def excerpt_text(excerpt: Excerpt, *, numbered: bool = True) -> str:
    about = "; ".join(filter(None, (_HEADINGS[excerpt.role], excerpt.note)))
    return "\n".join([f"=== {excerpt.path} ({about})", *_lines(excerpt, numbered and excerpt.role in _NUMBERED)])


def _lines(excerpt: Excerpt, numbered: bool) -> Iterator[str]:
    """Each has a prefix, so that no line of a file can pass for a heading."""
    expected = 1 if numbered else None
    for passage in excerpt.passages:
        if expected not in (None, passage.first_line):
            yield "..."
        step = passage.kind != PassageKind.PASSAGE_KIND_REMOVED
        expected = passage.first_line
        for text in passage.text.split("\n"):
            yield f"{expected if numbered else ''}{_MARKS.get(passage.kind, ' ')}{text}"
            expected += step
