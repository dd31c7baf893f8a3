from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.names.swaps import swaps
from prparty.search.analysis.text.wording import words_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, span, text_of

_TOKEN = regex(r"[A-Za-z_]\w*|\S")
_STRING = regex(r"""'[^']*'|"[^"]*+\"""")
_SETTING = regex(r"""\s*(?:const |let |var )?["']?([\w.@]+)["']? ?(?::=|[=:]) ?(.*[^,;])[,;]?$""")
_LONGEST_BLOCK = 60


def check(code: Code) -> Iterator[Hit]:
    yield from _repeated_values(code)
    for second in code.nodes("if_statement", "if"):
        first = second.prev()
        if first is None or first.kind() != second.kind() or span(second)[1] - first_line(second) > _LONGEST_BLOCK:
            continue
        renamed = _one_difference(text_of(first.field("condition")), text_of(second.field("condition")))
        if renamed is None:
            continue
        old, new = renamed
        original, copy = _TOKEN.findall(first.text()), _TOKEN.findall(second.text())
        # The original never needs the new name, and the copy has taken it on everywhere but once.
        if (
            new not in original
            and len(original) == len(copy)
            and copy.count(old) == 1
            and copy.count(new) >= 2
            and not _is_a_key(copy, copy.index(old))
            and all((was == old) == (now in renamed) for was, now in zip(original, copy, strict=True))
        ):
            lines = second.text().split("\n")
            index = next(index for index, line in enumerate(lines) if old in _TOKEN.findall(line))
            yield Hit(
                first_line(second) + index,
                title=f"`{old}` stands where `{new}` seems meant",
                explanation=f"This block mirrors the one before it with `{new}` for `{old}`, except here.",
                fix=f"Use `{new}`.",
            )


def _is_a_key(tokens: list[str], index: int) -> bool:
    """A key or a keyword is named by whoever reads it, so both blocks rightly use the same one."""
    before, after = tokens[index - 1], "".join(tokens[index + 1 : index + 3])
    return before in "{(," and after.startswith((":", "=")) and after != "=="


def _repeated_values(code: Code) -> Iterator[Hit]:
    """An edit gives a line the value of its neighbour, where each had a value that was named like itself."""
    lines = code.document.lines
    for line, old, new in code.file.digest(swaps) if code is code.file.after else ():
        own = _SETTING.match(lines[line - 1])
        for other in (_SETTING.match(text) for text in lines[max(line - 2, 0) : line + 1]) if own else ():
            if not own or not other or other[1] == own[1] or other[2] != own[2] or new not in own[2]:
                continue
            mine, theirs, was, now = (set(words_in(text)) for text in (own[1], other[1], old, new))
            if mine & theirs and (mine - theirs) & (was - now) and (theirs - mine) & (now - was):
                yield Hit(
                    line,
                    title=f"`{new}` stands where `{old}` seems meant",
                    explanation=f"`{own[1]}` now gets the same value as `{other[1]}` beside it.",
                    fix=f"Use `{old}`.",
                )


def _one_difference(first: str, second: str) -> tuple[str, str] | None:
    one, other = (_TOKEN.findall(_STRING.sub("", text)) for text in (first, second))
    changed = {(old, new) for old, new in zip(one, other, strict=False) if old != new}
    return changed.pop() if len(one) == len(other) and len(changed) == 1 and min(changed)[0].isidentifier() else None


RULE = Rule(
    id="half-edited-copy",
    kind="correctness/logic",
    severity="medium",
    about="""A block copies the one before it with one name replaced, and misses the name in one place.

    So does a line that an edit gives the value of its sibling, as in `max_width = limits.max_height`.
    The two blocks must have their names in the same places, so blocks that only look alike are left alone.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example(
            "box.py",
            "max_height = limits.height\nmax_width = limits.height",
            before="max_height = limits.height\nmax_width = limits.width",
        ),
        Example(
            "box.js",
            "if (width > limit) {\n  warn(width);\n  clip(width);\n}\n"
            "if (height > limit) {\n  warn(height);\n  clip(width);\n}",
        ),
    ),
    near_misses=(
        Example("box.js", "if (a.size) {\n  use({ size: a.size });\n}\nif (a.span) {\n  use({ size: a.span });\n}"),
        Example("find.js", "if (kind) {\n  where('kind', kind);\n}\nif (owner) {\n  narrow(query, kind, owner);\n}"),
        Example("box.js", "if (width) {\n  clip(width);\n}\nif (height) {\n  clip(height, width);\n}"),
    ),
)
