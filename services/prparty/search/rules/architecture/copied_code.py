from collections.abc import Iterator

from prparty.domain.changes import Span, merge_spans, overlaps, split_lines
from prparty.domain.folders import folder_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import declares_migration
from prparty.search.analysis.edits.copies import Copy, CopyFinder, Tokens
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.syntax.nodes import span

_CALLED = regex(r"\b(\w{4,}+)\(")
_STANDS_ALONE = regex(r"(?:^|/)(?:migrations?|migrate|examples?|scripts?|seeds?)/|\.stories\.")
_DRIVER = regex(r"(?i)pg|postgres(?:ql)?|mysql|mariadb|sqlite3?|mssql|oracle")
_FEWEST_LINES = 3
_PROSE_LINES = 10  # a string this long is a text, not logic
_UNSHARED_TOKENS, _UNSHARED_NAMES = 40, 3  # enough where the change turns one piece of code into two
_COPIED_TOKENS, _COPIED_NAMES, _COPIED_LINES = 100, 12, 10
_COPIED_SHARE = 0.95  # below it, the two differ in their types, fields or texts, and are parallel rather than the same
_ERROR_CHECK = 12  # tokens; rows of early returns are boilerplate, and count for nothing
_MOST_COPIES = 3  # more make it the project's idiom
_MOST_JUDGED = 40
_PIECE, _MOST_COMPARED = 8, 200  # tokens


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    files = [
        file for file in files if not _STANDS_ALONE.search(file.path) and not declares_migration(file.source.after)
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
    if worst := next((found for found in longest if _matters(change, *found, sources)), None):
        yield _hit(change, *worst)


def _after(file: FileChange) -> Tokens:
    return Tokens(file.path, file.source.after)


def _before(file: FileChange) -> Tokens:
    return Tokens(file.path, file.source.before)


def _given_up(file: FileChange) -> Tokens:
    """The removed lines, and the functions that are gone, whose lines a diff may keep for one of the copies."""
    gone = (each for each in file.before.functions if each.name and each.name not in file.after.document.definitions)
    return Tokens(file.path, "\n".join([file.removed_text, *(function.node.text() for function in gone)]))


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


def _matters(change: WholeChange, own: Tokens, copy: Copy, sources: list[Tokens]) -> bool:
    if own.path != copy.source.path and _role_of(own.path) == _role_of(copy.source.path):
        return False  # namesakes in two folders are drivers or versions, which are alike on purpose
    first, last = own.lines(copy.own)
    names = {token for token in copy.equal if len(token) > 3}
    size = len(copy.equal) - _ERROR_CHECK * copy.equal.count("return")
    is_large = size >= _COPIED_TOKENS and len(names) >= _COPIED_NAMES and last - first + 1 >= _COPIED_LINES
    is_same = len(copy.equal) >= _COPIED_SHARE * max(len(copy.own), len(copy.theirs))
    is_logic = len(names) >= _UNSHARED_NAMES and copy.equal.count("return") < 2  # and not a row of error checks
    if not (is_large and is_same) and not (is_logic and _was_shared(change, own, copy)):
        return False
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


def _was_shared(change: WholeChange, own: Tokens, copy: Copy) -> bool:
    """Whether most of this code stood in one place, which the change dissolves or rewrites to have it in two."""
    files = [change.files[path] for path in {own.path, copy.source.path} if path in change.files]
    tokens = own.all[copy.own.start : copy.own.stop][:_MOST_COMPARED]
    pieces = [tokens[start : start + _PIECE] for start in range(0, len(tokens) - _PIECE + 1, _PIECE // 2)]
    once = [piece for piece in pieces if sum(file.shared(_before).count(piece) for file in files) == 1]
    if copy.source.path not in change.files or len(once) * 2 < len(pieces):
        return False
    return sum(any(file.shared(_given_up).count(piece) for file in files) for piece in once) * 2 >= len(pieces)


def _hit(change: WholeChange, own: Tokens, copy: Copy) -> Hit:
    first, last = copy.source.lines(copy.theirs)
    where = f"lines {first} to {last}" + ("" if copy.source is own else f" of {copy.source.path}")
    document = change.document(copy.source.path)
    around = [f for f in (document.functions if document else ()) if f.span[0] <= first + 1 and last - 1 <= f.span[1]]
    return Hit(
        own.lines(copy.own),
        title=f"This code repeats a part of `{around[-1].name}`" if around else f"This code repeats {where}",
        explanation=f"But for the names of variables, it is nearly the same as {where}. A later fix to one copy will "
        "miss the other.",
        fix="Move what they share into one function, and call it from both places.",
        path=own.path,
    )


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
_TWICE = _STATEMENT + _EXPORT.format("reminder", "debtor")

RULE = Rule(
    id="copied-code",
    kind="architecture/duplication",
    severity="low",
    about="""Ten or more new lines repeat code that exists, or code that stood in one place is now written in two.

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
    ),
    near_misses=(
        Example("billing/reports.py", _TWICE, _TWICE.replace('"', "'").replace("    ", "  ")),
        Example("billing/mysql.py", _STATEMENT, None, {"billing/sqlite.py": _STATEMENT}),
        Example("billing/reports.py", f"LIMIT = 5\n{_EXPORT.format('statement', 'debtor')}", _STATEMENT),
        Example(
            "billing/reports.py", _STATEMENT + "def latest(customer):\n    return statement(customer)\n", _STATEMENT
        ),
    ),
)
