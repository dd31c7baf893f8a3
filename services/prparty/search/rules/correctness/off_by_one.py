from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line, text_of

_THROUGH_LENGTH = regex(
    r"for .{0,60}?\b(\w+) <= (?:([\w.]+)\.(?:length|size\(\))|len\(([\w.]+)\));"
    r"|for (\w+) in range\((?:\d, )?len\(([\w.]+)\) ?\+ ?1\):"
)


def check(code: Code) -> Iterator[Hit]:
    for loop in code.nodes("for_statement"):
        if (match := _THROUGH_LENGTH.match(loop.text())) is None:
            continue
        index, items = filter(None, match.groups())
        body = text_of(loop.field("body"))
        read = next((form for form in (f"{items}[{index}]", f"{items}.get({index})") if form in body), None)
        is_tested = any(test in body for test in (f"{items}.length", f"{items}.size", f"len({items})"))
        is_tested |= bool(read) and any(f"{read}{end}" in body for end in (" = ", "?", " ?", " ||", " ==", " !="))
        # JavaScript gives `undefined`, which the next line may test.
        is_tested |= code.language in JAVASCRIPT and f"= {read};" in body and "if (" in body
        if read and not is_tested:
            yield Hit(
                first_line(loop),
                title=f"The loop reads one past the end of `{items}`",
                explanation=f"In its last round `{index}` equals the length, so `{read}` doesn't exist.",
                fix="Stop before the length.",
            )


RULE = Rule(
    id="off-by-one",
    kind="correctness/logic",
    severity="medium",
    about="""A loop counts up to and including a list's length, and indexes the list with its counter.

    A loop that tests the length again in its body, tests the item or only writes it is left alone.""",
    check=EachSide(check),
    languages=CODE - {"ruby"},
    triggers=("<=", "range("),
    fires=(
        Example("sum.ts", "for (let i = 0; i <= items.length; i++) sum += items[i].price;"),
        Example("sum.py", "for i in range(len(items) + 1):\n    print(items[i])"),
    ),
    near_misses=(
        Example("mix.js", "for (let i = 0; i <= ids.length; i++) { const id = ids[i]; if (id) keep(id); }"),
        Example("cut.js", "for (let i = 0; i <= text.length; i++) take(text[i] ?? END);"),
        Example("sum.ts", "for (let i = 1; i <= items.length; i++) sum += items[i - 1].price;"),
    ),
)
