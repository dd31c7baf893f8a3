"""Misspelt words, by one run of `typos` for the whole change."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.outside_tools import run_tool
from prparty.search.analysis.text.declared_names import declared_names
from prparty.search.analysis.text.documentation import prose
from prparty.search.analysis.text.user_text import Phrase, phrases
from prparty.search.analysis.text.wording import ACCENTED, closest_name, identifiers_in, words_in
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE, is_test_path

# A plain word: not part of a name, a path, an address or quoted code. Short ones are mostly abbreviations.
_WORD = regex(r"`[^`\n]{0,200}`|(?<![\w/\\.@#$%&{=:-])([A-Za-z][a-z]{3,29}|teh|adn|hte)(?![\w/\\@(=}-]|\.\w)")
_KEY = regex(r"""\b(?:t|Tr|translate)[ (]["']([\w.:-]{3,100})["']""")
_FOREIGN = regex(r" (?:der|die|das|und|nicht|mit|für|les|des|une|pour|est|los|las|que|para|una|het|een|che|não) ")
_QUOTATION = regex(r'"[^"\n]{1,200}"|“[^”\n]{1,200}”')
_QUERY = regex(r"(?i)^\s*(?:select|with|insert|update|delete)\s[^;]{0,3000}?\n")
_SAMPLE = 50_000  # characters
_STUTTER = regex(r"([a-z])\1\1")
_REPEAT = regex(r"([a-z])\1+")
_ENGLISH = regex(
    r"(?i)\b(?:the|to|of|and|is|are|for|with|this|that|you|your|not|be|has|have|from|by|or"
    r"|can|cannot|could|when|while|if|it|failed|unknown|unexpected|invalid|please|an error|logged)\b"
)
_LETTERS = regex(r"[^\W\d]+")
# A line of release notes that a tool copied from a commit's subject.
_COPIED_SUBJECT = regex(r"/commit/|\b(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}\b| by @\w|@[\w-]+ \(\[?#\d")
# Sphinx's markup shows that a docstring is published.
_SPHINX = regex(r":(?:py:\w+|ref|doc):`|\.\. [\w:-]{1,30}:: ?")
_LONGEST_NAME = 200  # characters
_MOST_NAMES = 200  # for a file
_SHORTEST_IN_A_NAME = 6  # letters; a shorter part is often an abbreviation
# Other languages, and lists of people and packages.
_UNCHECKED_PATH = regex(
    r"(?i)[/._-](?:de|fr|es|pt|it|nl|pl|ru|tr|sv|da|nb|fi|cs|ro|ca|hu|vi|zh|ja|ko|uk)(?:[-_][a-z]{2})?[/.]"
    r"|(?:^|/)(?:authors|contributors|credits)\b"
)


class Misspelling(NamedTuple):
    path: str
    line: int
    word: str
    corrections: tuple[str, ...]
    role: str  # that of its phrase, or "key" or "name"
    name: str  # the declared name that it is part of, if any

    @property
    def fix(self) -> str:
        if len(self.corrections) == 1:
            return f'Write "{self.corrections[0]}".'
        return "Write the word that you meant, such as " + " or ".join(f'"{word}"' for word in self.corrections) + "."

    @property
    def edit(self) -> tuple[str, str] | None:
        """Among several corrections, the first is only a guess."""
        return (self.word, self.corrections[0]) if len(self.corrections) == 1 else None


def misspellings(change: WholeChange) -> list[Misspelling]:
    """Those in new text, less the words that the file already had. Use it as `change.shared(misspellings)`."""
    places = [(file.path, *place) for file in change.files.values() for place in file.digested(new_words) or ()]
    if not places:
        return []
    # The word that went may be the misspelt one.
    replaced = {
        right for path in {place[0] for place in places} for right in change.files[path].digest(_slips).values()
    }
    words = "\n".join(sorted({word for _, _, word, _, _ in places} | replaced))
    report = run_tool("typos", ["--isolated", "--format", "json", "words.txt"], {"words.txt": words}, ok=(0, 2))
    typos = [json.loads(line) for line in report.splitlines()]
    corrections = {typo["typo"]: typo["corrections"] for typo in typos if typo.get("corrections")}
    found = []
    for path, line, word, role, name in places:
        slip = None if word in corrections or name else change.files[path].digest(_slips).get(word)
        meant = [slip] if slip and slip not in corrections else corrections.get(word, [])
        # "Parseable" and its like are accepted variants.
        if meant and word.replace("eable", "able") not in meant and word != "discernable":
            found.append(Misspelling(path, line, word, tuple(meant), role, name))
    return found


def _slips(file: FileChange) -> dict[str, str]:
    """New words that replace one which is a letter or two away, and which the file goes on using."""
    slips: dict[str, str] = {}
    for _, old, new in small_edits(file):
        lost, gained = set(words_in(old)) - set(words_in(new)), set(words_in(new)) - set(words_in(old))
        if len(lost) == len(gained) == 1:
            (right,), (wrong,) = lost, gained
            is_inflection = right[: len(wrong) - 2] == wrong[:-2] or right[0] != wrong[0] or right in wrong[1:]
            is_near = len(right) > 5 and not is_inflection and bool(closest_name(wrong, [right], 0.85))
            # In a sentence, a short word less a letter is too often another word.
            is_near = is_near or (wrong in " ".join(_KEY.findall(new)) and _drops_a_letter(right, wrong))
            is_near = is_near or (len(right) > 6 and _drops_a_letter(right, wrong) and not right.endswith(("es", "ed")))
            is_near = is_near or (len(right) > 4 and _swaps_two_letters(right, wrong))
            is_stutter = _STUTTER.search(wrong) and _REPEAT.sub(r"\1", wrong) == _REPEAT.sub(r"\1", right)
            is_variant = right.replace("z", "s") == wrong.replace("z", "s")
            if is_stutter or (is_near and not is_variant and file.digest(_words_after)[right]):
                slips |= {wrong: right, wrong.title(): right.title()}
    return slips


def _drops_a_letter(right: str, wrong: str) -> bool:
    return 3 < len(right) < 30 and any(right[:n] + right[n + 1 :] == wrong for n in range(1, len(right) - 1))


def _swaps_two_letters(right: str, wrong: str) -> bool:
    swaps = (right[:n] + right[n + 1] + right[n] + right[n + 2 :] for n in range(1, min(len(right), 30) - 1))
    return wrong in swaps and not right.endswith(("er", "re"))  # "centre" is no slip


def _words_after(file: FileChange) -> Counter[str]:
    return Counter(words_in(file.source.after))


def new_words(file: FileChange) -> list[tuple[int, str, str, str]]:
    """A digest: the line, the word, its role, and the name that it is part of."""
    is_snapshot = file.is_new and "versioned_docs/" in file.path  # a release's copy of the guides
    if file.is_deleted or is_snapshot or is_test_path(file.path) or _UNCHECKED_PATH.search(file.path):
        return []
    in_text = [(*place, "") for place in (*_words_of_keys(file), *_words_of_text(file))]
    return [*in_text, *_words_of_names(file)]


def _words_of_names(file: FileChange) -> Iterator[tuple[int, str, str, str]]:
    names = list(islice(declared_names(file.after), _MOST_NAMES)) if is_kept_tidy(file) else []
    # Most words of a new name are old ones, and then `typos` need not run.
    known = file.source.before.lower() if names else ""
    for number, name in names:
        words = (
            word for word in words_in(name[:_LONGEST_NAME]) if len(word) >= _SHORTEST_IN_A_NAME and word not in known
        )
        yield from ((number, word, "name", name) for word in words)


def _words_of_text(file: FileChange) -> Iterator[tuple[int, str, str]]:
    shown = [phrase for view in file.views for phrase in view.after.shared(phrases)]
    texts = list(filter(_may_be_english, (*shown, *_published_prose(file))))
    if not texts or _is_foreign(file.source.after):
        return
    # A word that the old file had is an old fault, or the project's own term.
    known = identifiers_in(file.source.before) - file.digest(_slips).keys()
    for phrase in texts:
        for number, line in enumerate(phrase.text.split("\n"), phrase.line):
            if file.after.line_map.is_changed(number):
                # A document quotes what others wrote, in any language.
                own = _QUOTATION.sub("", line) if phrase.role == "document" else line
                yield from ((number, word, phrase.role) for word in _WORD.findall(own) if word and word not in known)


def _published_prose(file: FileChange) -> list[Phrase]:
    if file.language in CODE:
        is_published = file.language == "python" and _SPHINX.search(file.source.after)
        return [phrase for phrase in file.after.shared(prose) if _SPHINX.search(phrase.text)] if is_published else []
    return [phrase for phrase in file.after.shared(prose) if not _COPIED_SUBJECT.search(phrase.text)]


def _words_of_keys(file: FileChange) -> Iterator[tuple[int, str, str]]:
    """Only slips: a key that is misspelt alike everywhere works."""
    for number, line in file.added:
        for word in words_in(" ".join(_KEY.findall(line))):
            if word in file.digest(_slips) and word not in file.source.before.lower():
                yield number, word, "key"


def _is_foreign(text: str) -> bool:
    foreign = len(_FOREIGN.findall(text[:_SAMPLE]))
    return foreign > 3 and foreign > len(_ENGLISH.findall(text[:_SAMPLE]))


def _may_be_english(phrase: Phrase) -> bool:
    """A few words could be any language, and count. A whole sentence must show that it is English."""
    if phrase.role == "other" and _QUERY.match(phrase.text):
        return False
    if ACCENTED.search(phrase.text) and len(set(_ENGLISH.findall(phrase.text))) < 2:
        return False
    if phrase.role != "other" and min(len(phrase.text.split()), len(_LETTERS.findall(phrase.text))) < 7:
        return True
    return _ENGLISH.search(phrase.text) is not None
