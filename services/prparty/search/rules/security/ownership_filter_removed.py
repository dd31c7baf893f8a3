import re
from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, NAME
from prparty.search.analysis.security.guards import guards
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.lookups import freed_lookups
from prparty.search.analysis.security.lost_guards import is_plain_edit, is_reworked
from prparty.search.analysis.security.places import Place
from prparty.search.analysis.security.takeover import gained_names, is_taken_over, text_at
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.components import has_scripts
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import contains, first_line, span

_OWNER = (
    r"(user|owner|author|creator|created_?by|tenant|account|team|org|organi[sz]ation|project|workspace|company|repo"
    r"|customer)"
)
_SCOPE = r"(policy_scope|accessible_by|restrict|visible_to|for_user|owned_by|viewable_by|editable_by)"
_CUE = regex(f"{_OWNER}|{_SCOPE}|visible")
# Calls that are a whole query, and have the owner in their name or among their arguments.
_FINDERS = (
    regex(rf"\b(?:find|delete|get|exists)\w{{0,30}}By\w{{1,30}}And{_OWNER}", re.I),
    regex(
        rf"\.(?:get|find|delete|remove)\w{{1,30}}\((?=[^()]{{1,80}},)"
        rf"(?:[\w.]{{1,40}}, ){{0,3}}[\w.]{{0,20}}?{_OWNER}\.?id\b",
        re.I,
    ),
)
_FILTERS = (
    *_FINDERS,
    regex(rf"""(?:\b(?:where|and)\s+|["`])\(?(?:\w+\.)?"?{_OWNER}_?id"?\s*=\s*[$?:%@]""", re.I),
    regex(
        r"(?:\b(?:filter|filter_by|get|get_object_or_404|get_list_or_404|(?:and)?where|find_by!?|exists\??|Q|eq|findOne"
        r"|findOneBy|deleteOne|updateOne)\(|\bwhere: ?\{)(?:[^(){};]|\([^()]{0,80}\)|(?<=\()\{){0,300}?"
        rf"""(?<![\w.])(?:[A-Z]\w+\.|\w+__|["'])?{_OWNER}(?:_?id|__(?:id|pk|in|username))?(?:\s*[=:]|["'],|(?<=Id)\s*[,}}])""",
        re.I,
    ),
    regex(r"(?<!=)\b(?:current_|request\.)(user|account|team|organi[sz]ation)\.\w+\.(?:find|where|get|filter|all)"),
    regex(rf"\b{_SCOPE}\("),
    regex(r"\.(visible)(?:\([^()]{0,40}\))?\.(?:find|where)"),
)
_QUERY = regex(
    r"(?i)\bwhere\b|\.objects\b|\.query\b|get_object_or_404|\.(?:find|filter|delete|update|destroy)\w*[(!]|\.all\b"
    r"|\.(?:get|remove)\w{1,30}\([^()]{0,80}id\b"
)
_BY_CALLER = regex(r"\b(?:id|pk|uuid|slug|request|req|params|ctx)\b|_id\b|[a-z]I[dD]s?\b|get_queryset|def index")
_PLAIN_QUERY = vocabulary("all objects query find get by id first one unique where or return await")
_STEM = 4  # letters, so that `Note` is known from `notes`


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not file.removed or "migrat" in file.path:
        return
    if not has_scripts(file.path) and _QUERY.search(file.after.text):  # a page's filters keep nobody out
        yield from list(_owners_dropped(file)) or _parents_dropped(file)


def _parents_dropped(file: FileChange) -> Iterator[Hit]:
    for line, function, bound in freed_lookups(file):
        place = Place(function.qualified_name, function.node)
        if not (is_taken_over(file, place) or is_intended(file, line) or _leaves_the_schema(file, bound.lower())):
            yield Hit(
                line,
                title=f"The lookup by id is no longer limited by `{bound}`",
                explanation=f"A caller who sends another id now reaches a row that `{bound}` kept from them.",
                fix=f"Limit the lookup by `{bound}` again.",
            )


def _owners_dropped(file: FileChange) -> Iterator[Hit]:
    if not _CUE.search(file.removed_text.lower()):
        return
    had = _filters(file.before.text)
    lost_in_file = had - _filters(file.after.text) if had else had
    lost_in_file -= file.change.shared(_gained_filters) if lost_in_file else Counter()  # moved to another file
    for old, new in _edited(file)[:MAX_REMOVALS] if lost_in_file else ():
        was, now = Place(old.qualified_name, old.node), Place(new.qualified_name, new.node)
        old_text, new_text = text_at(file.before, was), text_at(file.after, now)
        if not is_plain_edit(file, was, now):
            continue
        had, has = _filters(old_text), _filters(new_text)
        for owner in (had - has) & lost_in_file if not has - had else ():  # a new filter may be the old one renamed
            line = _unscoped_query(file, *new.span, owner)
            if (
                line
                and _is_unscoped(file, line, owner, now)
                and _mentions(new_text, owner) < _mentions(old_text, owner)
            ):
                if _has_new_filter(file, line, old_text) or is_reworked(file, was, now) or is_taken_over(file, now):
                    continue
                if not gained_names(file, was, now).isdisjoint(
                    function.name for function in file.after.document.functions
                ):
                    continue  # it starts from another query of the file
                if _is_general_now(new_text, owner) or _leaves_the_schema(file, owner) or is_intended(file, line):
                    continue
                scope = f"`{owner}`" if "_" in owner or owner in ("restrict", "visible") else f"its {owner}"
                yield Hit(
                    line,
                    title=f"The query is no longer limited by {scope}",
                    explanation=f"The change drops the filter by {scope}, so the query can now read or change rows "
                    "that belong to someone else.",
                    fix=f"Filter by {scope} again, or check the row's owner before using it.",
                )


def _is_unscoped(file: FileChange, line: int, owner: str, place: Place) -> bool:
    """Neither the statement nor a guard of the function goes by the owner in some other way."""
    checks = (guard.test.text() for guard in file.after.shared(guards) if guard.place == place and not guard.is_mark)
    if any(_mentions(check, owner) for check in checks):
        return False
    calls = (call.node for call in file.after.calls if span(call.node)[0] <= line <= span(call.node)[1])
    queries = [node for node in calls if contains(place.node, node) and not _holds_function(node, file.after)]
    text = queries[0].text() if queries else ""
    return owner not in _filters(text) and not any(_is_id_of(name, owner) for name in NAME.findall(text))


def _has_new_filter(file: FileChange, line: int, old_text: str) -> bool:
    """The edited query goes by something that the function didn't know before."""
    if not file.after.line_map.is_changed(line):
        return False
    text = file.after.document.lines[line - 1][:300]
    if "(*" in text or "..." in text:  # conditions gathered elsewhere
        return True
    known = {word[:_STEM] for word in (*name_words(old_text), *_PLAIN_QUERY)}
    return any(word[:_STEM] not in known for word in name_words(text))


def _is_general_now(text: str, owner: str) -> bool:
    """It neither takes an id to look up nor knows the owner: a list or a search that is meant for all."""
    return not (_mentions(text, owner) or _BY_CALLER.search(text))


def _holds_function(node: SgNode, code: Code) -> bool:
    return any(span(inner)[1] > span(inner)[0] for inner in code.document.nodes(*code.grammar.closures, within=node))


def _is_id_of(name: str, owner: str) -> bool:
    return name_words(name)[-2:] in ((owner, "id"), (owner, "ids"))


def _leaves_the_schema(file: FileChange, owner: str) -> bool:
    """The change drops or renames the column, so the rows belong to someone in another way now."""
    migrations = (other for path, other in file.change.files.items() if "migrat" in path or path.endswith(".prisma"))
    return any(owner in (other.added_text + other.removed_text).lower() for other in migrations)


def _edited(file: FileChange) -> list[tuple[Function, Function]]:
    """The old and new form of each edited function, route callbacks among them."""
    pairs = list(file.edited_functions)
    follow = file.after.line_map.follow
    callbacks = {first_line(old.node): old for old in reversed(file.before.functions) if not old.name}
    for new in file.after.functions:
        old = None if new.name else callbacks.get(follow(first_line(new.node)))
        if old and file.after.document.function_around(new.node) is None:
            pairs.append((old, new))
    return pairs


def _lines(code: Code, first: int, last: int) -> list[str]:
    return code.document.lines[max(first, 1) - 1 : last]


def _filters(text: str) -> Counter[str]:
    return Counter(match[1].lower() for pattern in _FILTERS for match in pattern.finditer(text))


def _gained_filters(change: WholeChange) -> Counter[str]:
    files = (file for path, file in change.files.items() if file.language in CODE and not is_test_path(path))
    return sum((_filters(file.added_text) - _filters(file.removed_text) for file in files), Counter())


def _mentions(text: str, owner: str) -> int:
    return text.lower().count(owner)


def _unscoped_query(file: FileChange, first: int, last: int, owner: str) -> int | None:
    """An edited line of a query, or the place within one from which the filter's line was deleted."""
    hunks = [hunk for hunk in file.source.hunks if first <= hunk.new_start <= last]
    for hunk in hunks:
        for number in range(hunk.new_start, min(hunk.new_start + hunk.new_count, last + 1)):
            line = file.after.document.lines[number - 1]
            is_other_use = line.strip() == "where," or "_or_create" in line  # options handed on, or a row made
            if _QUERY.search(line) and not is_other_use and owner not in _filters(line):
                return number
    for hunk in hunks:
        removed = _lines(file.before, hunk.old_start, hunk.old_start + hunk.old_count - 1)
        around = "\n".join(_lines(file.after, max(first, hunk.new_start - 6), hunk.new_start))
        added = _lines(file.after, hunk.new_start, hunk.new_start + hunk.new_count - 1)
        is_deletion = len(removed) <= 3 and set(NAME.findall(" ".join(added))) <= set(NAME.findall(" ".join(removed)))
        is_deletion &= not any(finder.search(line) for finder in _FINDERS for line in removed)  # the query went too
        if is_deletion and _mentions("".join(removed), owner) and _QUERY.search(around):
            return hunk.new_start
    return None


RULE = Rule(
    id="ownership-filter-removed",
    kind="security/auth",
    severity="medium",
    about="""A query loses the filter that kept it to one user, team, tenant or parent record.

    Anyone who can guess an id then reaches other people's rows. It stays quiet when the filter moved or was renamed,
    when the statement or a guard still goes by the owner, or when the function gains a permission check.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-639",),
    fires=(
        Example(
            "views.py",
            "def show(request, pk):\n    return get_object_or_404(Invoice, pk=pk)",
            before="def show(request, pk):\n    return get_object_or_404(Invoice, pk=pk, owner=request.user)",
        ),
        Example(
            "notes.ts",
            "app.get('/n/:id', (req) => db.note.findFirst({\n  where: {\n    id,\n  },\n}));",
            before="app.get('/n/:id', (req) => db.note.findFirst({\n  where: {\n    id,\n    teamId,\n  },\n}));",
        ),
        Example(
            "notes_controller.rb",
            "def show\n  @note = Note.find(params[:id])\nend",
            before="def show\n  @note = current_user.notes.find(params[:id])\nend",
        ),
    ),
    near_misses=(
        Example(
            "bills.js",
            "function load(id, teamId) {\n  const bill = bills.findById(id);\n  return bill;\n}",
            "function load(id, teamId) {\n  const bill = bills.findById(id);\n"
            "  if (bill.old) return this.getArchived(id, teamId);\n  return bill;\n}",
        ),
        Example(
            "views.py",
            "def show(request, pk):\n    return request.user.invoices.get(pk=pk)",
            before="def show(request, pk):\n    return Invoice.objects.get(pk=pk, user=request.user)",
        ),
    ),
)
