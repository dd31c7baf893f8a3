from collections.abc import Iterator

from prparty.domain.changes import merge_spans
from prparty.search.analysis.database.queries import is_one_off
from prparty.search.analysis.testing.reach import removed_program_lines
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.complexity import complexity
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, first_line

_TOO_MANY_PATHS = 20
_SHARP_GROWTH = 10
_DEEP = 4
_TRIVIAL = 8  # characters; such a line stands everywhere


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or sum(hunk.new_count for hunk in file.source.hunks) < _SHARP_GROWTH or is_one_off(file.after):
        return
    for old, new in file.edited_functions:
        if new.span[1] - new.span[0] < old.span[1] - old.span[0] + _SHARP_GROWTH:
            continue
        before, after = complexity(old), complexity(new)
        has_grown = after.paths >= max(_TOO_MANY_PATHS, before.paths + _SHARP_GROWTH, before.paths * 3 // 2)
        if has_grown and after.nesting >= _DEEP and _is_one_piece(file, new) and not _was_moved_in(file, new):
            yield Hit(
                first_line(new.node),
                title=f"`{new.name}` grows from {before.paths} paths to {after.paths}",
                explanation=f"With its branches nested {after.nesting} deep, `{new.name}` is now hard to "
                "test, and each later edit has to hold all its paths in mind.",
                fix=f"Move the new branches of `{new.name}` into a function of their own, or return early.",
            )


def _was_moved_in(file: FileChange, function: Function) -> bool:
    """Most of its lines stood elsewhere before, so their paths aren't new."""
    first, last = function.span
    lines = [line.strip() for line in file.after.document.lines[first - 1 : last] if len(line.strip()) > _TRIVIAL]
    return sum(map(file.change.shared(removed_program_lines).__contains__, lines)) * 2 > len(lines)


def _is_one_piece(file: FileChange, function: Function) -> bool:
    """A component or a factory is already divided into the functions that it holds."""
    inner = (each for each in file.after.functions if each is not function and contains(function.node, each.node))
    lines = merge_spans([each.span for each in inner])
    return sum(last - first for first, last in lines) * 4 < function.span[1] - function.span[0]


_SIMPLE = "def price(order):\n    total = 0\n"
_NESTED = """\
    for line in order.{0}:
        if line.taxed:
            if line.local:
                if line.reduced and line.food:
                    total += 1
"""
_FLAT = "    if order.{0}:\n        total += 1\n"
_GROWN = "".join(map(_NESTED.format, ("goods", "services", "fees", "gifts")))

RULE = Rule(
    id="complexity-growth",
    kind="architecture/complexity",
    severity="low",
    about="""One change makes a function much harder to follow.

    It fires when a function gains at least 10 paths and half as many again as it had, ends with 20 or more, and
    nests 4 deep. A long but flat list of cases is left alone, as are a script, a migration, moved code and a function
    that is made of inner functions.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    fires=(Example("prices.py", _SIMPLE + _GROWN, _SIMPLE),),
    near_misses=(
        Example("prices.py", _SIMPLE + _GROWN, f"{_SIMPLE}\ndef tally(order):\n{_GROWN}".replace("    ", "  ")),
        Example("prices.py", _SIMPLE + "".join(_FLAT.format(f"fee_{n}") for n in range(22)), _SIMPLE),
    ),
)
