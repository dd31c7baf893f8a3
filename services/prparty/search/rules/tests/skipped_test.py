from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

# Only marks with no condition and no reason: one that explains itself was a decision.
_SKIP = regex(
    r"^\s*((?:it|test|describe|context|suite)(?:\.\w+)?\.skip(?=\(\s*(?:['\"`]|$))"
    r"|x(?:it|test|describe|context)(?=[( ]['\"`])"
    r"|@(?:pytest\.mark\.skip|unittest\.skip|skip|Disabled|Ignore)(?=(?:\(\))?\s*$)|t\.Skip(?:Now)?\(\)|skip$)"
)
_REASON = regex(r"(?i)\s(?://|#|/\*) |todo|flaky|manual|require|\{ ?\}\)")
_TAKES_CONDITION = regex(r"\.skip\(\s*[^\s'\"`)]")
_COMMENTS = ("//", "#", "*", "/*")


def check(code: Code) -> Iterator[Hit]:
    lines = code.document.lines
    for number, line in code.lines():
        above = lines[number - 2].strip() if number > 1 else ""
        if not (mark := _SKIP.match(line)) or above.startswith((*_COMMENTS, "if ", "unless ", "else", "} else")):
            continue
        written = "\n".join(lines[number - 1 : number + 1])
        if not _REASON.search(written) and not _TAKES_CONDITION.search(written):
            yield Hit(
                number,
                title="A test is switched off, with no reason given",
                explanation=f"With `{mark[1]}` the suite passes without this check, and nothing says until when.",
                fix="Repair the test, or say why it is skipped.",
            )


_ADDS = "%s('adds', () => {\n  expect(add(1, 1)).toBe(2);\n});"
_CLASS = "class CartTest {\n%s  @Test void adds() { assertTrue(add()); }\n}"

RULE = Rule(
    id="skipped-test",
    kind="tests/ineffective",
    severity="low",
    about="""A test is always skipped, and nothing says why.

    Such tests stay off for years. A skip with a condition, a reason or a comment beside it is left alone.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    triggers=("skip", "Skip", "xit", "xtest", "xdescribe", "xcontext", "@Disabled", "@Ignore"),
    fires=(
        Example("cart.test.ts", _ADDS % "it.skip"),
        Example("cart.test.ts", _ADDS % "it.skip", before=_ADDS % "it"),
        Example("CartTest.java", _CLASS % "  @Disabled\n", before=_CLASS % ""),
    ),
    near_misses=(
        Example("cart.spec.ts", "test('pays', () => {\n  test.skip(\n    isMobile,\n    'No till there',\n  );\n});"),
        Example("cart.test.ts", "test.skip('placeholder', () => {});"),
        Example("cart.test.ts", "it.skip('adds', () => {\n  // The till is away until May.\n  add(1, 1);\n});"),
        Example("test_cart.py", "@pytest.mark.skip(reason='needs a till')\ndef test_adds():\n    assert add(1, 1)"),
        Example("cart_test.go", "package cart\nfunc TestAdd(t *testing.T) {\n\tif short {\n\t\tt.Skip()\n\t}\n}"),
    ),
)
