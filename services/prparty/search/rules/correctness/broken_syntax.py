import json
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.document import Document
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import leaves

_PAIRS = ("()", "[]", "{}")
# Many tools allow comments and last commas in their own JSON files.
_STRICT_JSON = regex(
    r"(?:^|/)(?:package|composer|manifest|app)\.json$|(?i:locale|i18n|lang|translation|messages).*\.json$"
)


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or "\n<<<<<<< " in file.source.after:
        return
    before, after = file.source.before, file.source.after
    if _STRICT_JSON.search(file.path):
        if (error := _json_error(after)) and not (before and _json_error(before)):
            yield _hit(error.lineno, error.msg)
    elif file.after.language in CODE - {"python"} and _surplus(after) != _surplus(before):
        pair = _unmatched(file.after.document)
        if pair and not _unmatched(file.before.document) and not file.before.document.syntax_errors:
            yield _hit(file.source.hunks[0].new_start, f"its `{pair[0]}` and `{pair[1]}` don't pair up")


def _json_error(text: str) -> json.JSONDecodeError | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error
    return None


def _surplus(text: str) -> list[int]:
    return [text.count(opening) - text.count(closing) for opening, closing in map(tuple, _PAIRS)]


def _unmatched(document: Document) -> str:
    """A grammar can lag behind its language, so an error in the tree proves less than a bracket with no partner."""
    tokens = [leaf for leaf in leaves(document.root) if not leaf.is_named()]
    is_faulty = document.syntax_errors or any(not token.text() and token.kind() in ")]}" for token in tokens)
    surplus = _surplus("".join(token.text() for token in tokens))
    return next((pair for pair, count in zip(_PAIRS, surplus, strict=True) if count and is_faulty), "")


def _hit(line: int, reason: str) -> Hit:
    return Hit(
        line,
        title=f"The file no longer parses: {reason}",
        explanation="Nothing that loads the file can use any of it.",
        fix="Correct the syntax.",
    )


RULE = Rule(
    id="broken-syntax",
    kind="correctness/other",
    severity="high",
    about="""A source file has a bracket with no partner, or a manifest or translation file is no longer JSON.

    A file that didn't parse before is left alone. Python has `python-slip`.""",
    check=EachFile(check),
    languages=CODE | {"json"},
    whole_files=True,
    fires=(
        Example(
            "sum.ts",
            before="function a() {\n  if (b) {\n    c();\n  }\n}",
            after="function a() {\n  if (b) {\n    c();\n}",
        ),
        Example("package.json", before='{"name": "shop"}', after='{"name": "shop",}'),
    ),
    near_misses=(
        Example("sum.ts", before="const a = 1;", after="const a = '(' + /[{]/.source; // :)"),
        Example("tsconfig.json", before="{}", after='{"strict": true, // for now\n}'),
    ),
)
