"""The words in names and sentences, for rules that compare what code says with what it does."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from prparty.domain.names import distinct_runs
from prparty.domain.patterns import regex
from prparty.search.engine.subjects import Code

IDENTIFIER = regex(r"[A-Za-z_$][\w$]*")
ACCENTED = regex("[à-öø-ž]")
_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENDING = regex(r"(?<=\w{3})(?:ies|ied|ing|ions?|es|ed|e|s|y)$")
_FILLER = frozenset({"a", "an", "the", "of", "to", "for", "in", "on", "is", "and", "or", "by", "with", "test"})
# Words of any sentence or any program, which say nothing of a subject.
_COMMON = (
    "all also any are as at be been but can code could def do does each else false from func get has have if int into"
    " it its let may must new nil no none not null of only other our return returns self set should so some str"
    " string that their them then there these they this true use used uses using value var was we were what when where"
    " which while will would you your"
)


def words_in(text: str) -> list[str]:
    """`parseHTTPHeader`, `parse_http_header` and "Parse HTTP header" give the same three words."""
    return [word.lower() for word in _WORD.findall(text)]


def stems_in(text: str) -> set[str]:
    """The words that carry meaning, cut so that "deletes" and "deleted" are one."""
    return {_ENDING.sub("", word) for word in words_in(text) if word not in _FILLER}


def telling_words(text: str) -> dict[str, str]:
    """The words that name a subject, in order, by their stems."""
    common = _FILLER.union(_COMMON.split())
    return {_ENDING.sub("", word): word for word in words_in(text) if len(word) > 1 and word not in common}


def identifiers_in(text: str) -> set[str]:
    return set(IDENTIFIER.findall(distinct_runs(text)))


def has_identifier(text: str, name: str) -> bool:
    """Quicker than `identifiers_in` for one name, since it reads only the lines that spell it."""
    return name in text and any(name in identifiers_in(line) for line in text.split("\n") if name in line)


def name_counts(code: Code) -> Counter[str]:
    """For `code.shared`: how often each identifier stands in the whole of that side."""
    return Counter(IDENTIFIER.findall(code.document.text))


def excerpt(text: str, limit: int = 50) -> str:
    """The text on one line, short enough for a title."""
    line = " ".join(text[: limit * 10].split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def listed(items: Iterable[str], most: int = 5) -> str:
    """As "a, b and c", each once, with a count in place of any beyond the first few."""
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most:] = [f"{len(names) - most} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def listed_names(names: Iterable[str], most: int = 3) -> str:
    return listed((f"`{name}`" for name in names), most)


def closest_name(name: str, known: Iterable[str], cutoff: float = 0.8) -> str | None:
    """The known name that this one is most likely a slip for."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(name, sorted(known), n=1, cutoff=cutoff)), None)


# A name with a word of one side is at odds with a text that has only words of the other.
_ONE_WAY_OPPOSITES = (
    ("delete remove destroy", "create add update save"),
    ("create add", "delete remove"),
    ("update edit", "delete"),
)
_OPPOSITES = (
    *(("enable", "disable"), ("activate", "deactivate"), ("lock", "unlock"), ("subscribe", "unsubscribe")),
    *(("follow", "unfollow"), ("publish", "unpublish"), ("archive", "unarchive"), ("approve accept", "reject")),
    *(("encode", "decode"), ("encrypt", "decrypt"), ("import", "export"), ("upload", "download")),
    *(("start", "stop"), ("show", "hide"), ("increment", "decrement"), ("serialize", "deserialize")),
)


def opposite_action(name: str, text: str, code: str) -> str | None:
    """The word of the text that names the opposite of what the name says, if the code doesn't do that as well."""
    verb = next((word for word in words_in(name)[:2] if word in _opposites()), None)
    if not verb:
        return None
    (own, other), said = _opposites()[verb], stems_in(text)
    wrong = set() if said & own else said & other
    if not wrong or wrong & stems_in(code.replace(text, "")):
        return None
    return next(word for word in words_in(text) if stems_in(word) & wrong)


@cache
def _opposites() -> dict[str, tuple[set[str], set[str]]]:
    pairs = [*_ONE_WAY_OPPOSITES, *_OPPOSITES, *(pair[::-1] for pair in _OPPOSITES)]
    return {verb: (stems_in(own), stems_in(other)) for own, other in pairs for verb in own.split()}
