"""The links of a Markdown page."""

from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.syntax.languages import is_test_path, language_of

_LINK = regex(
    r"`[^`]*`|\]\(<?([^\s()<>]{1,500})[>\s)]|^ {0,3}\[[^\]^]{1,200}\]: +([^\s<>]+)(?: +[\"'(].*)?$"
    r'|<a href="(#[^"\s]{1,500})"'
)
_FENCE = regex(r"\s*(```+|~~~+)")
_COMMENT = regex(r"(?ms)^<!--.*?(?:-->|\Z)")
# A template's links are meant for where its copies go, and a plan's for files yet to come.
_UNPUBLISHED = regex(r"(?i)(?:^|/)(?:\.(?!github/)\w+|\w*templates?|plans?|archived?)/|template\.md$")


def is_published(path: str) -> bool:
    return language_of(path) == "markdown" and not is_test_path(path) and not _UNPUBLISHED.search(path)


def links(text: str) -> Iterator[tuple[int, str]]:
    """The line and the target of each, outside code and comments."""
    fence = ""
    for number, line in enumerate(_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n"), 1):
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        elif not fence and ("]" in line or "<a " in line):
            yield from ((number, target) for target in map("".join, _LINK.findall(line)) if target)
