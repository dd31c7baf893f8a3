import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.loops import loops
from prparty.search.analysis.edits.losses import code_edits
from prparty.search.analysis.edits.removals import is_bare_removal
from prparty.search.analysis.edits.safeguards import Safeguard, hit_for, lost_safeguards
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import span

_BATCHES = (
    Safeguard(
        {"python", "ruby"},
        ("batch_size", "chunk_size"),
        regex(r"(?m)\b(?:batch|chunk)_size ?[=:] ?[\w.]+(?=[,)]|$)"),
        title="A bulk operation lost its {0}",
        explanation="All the rows now go in one statement, which on a large table can exhaust memory "
        "or pass the database's limit on parameters.",
        fix="Restore {0}.",
    ),
    Safeguard(
        {"python", "ruby"},
        (".iterator(", "yield_per", "find_each", "in_batches"),
        regex(r"\.(?:iterator\(\w*=?\d*\)|yield_per\(\w+\)|find_each|find_in_batches|in_batches)"),
        title="Rows are no longer read in batches: {0} was removed",
        explanation="The whole result is now held in memory at once, so the process grows with the table.",
        fix="Restore {0}.",
    ),
)
_BULK = Safeguard(
    CODE,
    ("bulk", "many", "_all", "all(", "batch"),
    regex(
        r"\.(?:bulk_(?:create|update|insert_mappings|save_objects)|in_bulk|executemany|bulkCreate|batchInsert"
        r"|(?:create|insert|update|delete)Many|(?:insert|upsert|update|delete)_all|saveAll|batchUpdate"
        r"|CreateInBatches)\b"
    ),
    title="The bulk operation {0} was replaced",
    explanation="Rows that one statement handled are now handled one by one, with a round trip for each.",
    fix="Restore {0}, unless each row needs its own callbacks.",
    severity="low",
    kind="db/n+1",
    spare=4,  # the loop brings some
)
_SET_WISE = regex(r"\b(\w+)\.(?:delete\(\)|update(?=\(\w+=))")


def check(file: FileChange) -> Iterator[Hit]:
    replaced = [hit for hit in lost_safeguards(file, [_BULK]) if _has_new_loop(file, hit.span[0])]
    replaced = replaced or list(_walked(file))
    # A bulk operation takes its batch size with it.
    yield from replaced or lost_safeguards(file, _BATCHES)


def _walked(file: FileChange) -> Iterator[Hit]:
    """A query set that was written as a whole is now walked."""
    for hunk, old, new in file.digest(code_edits) if file.language == "python" else ():
        if "for " in old or not (whole := _SET_WISE.search(old)):
            continue
        walk = re.search(rf"for (\w+) in {whole[1]}:\n(?:.*\n){{0,4}}? *\1\.(?:delete|save)\(", new)
        if walk and is_bare_removal(file, hunk.old_start, spare=2):
            yield hit_for(file, hunk.old_start, whole[0], _BULK)


def _has_new_loop(file: FileChange, line: int) -> bool:
    near = [span(loop.node) for loop in file.after.shared(loops) if file.after.is_changed(loop.node)]
    return any(first - 3 <= line <= last + 3 for first, last in near)


RULE = Rule(
    id="batching-removed",
    kind="db/query",
    severity="medium",
    about="""A batch size, a batched read or a bulk write is taken out of a query that stays.

    The code passes its tests and then fails or crawls on a large table. A bulk write counts only when a loop takes
    its place.""",
    check=EachFile(check),
    languages=CODE,
    fires=(
        Example("a.py", "def drop(old):\n    for it in old:\n        it.delete()", "def drop(old):\n    old.delete()"),
        Example(
            "prices.py",
            before="def store(books):\n    Book.objects.bulk_update(books, ['price'], batch_size=500)",
            after="def store(books):\n    Book.objects.bulk_update(books, ['price'])",
        ),
        Example(
            "mailer.rb",
            before="def send_all\n  User.active.find_each { |user| greet(user) }\nend",
            after="def send_all\n  User.active.each { |user| greet(user) }\nend",
        ),
        Example(
            "Shelf.java",
            before="class Shelf {\n  void put(List<Book> books) {\n    store.saveAll(books);\n  }\n}",
            after="class Shelf {\n  void put(List<Book> books) {\n    for (Book b : books) store.save(b);\n  }\n}",
        ),
    ),
    near_misses=(
        Example(
            "prices.py",
            before="def store(books):\n    Book.objects.bulk_update(books, ['price'], batch_size=500)",
            after="def store(books):\n    Book.objects.bulk_update(books, ['price'], batch_size=BATCH)",
        ),
        Example(
            "prices.py",
            before="def store(books):\n    Book.objects.bulk_update(books, ['price'], batch_size=500)",
            after="def store(books):\n    queue.put(books)",
        ),
    ),
)
