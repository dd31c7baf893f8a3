"""The links of a Markdown page."""

from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.syntax.languages import is_test_path, language_of

_LINK = regex(
    r"``.{1,500}?``|`[^`]*`|<!--.{0,500}?-->|(?<!\\)\]\(<?([^\s()<>]{1,500})[>\s)]"
    r"|^ {0,3}\[[^\]^]{1,200}\]: +([^\s<>]+)(?: +[\"'(].*)?$"
    r'|<a href="(#[^"\s]{1,500})"'
)
_FENCE = regex(r"[\s>*+-]*+(?:\d+\. +)?(```++(?!.*`)|~~~+)")  # perhaps in a quote or a list
# Lines indented below a list's item, an admonition, a tab or a tag are text. Below anything else they are code.
_HOLDS_TEXT = regex(r"[*+-] |\d+[.)] |[!?=:]{3}|<|\[\^|: ")
_COMMENT = regex(r"(?ms)^[ \t]*+<!--.*?(?:-->|\Z)")
# A template's links are meant for where its copies go, and a plan's for files yet to come.
_UNPUBLISHED = regex(r"(?i)(?:^|/)(?:\.(?!github/)\w+|\w*templates?|plans?|archived?)/|template\.md$")


def is_published(path: str) -> bool:
    return language_of(path) == "markdown" and not is_test_path(path) and not _UNPUBLISHED.search(path)


def links(text: str) -> Iterator[tuple[int, str]]:
    """The line and the target of each, outside code and comments."""
    fence, holds_text = "", False
    for number, line in enumerate(_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n"), 1):
        if not fence and line[:4].strip() and line[0] != "\t":
            holds_text = _HOLDS_TEXT.match(line.lstrip()) is not None or (holds_text and line[0] == " ")
        is_code = fence or (line.startswith(("    ", "\t")) and not holds_text)
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        elif not is_code and ("]" in line or "<a " in line):
            yield from ((number, target) for target in map("".join, _LINK.findall(line)) if target)
