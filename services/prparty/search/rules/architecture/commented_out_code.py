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
_NOTE = regex(r"(?:^| )(?://|#|/\*)|TODO|FIXME")
_OPENING = regex(r"[\w.@ ]{3,80}[(=:]|(?:return|render|if) ")
_TRIFLE = regex(r"import |from \S+ import |const \w+ = require\(|(?:console\.log|print|\w+\.debug|fmt\.Print\w+)\(")
_FEWEST_LINES = 4
_HABIT = 2  # statements that the file held in comments already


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
        is_long = len(texts) >= _FEWEST_LINES and _is_code(texts)
        if not (is_long or _is_spent(block, texts, file)) or _continues_a_comment(file, first):
            continue
        if texts[0] not in file.change.shared(_removed_comments):
            return first, min(block[-1][0], first + 9)
    return None


def _is_spent(block: list[tuple[int, str]], texts: list[str], file: FileChange) -> bool:
    """Code that is merely switched off may be meant to come back. An import, a print or a replaced line isn't."""
    if not texts or not file.shared(_removed_code).issuperset(texts) or any(map(_NOTE.search, texts)):
        return False
    added, opening = file.shared(_added_code), _OPENING.match(texts[0])
    beside = (added.get(number, "") for number in (block[0][0] - 1, block[-1][0] + 1))
    is_replaced = opening is not None and any(line.startswith(opening[0]) for line in beside)
    return (is_replaced or all(map(_TRIFLE.match, texts))) and file.shared(_earlier_statements) < _HABIT


def _added_code(file: FileChange) -> dict[int, str]:
    return {number: line.strip() for number, line in file.added}


def _removed_code(file: FileChange) -> set[str]:
    return {line.strip() for _, line in file.removed}


def _earlier_statements(file: FileChange) -> int:
    comments = filter(None, map(_COMMENT.match, file.before.document.lines))
    return sum(bool(_STATEMENT.fullmatch(comment[1].strip())) for comment in comments)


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
    about="""Four new lines of comment hold nothing but code, or an old line stays as a comment beside the new one.

    They are left from a trial, as is an import or a debugging print that is commented out. The rule leaves alone a
    block with any prose in it, and one that only moved. In a file that held such comments already, only a block of
    four lines counts. It speaks once for a change.""",
    check=AllFiles(check, digest=_first_block),
    languages=CODE,
    fires=(
        Example("cart.js", _BLOCK),
        Example("cart.rb", "# pay(cart)\npay(cart, tax)", "pay(cart)"),
        Example("cart.py", "# import json\npay(cart)", "import json\npay(cart)"),
    ),
    near_misses=(
        Example("cart.py", "# check(cart)\npay(cart)", "check(cart)\npay(cart)"),
        Example("cart.py", "# Until tax is settled:\n# pay(cart, tax)\npay(cart)", "pay(cart, tax)"),
        Example(
            "cart.py",
            "# check(cart)\n\n# pay(cart)\n\n\n\n# print(cart)",
            "# check(cart)\n\n# pay(cart)\n\n\n\nprint(cart)",
        ),
        Example("cart.js", f"// To charge tax as well\n{_BLOCK}"),
        Example("cart.js", f"// Off until we charge tax (next year)\n{_BLOCK}"),
    ),
)
