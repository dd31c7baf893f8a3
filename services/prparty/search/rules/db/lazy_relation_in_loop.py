from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.loops import Loop, has_effect, loops
from prparty.search.analysis.control.paths import is_conditional
from prparty.search.analysis.database.queries import is_one_off, is_queryset
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import first_line, text_of

_LOADS_MORE = regex(r"related|values|joinedload|selectinload|options|includes|preload|eager_load|pluck|with_|\[:\d\]")
# Loading the relation with the rows doesn't serve a narrower query on it.
_READS_MANY = ("all", "count", "exists")
# Only a row has these; a date, a string or a file doesn't.
_OF_A_ROW = ("id", "pk", "name", "title", "email", "username", "slug")
_FILES = (
    "file",
    "image",
    "avatar",
    "photo",
    "logo",
    "cover",
    "data",
    "upload",
    "attachment",
    "document",
    "class",
    "status",
    "state",
    "type",
    "kind",
)


def check(code: Code) -> Iterator[Hit]:
    for loop in code.shared(loops):
        read = next(_relations_read(loop, code), None)
        if read is None or not loop.grows_with_data or is_one_off(code) or loop.acts:
            continue
        if any(map(has_effect, code.document.calls(within=loop.body))):
            continue
        origins = [origin.text() for origin in loop.origins]
        if any(map(is_queryset, origins)) and not any(map(_LOADS_MORE.search, origins)):
            node, relation, is_many = read
            loader = "includes" if code.language == "ruby" else "prefetch_related" if is_many else "select_related"
            if ".query." in "".join(origins):
                loader = "selectinload"
            if node.text().endswith("count"):
                loader = "group(…).count" if code.language == "ruby" else "annotate(Count(…))"
            yield Hit(
                first_line(node),
                title=f"`{relation}` is fetched separately for each row of `{loop.label}`",
                explanation="The query behind the loop doesn't load that relation, "
                "so each row costs another round trip.",
                fix=f"Load it with the rows, using `{loader}`.",
                key=relation.partition(".")[2],
            )


def _relations_read(loop: Loop, code: Code) -> Iterator[tuple[SgNode, str, bool]]:
    """Each `item.relation.something` that every round reads, and whether the relation holds many rows."""
    is_ruby = code.language == "ruby"
    for node in code.document.nodes("call" if is_ruby else "attribute", within=loop.body):
        item, _, rest = node.text()[:100].partition("(")[0].partition(".")
        relation, _, last = rest.partition(".")
        is_many = last in _READS_MANY and (relation.endswith("s") if is_ruby else text_of(node.next()).startswith("()"))
        is_one = last in _OF_A_ROW and not relation.endswith(_FILES)
        if (
            item in loop.items
            and (is_many or is_one)
            and not relation.startswith("_")
            and not is_conditional(node, loop.body, code.grammar)
        ):
            yield node, f"{item}.{relation}", is_many


RULE = Rule(
    id="lazy-relation-in-loop",
    kind="db/n+1",
    severity="medium",
    about="""A loop over a query's rows reads a relation that the query didn't load.

    Django, SQLAlchemy and Rails then fetch it row by row. Only a query built in the same function counts, since any
    other may already load it. A loop that writes or sends something for each row is left alone.""",
    check=EachSide(check),
    languages={"python", "ruby"},
    triggers=(".objects.", ".query.", ".where", ".all", ".order"),
    whole_files=True,
    fires=(
        Example("books.py", "def authors():\n    return [book.author.name for book in Book.objects.all()]"),
        Example("books.rb", "def counts\n  Book.where(sold: true).map { |book| book.reviews.count }\nend"),
    ),
    near_misses=(
        Example("books.py", "def file():\n    for book in Book.objects.all():\n        archive(book.author.name)"),
        Example("books.rb", "def initials\n  Book.all.map { |book| book.title.first }\nend"),
        Example(
            "books.py", "def names():\n    return [b.author.name for b in Book.objects.all().select_related('author')]"
        ),
        Example("books.py", "def years():\n    return [book.published.year for book in Book.objects.all()]"),
    ),
)
