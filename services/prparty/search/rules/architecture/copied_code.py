from collections import Counter
from collections.abc import Iterator

from prparty.domain.changes import Span, merge_spans, overlaps, split_lines
from prparty.domain.folders import folder_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import declares_migration
from prparty.search.analysis.edits.changed_names import removed_names
from prparty.search.analysis.edits.copies import Copy, CopyFinder, Tokens
from prparty.search.analysis.edits.hunks import replacements
from prparty.search.analysis.edits.inlining import spread_helper
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import assignment
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.syntax.nodes import contains, descendants, span, text_of

_CALLED = regex(r"\b(\w{4,}+)\(")
_STANDS_ALONE = regex(r"(?:^|/)(?:migrations?|migrate|alembic|examples?|demos?|scripts?|seeds?)/|\.stories\.")
_DRIVER = regex(r"(?i)pg|postgres(?:ql)?|mysql|mariadb|sqlite3?|mssql|oracle")
_TEXTS = ("string_fragment", "multiline_string_fragment", "string_content", "raw_string_literal", "heredoc_content")
_FEWEST_LINES = 3
_PROSE_LINES = 10  # a string this long is a text, not logic
_UNSHARED_TOKENS, _UNSHARED_NAMES = 40, 3  # enough where copies take the place of a shared function
_FUNCTION_TOKENS, _FUNCTION_LINES = 80, 10  # enough for a whole function, which could simply be called
# A part of a function must first be cut out and given parameters, which pays only when it is long.
_PART_TOKENS, _PART_NAMES, _PART_LINES = 250, 25, 40
_PART_SHARE = 0.985  # below it, the two differ in their types, fields or texts, and are parallel rather than the same
_MOST_COPIES = 3  # more make it the project's idiom
_MOST_JUDGED = 40
_NEARBY = 15  # lines
_PIECE, _MOST_COMPARED = 8, 200  # tokens


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    files = [
        file
        for file in files
        if is_kept_tidy(file) and not _STANDS_ALONE.search(file.path) and not declares_migration(file.source.after)
    ]
    added = {file: spans for file in files if (spans := file.digest(_added_logic))}
    stretches = [(file.shared(_after), file.shared(_after).within(lines)) for file in added for lines in added[file]]
    wanted = [(own, stretch) for own, stretch in stretches if len(stretch) >= _UNSHARED_TOKENS]
    if not wanted:
        return
    sources = list(_sources(change, added))
    finder = CopyFinder(wanted, sources)
    copies = [(own, copy) for own, stretch in wanted for copy in finder.copies(own, stretch) if _is_long(own, copy)]
    longest = sorted(copies, key=lambda found: -len(found[1].equal))[:_MOST_JUDGED]
    for own, copy in longest:
        if (hit := _judged(change, own, copy)) and _is_a_new_repeat(change, own, copy, sources):
            if all(file.path != own.path for file, _ in spread_helper(list(added))):  # inlined-helper says it
                yield hit
            return


def _after(file: FileChange) -> Tokens:
    return Tokens(file.path, file.source.after)


def _before(file: FileChange) -> Tokens:
    return Tokens(file.path, file.source.before)


def _dissolved(change: WholeChange, callers: list[FileChange]) -> Iterator[tuple[str, Tokens]]:
    """The functions that are gone, with a call in each of these files. Only a file that lost the name is parsed."""
    names = [name for name in change.shared(_lost_twice) if all(f"{name}(" in file.removed_text for file in callers)]
    files = (file for path, file in change.files.items() if file.language in CODE and not is_test_path(path))
    for file in change.one_by_one(files):
        if lost := {name for name in names if name in file.removed_text and name not in file.source.after}:
            yield from ((name, Tokens(file.path, text)) for name, text in file.digest(_old_functions) if name in lost)


def _lost_twice(change: WholeChange) -> list[str]:
    """A function's heading counts once, and each call of it."""
    removed = "\n".join(file.removed_text for file in change.files.values() if file.language in CODE)
    return [name for name, count in Counter(_CALLED.findall(removed)).items() if count > 1]


def _old_functions(file: FileChange) -> list[tuple[str, str]]:
    return [(function.name, function.node.text()) for function in file.before.functions]


def _added_logic(file: FileChange) -> list[Span]:
    """The added lines within functions. Tables, declarations, prose and markup repeat themselves by nature."""
    hunks = [(hunk.new_start, hunk.new_start + hunk.new_count) for hunk in file.source.hunks if hunk.new_count]
    if sum(end - first for first, end in hunks) < _FEWEST_LINES:
        return []
    bodies = merge_spans([span(function.node) for function in file.after.functions])
    texts = [(first + 1, last - 1) for first, last in map(span, file.after.nodes(*file.after.grammar.strings))]
    prose = [(first, last) for first, last in texts if last - first + 1 >= _PROSE_LINES]
    markup = merge_spans([*prose, *map(span, file.after.nodes("jsx_element", "jsx_self_closing_element"))])
    # An edit that keeps a line or two in its middle is still one stretch.
    edits = merge_spans([(first, end + 1) for first, end in hunks])
    lines = (line for first, end in edits for line in range(first, end - 1))
    logic = [(line, line) for line in lines if overlaps(bodies, line, line) and not overlaps(markup, line, line)]
    return [(first, last) for first, last in merge_spans(logic) if last - first + 1 >= _FEWEST_LINES]


def _sources(change: WholeChange, added: dict[FileChange, list[Span]]) -> Iterator[Tokens]:
    """Reading a file's tokens is the costly step, so only those that call the same things are read."""
    yield from (file.shared(_after) for file in added)
    called = {f"{name}(" for file, spans in added.items() for name in _called_in(file, spans)}
    texts = {path: file.source.after for path, file in change.files.items()}
    texts |= {path: file.text for path, file in change.related.items() if path not in texts}
    for path, text in texts.items():
        is_source = language_of(path) in CODE and not is_test_path(path) and not _STANDS_ALONE.search(path)
        is_unread = is_source and change.files.get(path) not in added
        is_unread = is_unread and (path not in change.files or is_kept_tidy(change.files[path]))
        if is_unread and (len(called) > 200 or sum(map(text.__contains__, called)) >= min(3, len(called))):
            yield Tokens(path, text)


def _called_in(file: FileChange, spans: list[Span]) -> list[str]:
    lines = split_lines(file.source.after)
    return _CALLED.findall("\n".join(line for first, last in spans for line in lines[first - 1 : last]))


def _is_long(own: Tokens, copy: Copy) -> bool:
    if len(copy.equal) < max(_UNSHARED_TOKENS, 0.85 * len(copy.own)):
        return False
    first, last = own.lines(copy.own)
    return last - first + 1 >= _FEWEST_LINES


def _judged(change: WholeChange, own: Tokens, copy: Copy) -> Hit | None:
    if own.path != copy.source.path and _role_of(own.path) == _role_of(copy.source.path):
        return None  # namesakes in two folders are drivers or versions, which are alike on purpose
    (first, last), theirs = own.lines(copy.own), copy.source.lines(copy.theirs)
    place = "" if copy.source is own else f" of {copy.source.path}"
    where = f"lines {theirs[0]} to {theirs[1]}{place}"
    names = len({token for token in copy.equal if len(token) > 3})
    is_same = len(copy.equal) >= _PART_SHARE * max(len(copy.own), len(copy.theirs))
    is_long = len(copy.equal) >= _PART_TOKENS and min(last - first, theirs[1] - theirs[0]) + 1 >= _PART_LINES
    fix = "Move what they share into one function, and call it from both places."
    if is_same and is_long and names >= _PART_NAMES:
        title = f"These {last - first + 1} lines repeat existing code"
    elif twins := _twin_functions(change, own, copy):
        ours, other = twins
        (first, last), where = ours.span, f"`{other.name}` on line {other.span[0]}{place}"
        title = f"`{ours.name}` is a copy of " + ("its namesake" if ours.name == other.name else f"`{other.name}`")
        fix = "Keep one of the two, where both callers can reach it."
    elif names >= _UNSHARED_NAMES and (name := _was_shared(change, own, copy)):
        title, fix = f"The code of `{name}` is now written twice", f"Keep `{name}`, and call it from both places."
    else:
        return None
    return Hit(
        (first, last),
        title=title,
        explanation=f"But for the names of variables, it is nearly the same as {where}. A later fix to one copy will "
        "miss the other.",
        fix=fix,
        path=own.path,
    )


def _twin_functions(change: WholeChange, own: Tokens, copy: Copy) -> tuple[Function, Function] | None:
    """A new function and another with the same parameters and body. Methods of two classes are alike by design."""
    file = change.files[own.path]
    if len(copy.longest) < (_UNSHARED_TOKENS if file.removed else _FUNCTION_TOKENS):
        return None
    for ours, tokens in _whole_functions(change, own, copy.own):
        if all(map(file.after.line_map.is_changed, ours.span)):
            is_long = len(tokens) >= _FUNCTION_TOKENS and ours.span[1] - ours.span[0] + 1 >= _FUNCTION_LINES
            for other, theirs in _whole_functions(change, copy.source, copy.theirs):
                is_twin = tokens == theirs and (copy.source is not own or ours.span != other.span)
                is_twin = is_twin and _words(ours) ^ _words(other) <= _own_names(ours) | _own_names(other)
                is_within_reach = ours.owner == other.owner and (copy.source is own or not ours.owner)
                was_used = len(tokens) >= _UNSHARED_TOKENS and other.name in file.shared(removed_names)
                if is_twin and is_within_reach and (is_long or was_used):
                    return ours, other
    return None


def _words(function: Function) -> set[str]:
    """What tokens leave out: variables, which may belong to the file, and the text of long strings."""
    nodes = descendants(function.body or function.node, ("identifier", *_TEXTS), function.grammar)
    return {node.text() for node in nodes if not any(contains(doc, node) for doc in function.doc)}


def _own_names(function: Function) -> set[str]:
    assignments = descendants(function.node, function.grammar.assignments, function.grammar)
    targets = (target for node in assignments for target in assignment(node).targets)
    return identifiers_in(" ".join(map(text_of, (function.node.field("parameters"), *targets))))


def _whole_functions(change: WholeChange, source: Tokens, stretch: range) -> Iterator[tuple[Function, list[str]]]:
    """The outermost, undecorated functions that the stretch touches, with their tokens from the parameters on."""
    if not (document := change.document(source.path)):
        return
    for function in document.functions:
        is_touched = function.name and overlaps([source.lines(stretch)], *function.span)
        if is_touched and not function.decorators and not document.function_around(function.node):
            text = text_of(function.node.field("parameters")) + text_of(function.body)
            yield function, Tokens(source.path, text).all


def _is_a_new_repeat(change: WholeChange, own: Tokens, copy: Copy, sources: list[Tokens]) -> bool:
    """Neither moved code, nor one more use of an idiom."""
    rarest = max(copy.longest, key=len)
    code = (
        file
        for path, file in change.files.items()
        if language_of(path) in CODE and (rarest in file.source.after or rarest in file.source.before)
    )
    growth = sum(file.shared(_after).count(copy.longest) - file.shared(_before).count(copy.longest) for file in code)
    return growth > 0 and sum(source.count(copy.longest) for source in sources) <= _MOST_COPIES


def _role_of(path: str) -> str:
    """Files that are named after their folders are namesakes too, as are those named after databases."""
    if _DRIVER.fullmatch(stem_of(path)):
        return ""
    return "" if folder_of(path).endswith(f"/{stem_of(path)}/") else stem_of(path)


def _was_shared(change: WholeChange, own: Tokens, copy: Copy) -> str:
    """The function that held most of this code, where the change dissolves it to have the code in two places."""
    if copy.source.path not in change.files or copy.equal.count("return") > 1:  # a row of error checks is no logic
        return ""
    files = [change.files[path] for path in {own.path, copy.source.path}]
    tokens = own.all[copy.own.start : copy.own.stop][:_MOST_COMPARED]
    pieces = [tokens[start : start + _PIECE] for start in range(0, len(tokens) - _PIECE + 1, _PIECE // 2)]
    places = ((own, copy.own), (copy.source, copy.theirs))
    for name, body in _dissolved(change, files):
        held = (piece for piece in pieces if body.count(piece))
        once = sum(sum(file.shared(_before).count(piece) for file in files) <= 1 for piece in held)
        is_its_code = once * 2 >= len(pieces)
        if is_its_code and all(_called(change.files[each.path], each.lines(at), name) for each, at in places):
            return name
    return ""


def _called(file: FileChange, lines: Span, name: str) -> bool:
    """Whether a call of the name gave way to code at or near the lines."""
    near = [(lines[0] - _NEARBY, lines[1] + _NEARBY)]
    headings = [span(node)[0] for node in file.before.document.definitions.get(name, [])]
    return any(
        old.count(f"{name}(") > overlaps([(line, line) for line in headings], *_lines(hunk.old_start, hunk.old_count))
        for hunk, old, _ in file.digest(replacements)
        if overlaps(near, *_lines(hunk.new_start, hunk.new_count))
    )


def _lines(start: int, count: int) -> Span:
    return start, start + max(count - 1, 0)


_EXPORT = """
def {0}({1}):
    rows = Invoice.objects.filter(customer={1}, paid=False).order_by("due_date")
    if not rows.exists():
        raise NothingOwed({1}.reference)
    total = sum(row.amount * row.currency.rate for row in rows)
    if total > {1}.credit_limit:
        Alert.objects.create(customer={1}, level=Level.HIGH, amount=total)
        mailer.send({1}.manager.email, subject=OVER_LIMIT, amount=total)
    report = Report.objects.create(customer={1}, total=round(total, 2))
    report.attach(render_table(rows, columns=DEFAULT_COLUMNS))
    Audit.objects.record(Event.STATEMENT_SENT, {1}.reference, report.number)
    return report
"""
_STATEMENT = _EXPORT.format("statement", "customer")
_SLUG = """
def slug_of(page):
    words = page.title.strip().lower().replace("&", "and").split()
    kept = [word.strip(MARKS) for word in words if word not in STOP_WORDS]
    return "-".join(kept)[:LIMIT].rstrip("-")
"""
_QUERIED = _EXPORT.format("{0}", "customer").replace("DEFAULT_COLUMNS", '"""select {0}"""')
_TWICE = _STATEMENT + _EXPORT.format("reminder", "debtor")

RULE = Rule(
    id="copied-code",
    kind="architecture/duplication",
    severity="low",
    about="""A whole function or 40 lines repeat code that exists, or copies take the place of a shared function.

    Copies drift apart, and a fix reaches only one. Layout, comments and the names of variables are ignored. The rule
    speaks once for a change, and compares with the changed files, their imports and the folders around them. It leaves
    alone moved code, tests, migrations, markup, an idiom that stands in many places, and parallel functions that
    differ in their types, fields or texts.""",
    check=AllFiles(check, digest=_added_logic),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("billing/reports.py", _TWICE, _STATEMENT),
        Example("billing/dunning.py", _EXPORT.format("reminder", "customer"), None, {"billing/reports.py": _STATEMENT}),
        Example("shop/feeds.py", _SLUG, "from shop.text import slug_of\n", {"shop/text.py": _SLUG}),
    ),
    near_misses=(
        Example("shop/feeds.py", _SLUG, None, {"shop/text.py": _SLUG}),
        Example("billing/reports.py", _TWICE, _TWICE.replace('"', "'").replace("    ", "  ")),
        Example(
            "billing/reports.py", _STATEMENT + _EXPORT.format("reminder", "debtor").replace("HIGH", "LOW"), _STATEMENT
        ),
        Example("billing/reports.py", _STATEMENT + _TWICE[len(_STATEMENT) :].replace("mailer", "pager"), _STATEMENT),
        Example("billing/reports.py", _QUERIED.format("due") + _QUERIED.format("paid"), _QUERIED.format("due")),
        Example("billing/mysql.py", _STATEMENT, None, {"billing/sqlite.py": _STATEMENT}),
        Example("billing/reports.py", f"LIMIT = 5\n{_EXPORT.format('statement', 'debtor')}", _STATEMENT),
        Example(
            "billing/reports.py", _STATEMENT + "def latest(customer):\n    return statement(customer)\n", _STATEMENT
        ),
    ),
)
