import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import edited_scopes, is_rewritten
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.functions import Function

_SIZE_TEST = regex(r"\blen\(([\w.]+)\) *[<>=!]|([\w.]+)\.(?:size\(\)|length) *[<>=!]|([\w.]+)\.isEmpty\(\)")
_CHECKED_ASSERTION = regex(r", ok :?= ([\w.\[\]\"]{1,60}\.\([\w.*\[\]]+\))")
_CUE = regex(r"len\(|\.size\(|\.length|\.isEmpty|, ok ")
_LONGEST_LINE = 300


def check(file: FileChange) -> Iterator[Hit]:
    for number, line in file.removed:
        if not _CUE.search(line):
            continue
        match = _SIZE_TEST.search(line[:_LONGEST_LINE]) or _CHECKED_ASSERTION.search(line[:_LONGEST_LINE])
        pairs = (
            [pair for pair in file.shared(edited_scopes) if pair[0].span[0] <= number <= pair[0].span[1]]
            if match
            else []
        )
        if match and pairs and not is_rewritten(*pairs[-1], file):
            value, new = match[match.lastindex or 0], pairs[-1][1]
            find = _unchecked_assertion if value.endswith(")") else _unchecked_index
            if hit := find(value, file.before.line_map.follow(number), new, file):
                yield hit


def _lines_from(start: int, function: Function, file: FileChange) -> Iterator[tuple[int, str]]:
    """The few lines that a test at `start` would have protected."""
    return enumerate(file.after.document.lines[start - 1 : min(function.span[1], start + 10)], start)


def _unchecked_index(value: str, start: int, function: Function, file: FileChange) -> Hit | None:
    text = function.node.text()
    if (
        any(value in match.groups() for match in _SIZE_TEST.finditer(text))
        or f"if {value}" in text
        or f"not {value}" in text
    ):
        return None
    index = re.compile(rf"(?<![\w.]){re.escape(value)}(?:\[(?:-?\d+|len\([\w.]+\) ?- ?1)\]|\.get\(\d+\))")
    for number, line in _lines_from(start, function, file):
        if (use := index.search(line)) and use[0] in file.source.before:
            return Hit(
                number,
                title=f"`{use[0]}` is read without the check of its length that it had",
                explanation=f"When `{value}` is too short, this line fails.",
                fix=f"Restore the check, unless `{value}` is always long enough.",
            )
    return None


def _unchecked_assertion(value: str, start: int, function: Function, file: FileChange) -> Hit | None:
    for number, line in _lines_from(start, function, file):
        if value in line and "," not in line.partition("= ")[0][-12:]:
            return Hit(
                number,
                title=f"The assertion `{value}` is no longer checked",
                explanation="When the value is nil or of another type, this line panics.",
                fix="Use the form with `ok`.",
            )
    return None


RULE = Rule(
    id="bounds-check-removed",
    kind="correctness/logic",
    severity="low",
    about="""A test of a length is removed while a fixed index stays, or a Go type assertion loses its `ok`.

    It is left alone while the function tests the value in any other way, or when the function is rewritten.""",
    check=EachFile(check),
    languages={"python", "go", "java"},
    whole_files=True,
    fires=(
        Example(
            "host.py",
            before="def port(parts):\n    if len(parts) < 2:\n        return 80\n    return parts[1]",
            after="def port(parts):\n    return parts[1]",
        ),
        Example(
            "name.go",
            before="package a\nfunc Name(v any) string {\n\ts, ok := v.(string)\n\tmust(ok)\n\treturn s\n}",
            after="package a\nfunc Name(v any) string {\n\treturn v.(string)\n}",
        ),
    ),
    near_misses=(
        Example(
            "host.py",
            before="def first(parts):\n    if len(parts) > 0:\n        return parts[0]",
            after="def first(parts):\n    if parts:\n        return parts[0]",
        ),
    ),
)
