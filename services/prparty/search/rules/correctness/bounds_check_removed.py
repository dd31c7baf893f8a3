import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import edited_scopes, hunk_at
from prparty.search.analysis.edits.hunks import sides_of
from prparty.search.analysis.edits.removals import edit_at, has_moved, is_bare_removal
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.functions import Function

_SIZE_TEST = regex(r"\blen\(([\w.]+)\) *[<>=!]|([\w.]+)\.(?:size\(\)|length) *[<>=!]|([\w.]+)\.isEmpty\(\)")
_CHECKED_ASSERTION = regex(r", ok :?= ([\w.\[\]\"]{1,60}\.\([\w.*\[\]]+\))")
# A word to look for, a test, what it makes safe, and when that fails.
_PRECONDITIONS = (
    (" in ", regex(r"""(?<![\w.])([\w."']+) (?:not )?in ([\w.]+)"""), r"\b{1}\[{0}\](?! =)", "the key is missing"),
    ("containsKey", regex(r"\b(\w+)\.containsKey\((\w+)\)"), r"\b{0}\.get\({1}\)", "the key is missing"),
    ("isPresent", regex(r"\b(\w+)\.isPresent\(\)"), r"\b{0}\.get\(\)", "it is empty"),
    (" 0", regex(r"(?<![\w.])([\w.]+) (?:[!=<]=|>) 0\b"), r"[/%] {0}\b", "the divisor is zero"),
    ("if ", regex(r"if (?:not )?([\w.]+)(?::| else| and| or)"), r"\b{0}\[-?\d\]|/ {0}\b", "it is empty or zero"),
)
_CUE = regex(r"len\(|\.size\(|\.length|\.isEmpty|, ok ")
_OF_ANOTHER_PACKAGE = regex(r"[a-z]+\.[A-Z]\w*\.\(")
_CALLED = regex(r"(\w+)\(")
_LONGEST_LINE = 300


def check(file: FileChange) -> Iterator[Hit]:
    for number, line in file.removed:
        yield from _preconditions_removed(number, line[:_LONGEST_LINE], file)
        if not _CUE.search(line):
            continue
        match = _SIZE_TEST.search(line[:_LONGEST_LINE]) or _CHECKED_ASSERTION.search(line[:_LONGEST_LINE])
        pairs = [pair for pair in file.shared(edited_scopes) if pair[0].holds(number)] if match else []
        if match and pairs and _is_bare(match[match.lastindex or 0], number, file):
            value, new = match[match.lastindex or 0], pairs[-1][1]
            find = _unchecked_assertion if value.endswith(")") else _unchecked_index
            if hit := find(value, file.before.line_map.follow(number), new, file):
                yield hit


def _preconditions_removed(number: int, line: str, file: FileChange) -> Iterator[Hit]:
    for cue, test, form, failure in _PRECONDITIONS if "if " in line else ():
        match = test.search(line) if cue in line else None
        pairs = [pair for pair in file.shared(edited_scopes) if pair[0].holds(number)] if match else []
        if not match or not pairs:
            continue
        old, new = (function.node.text() for function in pairs[-1])
        use = re.compile(form.format(*map(re.escape, match.groups())))
        is_retested = any(other.groups() == match.groups() for other in test.finditer(new))
        if is_retested or new.count("if ") > old.count("if "):
            continue
        if not all(_is_bare(value, number, file, spare=0) for value in match.groups()):
            continue
        for place, text in _lines_from(file.before.line_map.follow(number), pairs[-1][1], file):
            if (found := use.search(text)) and found[0] in old:
                yield Hit(
                    place,
                    title=f"`{found[0].lstrip('/% ')}` is used without the check that it had",
                    explanation=f"When {failure}, this line fails.",
                    fix="Restore the check, unless that can no longer happen.",
                )
                break


def _is_bare(value: str, number: int, file: FileChange, spare: int = 1) -> bool:
    """The test goes, and the value is made just as it was."""
    edit = edit_at(file, number)
    if edit is None or has_moved(file, number):
        return False
    if re.search(rf"\bif\b.*(?<![\w.]){re.escape(value)}\.is", sides_of(file, hunk_at(file, number))[1]):
        return False  # the test only takes another form
    setting = re.compile(rf"(?<![\w.]){re.escape(value)}(?:, \w+)? :?= (.*)")
    was, now = setting.findall(edit.old), setting.findall(edit.new)
    producers = [name for source in was for name in _CALLED.findall(source)]
    return was == now and is_bare_removal(file, number, spare=spare, relies_on=producers)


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
    if _OF_ANOTHER_PACKAGE.match(value) and f'{value.partition(".")[0]}"' in file.source.after.partition("func ")[0]:
        return None  # a library's own variable keeps its type
    for number, line in _lines_from(start, function, file):
        if value in line and "," not in line.partition("= ")[0][-12:]:
            return Hit(
                number,
                title=f"The assertion `{value}` is no longer checked",
                explanation="When the value is nil or of another type, this line panics.",
                fix="Use the form with `ok`.",
            )
    return None


_MAYBE = "class A {{ void f() {{\nif ({}) return;\nfeed(pet.get());\n}} }}"
_LIBRARY = 'package a\nimport "image"\nfunc Use() {{\n\t{} image.Black.(Filler)\n{}\tfill(t)\n}}'

RULE = Rule(
    id="bounds-check-removed",
    kind="correctness/logic",
    severity="low",
    about="""A test of a length, a key or a divisor is removed while its use stays, or a type assertion loses `ok`.

    It is left alone while the function tests the value in any other way, or when the value or the function is
    made differently.""",
    check=EachFile(check),
    languages={"python", "go", "java"},
    whole_files=True,
    fires=(
        Example(
            "a.py", "def size(d):\n    return d['n']", before="def size(d):\n    if 'n' in d:\n        return d['n']"
        ),
        Example("a.py", "def mean(t, n):\n    return t / n", before="def mean(t, n):\n    return t / n if n else 0"),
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
        Example("A.java", _MAYBE.format("pet.isEmpty()"), before=_MAYBE.format("!pet.isPresent()")),
        Example("a.go", _LIBRARY.format("t :=", ""), before=_LIBRARY.format("t, ok :=", "\tmust(ok)\n")),
        Example(
            "a.py",
            "def share(n, most):\n    top = max(1, most)\n    return n / top",
            before="def share(n, most):\n    top = most\n    return n / top if top else 0",
        ),
        Example(
            "host.py",
            before="def first(parts):\n    if len(parts) > 0:\n        return parts[0]",
            after="def first(parts):\n    if parts:\n        return parts[0]",
        ),
    ),
)
