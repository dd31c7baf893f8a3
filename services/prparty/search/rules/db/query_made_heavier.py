import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import counterpart
from prparty.search.analysis.edits.hunks import added_code
from prparty.search.analysis.edits.removals import edit_at, is_explained
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_LOADS_ALL = "Every matching row is now loaded into memory, where the database used to give just the answer."
# What the old line had, what the new line has in its place, and what that costs.
_TRADES = (
    (
        regex(r"\b(\w+\.\w+)_id\b"),
        r"{0}\.(?:id|pk)\b",
        "The id is on the row already. Going through the relation costs a query.",
    ),
    (regex(r"([\w.]{1,80})\.count\(\)"), r"\blen\({0}(?:\.all\(\))?\)", _LOADS_ALL),
    (regex(r"(\w+\)?)\.exists\(\)"), r"(?:if|and|or|not) .*{0}(?:\.all\(\))?(?::| and | or )", _LOADS_ALL),
    (regex(r"(\w+\)?)\.(?:count|size)\b(?!\()"), r"{0}\.(?:to_a|all)\.(?:size|length|count)", _LOADS_ALL),
    (regex(r"(\w+\)?)\.exists\?"), r"{0}\.present\?", _LOADS_ALL),
    (regex(r"\.pluck\(:(\w+)\)"), r"\.(?:map|collect)\(&:{0}\)", _LOADS_ALL),
    (regex(r"(\w+\)?)\.count\b(?!\()"), r"{0}\.length", _LOADS_ALL),
    (regex(r"\b(\w+\.\w+)_count\b"), r"{0}\.count\b", "The row has the number already. Counting costs a query."),
    (
        regex(r"(\w+)\.(?:count|exists)(?:By\w+)?\("),
        r"{0}\.find(?:Many|All|By)\w*\(.*\)\.(?:length|size|isEmpty)\b",
        _LOADS_ALL,
    ),
)
_CUE = regex(r"_(?:id|count)\b|\.(?:count|exists|size|pluck)")
_LIMIT = regex(r"\)\[:\d{1,2}\]|\.limit\(\d{1,2}\)")
_LONGEST_LINE = 300


def check(file: FileChange) -> Iterator[Hit]:
    # Elsewhere, reading a relation or a length makes no query.
    is_lazy = file.language in ("python", "ruby") or file.path.endswith(".erb")
    trades = _TRADES if is_lazy else _TRADES[-1:]
    for number, line in file.removed if not file.is_deleted else ():
        for cheap, costly, explanation in trades if _CUE.search(line) else ():
            if (old := cheap.search(line[:_LONGEST_LINE])) is None:
                continue
            place = counterpart(file, number)
            now = "".join(file.after.document.lines[place - 1 : place])[:_LONGEST_LINE]
            pattern = costly.format(re.escape(old[1]))
            if (
                old[0] not in now
                and old[1] in now
                and (new := re.search(pattern, now))
                and not re.search(pattern, line[:_LONGEST_LINE])
                and not _was_loaded_already(old, number, file)
                and _is_unexplained(number, file)
                and not _gains_limit(file)
            ):
                yield Hit(
                    place, f"`{excerpt(new[0])}` costs more than `{old[0]}` did", explanation, f"Restore `{old[0]}`."
                )


def _gains_limit(file: FileChange) -> bool:
    """A query that now stops after a few rows is cheap to load."""
    return len(_LIMIT.findall(file.added_text)) > len(_LIMIT.findall(file.removed_text))


def _is_unexplained(number: int, file: FileChange) -> bool:
    edit = edit_at(file, number)
    return not (edit and edit.takes_other_input) and not is_explained(file, number)


def _was_loaded_already(cheap: re.Match[str], number: int, file: FileChange) -> bool:
    """Code that reads the rows or the relation anyway pays nothing more. Nor does one whose attribute was renamed."""
    edit, value = edit_at(file, number), re.escape(cheap[1])
    if cheap[0].endswith("_id") and cheap[0].startswith("self.") and f"{cheap[1]} = " in _written(file):
        return True
    reading = rf"{value}\.(?!id\b|pk\b)\w" if cheap[0].endswith("_id") else rf"\bin {value}\b|{value}\.(?:each|map)\b"
    return edit is not None and re.search(reading, edit.new) is not None


def _written(file: FileChange) -> str:
    return "\n".join(file.change.shared(added_code))


RULE = Rule(
    id="query-made-heavier",
    kind="db/query",
    severity="low",
    about="""A line swaps a cheap question for one that loads rows: `len` for `count`, or `.owner.id` for `.owner_id`.

    Both give the same answer, so no test notices.""",
    check=EachFile(check),
    languages=CODE | {"html"},
    fires=(
        Example("row.html.erb", before="<%= shelf.books_count %>", after="<%= shelf.books.count %>"),
        Example("a.ts", before="n = await books.count(due);", after="n = (await books.findMany(due)).length;"),
        Example("books.py", before="total = books.count()", after="total = len(books)"),
        Example("books.rb", before="mine = book.owner_id == me", after="mine = book.owner.id == me"),
    ),
    near_misses=(
        Example(
            "books.py", before="books = find()\ntotal = books.count()", after="books = find()[:2]\ntotal = len(books)"
        ),
        Example("books.py", before="total = books.count()", after="total = len(titles)"),
    ),
)
