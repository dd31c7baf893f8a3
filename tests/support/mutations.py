"""Seeded damage to texts and to JSON values. FUZZ_ROUNDS and FUZZ_SEED make a longer or another run."""

import os
import random
import re

_TOKEN = re.compile(r""""[^"\n]*"|'[^'\n]*'|\w+|\s+|.""")
_ENCLOSED = re.compile(r"""\([^()]+\)|\{[^{}]+\}|\[[^][]+\]|"[^"\n]+"|'[^'\n]+'""")
_ODD_TEXT = [
    *["", " ", "\n", "\f", "\u2028", '""', "()", "[]", "{}", ",", "_", "*a", "...a", "a.b", "f()", "/* c */", "# c\n"],
    *["é", "İ", "😀", "²", "0", "-1", "0x1F", "1e999", "9" * 5_000, "null", "${", "{{", "{%", "<", "%", "\\", '"\\N"'],
]
_ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**31,
    2**70,
    1.5,
    "",
    "\ud800",
    "\0",
    "nan",
    "../..",
    "file://[",
    "x" * 5_000,
    [],
    {},
]


def rounds(count):
    """Yields the source of chance, `count` times by default."""
    chance = random.Random(os.environ.get("FUZZ_SEED", "1"))
    return [chance] * (count * int(os.environ.get("FUZZ_ROUNDS", "1")))


def mutated(text, chance):
    for _ in range(chance.randint(1, 3)):
        pieces = text.splitlines(keepends=True) if chance.random() < 0.25 else _TOKEN.findall(text)
        at = chance.randint(0, len(pieces))
        match chance.randrange(5):
            case 0:
                del pieces[at : at + chance.choice([1, 1, 3, len(pieces)])]
            case 1 if pieces:
                pieces[at : at + chance.randint(0, 1)] = [chance.choice(pieces)]
            case 2 if enclosed := list(_ENCLOSED.finditer(text)):
                start, end = chance.choice(enclosed).span()
                pieces = [text[: start + 1], chance.choice(["", chance.choice(_ODD_TEXT)]), text[end - 1 :]]
            case _:
                pieces[at : at + chance.randint(0, 1)] = [chance.choice(_ODD_TEXT)]
        text = "".join(pieces)
    return text


def mutated_json(value, chance):
    """A copy with one part replaced."""
    if value and isinstance(value, dict | list) and chance.random() < 0.93:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        copy[key] = mutated_json(value[key], chance)
        return copy
    return chance.choice(_ODD_VALUES)
