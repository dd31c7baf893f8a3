import re
from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import counterpart
from prparty.search.analysis.edits.removals import edit_at, is_bare_removal, is_explained
from prparty.search.analysis.edits.safeguards import Safeguard, hit_for, lost_safeguards
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Call, as_call
from prparty.syntax.functions import Function
from prparty.syntax.languages import is_test_path, language_of
from prparty.syntax.nodes import enclosing, span, text_of

_LOADERS = {
    "python": (
        *("select_related", "prefetch_related", "prefetch_related_objects"),
        *("joinedload", "selectinload", "subqueryload", "contains_eager", "joinedload_all", "subqueryload_all"),
        *("undefer", "undefer_group"),
    ),
    "ruby": ("includes", "preload", "eager_load"),
}
_PLAIN = ("all", "filter", "get", "where", "order", "order_by", "first", "one", "find", "objects", "query")
# With these a query gives no model instances, or names its own columns.
_NO_ROWS = frozenset({"exists", "count", "values", "values_list", "only", "annotate", "aggregate", "pluck", "ids"})
_MOST_NEW_NAMES = 3
_MOST_CALLS = 50
_USED = regex(r"(?:\.|\b(?:belongs_to|has_one|has_many) :)(\w+)")
_COLUMN = regex(r"[\w.'\"]+$")
_READ = regex(r"(?:\.|\b(?=\w+ = models\.))(\w+)")  # an attribute read, or a Django field declared
_DECLARED = Safeguard(
    {"python", "java", "ruby"},
    ("select_related", "lazy", "fetch", "@entitygraph", "@batchsize", ":include"),
    regex(
        r"""list_select_related|lazy=["'](?:joined|selectin|subquery)["']|lazy=False|"""
        r":include => (?:\[[^\]]*\]|:\w+)|FetchType\.EAGER|"
        r"(?i:(?:left )?join fetch [\w.]+)|@(?:EntityGraph|BatchSize)(?:\(.*\))?"
    ),
    title="Related rows are no longer loaded together: {0} was removed",
    explanation="Each row now fetches its relation with a query of its own when it is read, "
    "so a list of a thousand rows makes a thousand more round trips.",
    fix="Restore {0}, unless nothing reads the relation any more.",
)


def check(file: FileChange) -> Iterator[Hit]:
    yield from lost_safeguards(file, [_DECLARED])
    if file.language == "python" and "only(" in file.source.after:
        yield from _columns_deferred(file)
    loaders = _LOADERS.get(file.after.language, ())
    if file.is_deleted or not any(loader in file.source.before for loader in loaders):
        return
    edited = [
        (call, given)
        for call in file.before.calls_to(*loaders)
        if (given := call.node.field("arguments")) and file.before.is_changed(given)
    ]
    for call, given in edited[:_MOST_CALLS]:
        if "to_attr" in given.text() or is_explained(file, span(given)[0]):
            continue  # code that read a `to_attr` would fail outright, so it has changed too
        if text := _what_stays(call, file):
            lost = [name for name in _relations(call) if _is_lost(name, text, file)]
            if len(lost) == 1 < len(_relations(call)):  # one name is pruned from a list when nothing reads it
                lost = [name for name in lost if _is_read_in_view(name, file)]
            # A list that gains a relation as it loses one follows a change in the model.
            is_reworked = any(name in text for name in file.shared(_gained))
            is_merged = "".join(given.text().split()) in "".join(text.split()) and call.name in text
            if lost and not is_reworked and not is_merged and not _is_left_to_a_scope(call, given, file):
                yield hit_for(file, span(given)[0], f"{call.name}({', '.join(lost)})", _DECLARED)


def _columns_deferred(file: FileChange) -> Iterator[Hit]:
    """A query that names its columns stops naming one that the function reads."""
    for old, new in file.edited_functions:
        was, now = _named_columns(old, file.before), _named_columns(new, file.after)
        lost = [name for name in was if name not in now and re.search(rf"\.{name}\b", new.node.text())] if now else []
        if lost and now.keys() < was.keys() and is_bare_removal(file, was[lost[0]]):
            yield Hit(
                counterpart(file, was[lost[0]]),
                title=f"`{lost[0]}` is no longer loaded, but `{new.name}` still reads it",
                explanation="A column that the query leaves out is fetched when it is read, with a query for each row.",
                fix=f"Put `{lost[0]}` back among the columns.",
            )


def _named_columns(function: Function, code: Code) -> dict[str, int]:
    calls = (call for call in code.document.calls(within=function.node) if call.name in ("only", "load_only"))
    given = (each for call in calls for each in call.arguments)
    return {each.text().strip("\"'").rpartition(".")[2]: span(each)[0] for each in given if _COLUMN.match(each.text())}


def _is_left_to_a_scope(call: Call, given: SgNode, file: FileChange) -> bool:
    """A method that takes the loader's place in the chain may do the loading."""
    if file.language == "python" and "related" not in call.name:  # SQLAlchemy's loaders are options, not links
        return False
    line = counterpart(file, span(given)[0])
    now = "".join(file.after.document.lines[line - 1 : line]) if file.after.line_map.is_changed(line) else ""
    return any(name not in file.removed_text and name not in _PLAIN for name in _READ.findall(now))


def _relations(call: Call) -> list[str]:
    given = text_of(call.node.field("arguments"))
    if call.grammar.parser == "ruby":
        words = dict.fromkeys(IDENTIFIER.findall(given))
        return [word for word in words if f":{word}" in given or f"{word}:" in given]
    if given == "()" and call.name == "select_related":
        return ["…"]  # all of them
    if call.name.endswith(("load", "eager", "load_all")):
        return IDENTIFIER.findall(text_of(next(iter(call.arguments), None)))[-1:]
    return [word for word in IDENTIFIER.findall(given) if f'"{word}"' in given or f"'{word}'" in given]


def _what_stays(call: Call, file: FileChange) -> str:
    """The new text of the function or statement, provided that it still builds the same query."""
    first, last = span(call.node)
    if any(old.holds(first) for old, _ in file.edited_functions):
        # A new helper is no excuse here: the survey of the whole change sees what it loads.
        edit = edit_at(file, first)
        text = edit.new if edit and len(edit.gained) <= _MOST_NEW_NAMES and not _NO_ROWS & edit.gained else ""
    elif gone := file.before.document.function_around(call.node, named=True):
        # An override that only added the loading leaves the inherited query in use.
        is_override = call.chain[0] == "super" and f"class {gone.owner}" in file.source.after
        return gone.owner if is_override else ""
    else:
        line = counterpart(file, first)
        text = "\n".join(file.after.document.lines[max(line - 2, 0) : line + last - first + 1])
    holder = as_call(enclosing(call.node, call.grammar.calls), call.grammar)
    if holder and holder.name == "Prefetch" and holder.arguments:  # the default query takes its place
        return text if holder.arguments[0].text() in text else ""
    return text if not call.receiver or identifiers_in(call.chain[0]) <= identifiers_in(text) else ""


def _is_lost(relation: str, new_text: str, file: FileChange) -> bool:
    """Not when it is loaded elsewhere instead, or when the code that read it goes too.
    One name taken from a list counts only when code in view reads it."""
    unloaded, unread = file.change.shared(_survey)
    last = relation.rpartition("__")[2]
    is_reworked = last in unread or last in file.change.shared(_reworked)
    return relation in unloaded and (not is_reworked or f".{last}" in new_text)


def _is_read_in_view(relation: str, file: FileChange) -> bool:
    read = re.compile(rf"[.&]:?{re.escape(relation.rpartition('__')[2])}\b")
    return any(map(read.search, (file.source.after, *(related.text for related in file.change.related.values()))))


def _reworked(change: WholeChange) -> set[str]:
    """The relations that the change reads less, or whose declarations it takes out."""
    files = [file for path, file in change.files.items() if not is_test_path(path)]
    removed = Counter(name for file in files for name in _USED.findall(file.removed_text))
    return set(removed - Counter(name for file in files for name in _USED.findall(file.added_text)))


def _survey(change: WholeChange) -> tuple[Counter[str], set[str]]:
    """The relations that fewer queries load, and the attributes that a file stops reading."""
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    unread: set[str] = set()
    for file in (file for path, file in change.files.items() if not is_test_path(path)):
        loaders = _LOADERS.get(language_of(file.path), ())
        if any(loader in file.source.before or loader in file.source.after for loader in loaders):
            before += file.before.shared(_loaded)
            after += file.after.shared(_loaded)
            # Loading `a__b` loads `a` too.
            after.update(name.rpartition("__")[0] for name in file.shared(_gained))
        read = {name for _, line in file.removed for name in _READ.findall(line)}
        unread |= read.difference(_READ.findall(file.source.after)) if read else read
    return before - after, unread


def _gained(file: FileChange) -> Counter[str]:
    return file.after.shared(_loaded) - file.before.shared(_loaded)


def _loaded(code: Code) -> Counter[str]:
    loaders = _LOADERS.get(code.language, ())
    calls = code.calls_to(*loaders) if any(loader in code.document.text for loader in loaders) else []
    return Counter(relation for call in calls for relation in _relations(call))


_TITLES = "def titles():\n    return [book.title for book in Book.objects.only('id'{})]"

RULE = Rule(
    id="eager-loading-removed",
    kind="db/n+1",
    severity="medium",
    about="""A query no longer loads a relation, or a column that is read, along with its rows.

    In Django, SQLAlchemy, Rails and JPA the code still works, but reading the relation costs a query for each row.
    It is left alone when the loading moves elsewhere in the change, or the code that read the relation goes too.
    One name taken from a list counts only when code in view reads it.""",
    check=EachFile(check),
    languages={"python", "ruby", "java"},
    fires=(
        Example("a.py", _TITLES.format(""), before=_TITLES.format(", 'title'")),
        Example(
            "a.py",
            "def shelves():\n    return Shelf.objects.prefetch_related('books')",
            before="def shelves():\n    return Shelf.objects.prefetch_related(\n"
            "        Prefetch('books', Book.objects.select_related('author')))",
        ),
        Example(
            "user.rb",
            "class User\n  has_many :notes\nend",
            before="class User\n  has_many :notes, :include => :tags\nend",
        ),
        Example(
            "views.py",
            before="def books():\n    return Book.objects.select_related('author').order_by('title')",
            after="def books():\n    return Book.objects.order_by('title')",
        ),
        Example(
            "views.py",
            before="class Books(View):\n    queryset = Book.objects.prefetch_related('tags', 'shelves', 'loans')",
            after="class Books(View):\n    queryset = Book.objects.prefetch_related('tags')",
        ),
        Example(
            "books_controller.rb",
            before="def index\n  @books = Book.includes(:author).recent\nend",
            after="def index\n  @books = Book.recent\nend",
        ),
        Example(
            "Books.java",
            before='interface Books {\n  @Query("select b from Book b join fetch b.author")\n  List<Book> all();\n}',
            after='interface Books {\n  @Query("select b from Book b")\n  List<Book> all();\n}',
        ),
    ),
    near_misses=(
        Example("a.rb", "def all\n  Note.includes(:tags)\nend", "def all\n  Note.includes(:tags, :pins)\nend"),
        Example("a.rb", "def list\n  Note.for_lists\nend", before="def list\n  Note.includes(:tags)\nend"),
        Example(
            "views.py",
            before="def names():\n    return [b.author.name for b in Book.objects.select_related('author')]",
            after="def names():\n    return [b.title for b in Book.objects.all()]",
        ),
        Example(
            "views.py",
            before="def books():\n    return Book.objects.select_related('author')",
            after="def books():\n    return Book.objects.prefetch_related('author')",
        ),
    ),
)
