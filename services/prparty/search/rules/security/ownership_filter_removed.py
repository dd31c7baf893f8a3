import re
from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import NAME
from prparty.search.analysis.security.guards import guards
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.components import has_scripts
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import first_line, span

_OWNER = (
    r"(user|owner|author|creator|created_?by|tenant|account|team|org|organi[sz]ation|project|workspace|company|repo"
    r"|customer)"
)
_SCOPE = r"(policy_scope|accessible_by|restrict|visible_to|for_user|owned_by|viewable_by|editable_by)"
_CUE = regex(f"{_OWNER}|{_SCOPE}")
_FILTERS = (
    regex(rf"""(?:\b(?:where|and)\s+|["`])\(?(?:\w+\.)?"?{_OWNER}_?id"?\s*=\s*[$?:%@]""", re.I),
    regex(
        r"(?:\b(?:filter|filter_by|get|get_object_or_404|get_list_or_404|(?:and)?where|find_by!?|exists\??|Q|eq|findOne"
        r"|findOneBy|deleteOne|updateOne)\(|\bwhere: ?\{)(?:[^(){};]|\([^()]{0,80}\)|(?<=\()\{){0,300}?"
        rf"""(?<![\w.])(?:[A-Z]\w+\.|\w+__|["'])?{_OWNER}(?:_?id|__(?:id|pk|in|username))?(?:\s*[=:]|["'],|(?<=Id)\s*[,}}])""",
        re.I,
    ),
    regex(r"(?<!=)\b(?:current_|request\.)(user|account|team|organi[sz]ation)\.\w+\.(?:find|where|get|filter|all)"),
    regex(rf"\b{_SCOPE}\("),
    regex(rf"\b(?:find|delete|get|exists)\w{{0,30}}By\w{{1,30}}And{_OWNER}", re.I),
    regex(rf"\.(?:get|find|delete|remove)\w{{1,30}}\((?:[\w.]{{1,40}}, ){{0,3}}[\w.]{{0,20}}?{_OWNER}\.?id\b", re.I),
)
_QUERY = regex(
    r"(?i)\bwhere\b|\.objects\b|\.query\b|get_object_or_404|\.(?:find|filter|delete|update|destroy)\w*[(!]|\.all\b"
    r"|\.(?:get|remove)\w{1,30}\([^()]{0,80}id\b"
)
_MOST_NEW_NAMES = 10  # with more, the query has been rewritten
_ACCESS_WORD = regex(r"(?i)auth|perm|polic|scope|access|visib")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or "migrat" in file.path or not _CUE.search(file.removed_text.lower()):
        return
    if has_scripts(file.path) or not _QUERY.search(file.before.text):  # a page's filters keep nobody out
        return
    had = _filters(file.before.text)
    lost_in_file = had - _filters(file.after.text) if had else had
    lost_in_file -= file.change.shared(_gained_filters) if lost_in_file else Counter()  # moved to another file
    if not lost_in_file or len(file.after.shared(guards)) > len(file.before.shared(guards)):
        return
    for (old_first, old_last), (first, last) in _edited(file):
        old_lines, new_lines = file.before.document.lines[old_first - 1 : old_last], _lines(file.after, first, last)
        old_text, new_text = "\n".join(old_lines), "\n".join(new_lines)
        lost = (_filters(old_text) - _filters(new_text)) & lost_in_file
        for owner in lost:
            # A filter that was only reworded leaves the owner mentioned as often as before.
            is_dropped = _mentions(new_text, owner) < _mentions(old_text, owner)
            is_handed_on = len(_ACCESS_WORD.findall(new_text)) > len(_ACCESS_WORD.findall(old_text))
            is_handed_on |= len(set(NAME.findall(new_text)) - set(NAME.findall(old_text))) > _MOST_NEW_NAMES
            if is_dropped and not is_handed_on and (line := _unscoped_query(file, first, last, owner)):
                scope = f"`{owner}`" if "_" in owner or owner == "restrict" else f"its {owner}"
                yield Hit(
                    line,
                    title=f"The query is no longer limited by {scope}",
                    explanation=f"The change drops the filter by {scope}. A caller who supplies another id now reads "
                    "or changes rows that belong to someone else.",
                    fix=f"Filter by {scope} again, or check the row's owner before using it.",
                )


def _edited(file: FileChange) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The old and new lines of each edited function, route callbacks among them."""
    pairs = [(old.span, new.span) for old, new in file.edited_functions]
    follow = file.after.line_map.follow
    callbacks = {first_line(old.node): old for old in reversed(file.before.functions) if not old.name}
    for new in file.after.functions:
        old = None if new.name else callbacks.get(follow(first_line(new.node)))
        if old and file.after.document.function_around(new.node) is None:
            pairs.append((span(old.node), span(new.node)))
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
        if is_deletion and _mentions("".join(removed), owner) and _QUERY.search(around):
            return hunk.new_start
    return None


RULE = Rule(
    id="ownership-filter-removed",
    kind="security/auth",
    severity="medium",
    about="""A query loses the filter that kept it to one user, team or tenant.

    Anyone who can guess an id then reaches other people's rows. It stays quiet when the filter moved within the file,
    or when the change adds a permission check.""",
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
            "views.py",
            "def show(request, pk):\n    return request.user.invoices.get(pk=pk)",
            before="def show(request, pk):\n    return Invoice.objects.get(pk=pk, user=request.user)",
        ),
    ),
)
