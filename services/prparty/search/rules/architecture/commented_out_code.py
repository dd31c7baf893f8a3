from collections.abc import Iterator
from itertools import groupby

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import listed
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE

_COMMENT = regex(r"\s*(?://|#)(?![/!:])(.{0,300})$")
_STATEMENT = regex(r"(?:(?:const|let|var|return|await) )?[\w.\[\], ]{1,80}(?: [:+]?= \S.*|\w\(.*[(){,;])|.*\) [{]")
_FRAGMENT = regex(r".*[;{}(),\[\]]|(?:if|elif|else|for|def|try|except|with)\b.*:|end|else|(?:return|def)\b.*|.* = .*")
_PROSE = regex(r"[A-Z][a-z]+(?: [a-z]+){2}")
_FEWEST_LINES = 4


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    found = [(file.path, lines) for file in files if (lines := file.digest(_first_block)) and is_kept_tidy(file)]
    for path, lines in found[:1]:
        others = listed(other for other, _ in found[1:])
        yield Hit(
            lines,
            title="Code is left in comments",
            explanation="Nothing runs or checks these lines and no note says why they are kept, so they go stale "
            "and readers must guess whether they matter." + (f" The same goes for {others}." if others else ""),
            fix="Delete them, since version control keeps them, or say why they stay.",
            path=path,
        )


def _first_block(file: FileChange) -> Span | None:
    comments = [(number, match[1]) for number, line in file.added if (match := _COMMENT.match(line))]
    for _, run in groupby(enumerate(comments), lambda each: each[1][0] - each[0]):
        block = [comment for _, comment in run]
        first, texts = block[0][0], [text.strip() for _, text in block if text.strip()]
        if len(texts) < _FEWEST_LINES or not _is_code(texts) or _continues_a_comment(file, first):
            continue
        if texts[0] not in file.change.shared(_removed_comments):
            return first, min(block[-1][0], first + 9)
    return None


def _is_code(texts: list[str]) -> bool:
    """One line of prose makes it an example, or gives the reason."""
    if _PROSE.match(texts[0]):
        return False
    statements = [text for text in texts if _STATEMENT.fullmatch(text)]
    return len(statements) >= 2 and all(text in statements or _FRAGMENT.fullmatch(text) for text in texts)


def _continues_a_comment(file: FileChange, line: int) -> bool:
    """A note just above, even with a blank line between, may say why the code is kept."""
    return any(map(_COMMENT.match, file.after.document.lines[max(line - 3, 0) : line - 1]))


def _removed_comments(change: WholeChange) -> set[str]:
    lines = (line for file in change.files.values() for _, line in file.removed)
    return {match[1].strip() for line in lines if (match := _COMMENT.match(line))}


_BLOCK = "// const tax = rate(cart);\n// if (tax > 0) {\n//   cart.add(tax);\n// }\npay(cart);"

RULE = Rule(
    id="commented-out-code",
    kind="architecture/dead_code",
    severity="low",
    about="""Four or more new lines of comment hold nothing but code.

    They are left from a trial. The rule leaves alone a block with any prose in it, and one that only moved.
    It speaks once for a change.""",
    check=AllFiles(check, digest=_first_block),
    languages=CODE,
    fires=(Example("cart.js", _BLOCK),),
    near_misses=(
        Example("cart.js", f"// To charge tax as well\n{_BLOCK}"),
        Example("cart.js", f"// Off until we charge tax (next year)\n{_BLOCK}"),
    ),
)
