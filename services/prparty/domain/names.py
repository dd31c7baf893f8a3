"""The names that stand in a text, found quickly."""

import re
from collections.abc import Callable, Collection

from prparty.domain.patterns import regex

_FEW = 24  # names; for more, splitting a text is quicker than looking for each
_WORD = regex(r"\w+")
_SIGNS_TO_SPACES = bytes(code if code > 127 or chr(code).isalnum() or chr(code) in "_$" else 32 for code in range(256))


def distinct_runs(text: str) -> str:
    """Each run of a name's characters once, in order. Splitting is several times as fast as a pattern."""
    return b" ".join(dict.fromkeys(text.encode().translate(_SIGNS_TO_SPACES).split())).decode()


def whole_words(text: str) -> set[str]:
    return set(_WORD.findall(distinct_runs(text)))


def finder(names: Collection[str]) -> Callable[[str], set[str]]:
    """Gives those of the names that stand whole in a text."""
    if len(names) <= _FEW:  # a pattern that starts with plain text skips ahead to it
        patterns = {name: regex(rf"{re.escape(name)}(?<!\w{re.escape(name)})(?!\w)") for name in names}
        return lambda text: {name for name, pattern in patterns.items() if name in text and pattern.search(text)}
    words = whole_words(" ".join(names)).intersection(names)
    others = "|".join(map(re.escape, sorted(set(names) - words, key=len, reverse=True)))

    def named_in(text: str) -> set[str]:
        return words & whole_words(text) | set(re.findall(rf"(?<!\w)(?:{others})(?!\w)", text) if others else ())

    return named_in
