"""Text of a shape that no person writes: lines that go on and on, and brackets that never close."""

from itertools import accumulate

from prparty.context import limits
from prparty.syntax.document import Document

_KEPT_AT_EACH_END = 200
_PACKED_LINE = 1_000  # characters
_PACKED_BLOCKS = 100
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])"))
_STEPS = bytes.maketrans(b"([{}])", b"\x01\x01\x01\xff\xff\xff")


def overlong_lines(text: str) -> set[str]:
    if len(text) <= limits.LINE_CHARACTERS:
        return set()
    return {line for line in text.split("\n") if len(line) > limits.LINE_CHARACTERS}


def is_minified(text: str) -> bool:
    """Nearly all of it stands in long lines, and some are code. Written code around an inlined image is not."""
    packed = "".join(line for line in text.split("\n") if len(line) > _PACKED_LINE)
    return len(packed) > 0.9 * len(text) and packed.count("{") + packed.count("<") > _PACKED_BLOCKS


def abridged(text: str) -> str:
    """Overlong lines lose their middle. That is mostly data in a string, so the code around it still parses."""
    return "\n".join(
        f"{line[:_KEPT_AT_EACH_END]}…{line[-_KEPT_AT_EACH_END:]}" if len(line) > limits.LINE_CHARACTERS else line
        for line in text.split("\n")
    )


def is_too_deep(path: str, text: str) -> bool:
    """Counting brackets is quick. Those in strings need not pair up, so the tree has the last word."""
    steps = memoryview(text.encode().translate(_STEPS, _NOT_BRACKETS)).cast("b")
    if len(steps) <= limits.NESTING or max(accumulate(steps)) <= limits.NESTING:
        return False
    level = [Document(path, text).root]
    for _ in range(limits.NESTING):
        level = [child for node in level for child in node.named_children()]
    return bool(level)
