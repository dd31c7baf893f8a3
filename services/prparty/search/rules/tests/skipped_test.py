from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE

# Only marks with no condition and no reason: one that explains itself was a decision.
_SKIP = regex(
    r"^\s*((?:it|test|describe|context|suite)(?:\.\w+)?\.skip(?=\(\s*(?:['\"`]|$))"
    r"|x(?:it|test|describe|context)(?=[( ]['\"`])"
    r"|@(?:pytest\.mark\.skip|unittest\.skip|skip|Disabled|Ignore)(?=(?:\(\))?\s*$)|t\.Skip(?:Now)?\(\)|skip$)"
)
_REASON = regex(r"(?i)\s(?://|#|/\*) |todo|flaky|manual|require|\{ ?\}\)")
_HABIT = 3  # skips; a file with so many holds tests that are run by hand
_COMMENTS = ("//", "#", "*", "/*")


def check(code: Code) -> Iterator[Hit]:
    lines = code.document.lines
    for number, line in code.lines():
        above = lines[number - 2].strip() if number > 1 else ""
        if not (mark := _SKIP.match(line)) or above.startswith((*_COMMENTS, "if ", "unless ", "else", "} else")):
            continue
        is_new_test = code is code.file.after and code.line_map.is_changed(number + 1)
        if is_new_test and code.file.digest(_old_skips) >= _HABIT:
            continue
        if not _REASON.search("\n".join(lines[number - 1 : number + 1])):
            yield Hit(
                number,
                title="A test is switched off, with no reason given",
                explanation=f"With `{mark[1]}` the suite passes without this check, and nothing says until when.",
                fix="Repair the test, or say why it is skipped.",
            )


def _old_skips(file: FileChange) -> int:
    return sum(_SKIP.match(line) is not None for line in file.source.before.split("\n"))


_SKIPPED = "xit('%s', () => {\n  weigh();\n});\n"
_BY_HAND = "".join(_SKIPPED % name for name in ("tea", "milk", "rice"))

RULE = Rule(
    id="skipped-test",
    kind="tests/ineffective",
    severity="low",
    about="""A test is skipped always, and nothing says why.

    Such tests stay off for years. A skip with a condition, a reason or a comment beside it is left alone.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    triggers=("skip", "Skip", "xit", "xtest", "xdescribe", "xcontext", "@Disabled", "@Ignore"),
    fires=(
        Example("cart.test.ts", "it.skip('adds', () => { expect(add(1, 1)).toBe(2); });"),
        Example("CartTest.java", "class CartTest {\n  @Disabled\n  @Test void adds() { assertTrue(add()); }\n}"),
    ),
    near_misses=(
        Example("cart.test.ts", "test.skip('placeholder', () => {});"),
        Example("scales.test.js", _BY_HAND + _SKIPPED % "salt", before=_BY_HAND),
        Example("cart.test.ts", "it.skip('adds', () => {\n  // The till is away until May.\n  add(1, 1);\n});"),
        Example("test_cart.py", "@pytest.mark.skip(reason='needs a till')\ndef test_adds():\n    assert add(1, 1)"),
        Example("cart_test.go", "package cart\nfunc TestAdd(t *testing.T) {\n\tif short {\n\t\tt.Skip()\n\t}\n}"),
    ),
)
