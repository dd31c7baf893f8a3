import re
from collections.abc import Container, Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.text.comment_edits import code_without_comments, edits_only_comments
from prparty.search.analysis.text.documentation import documented, prose
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

# What a text can share with code: a name of several words, a number of some size, or something quoted.
_FACT = regex(
    r"""(?<![\w/-])(?:[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+|[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+|\d{2,9}(?![.,]\d))(?![\w/-])"""
    r"""|(?<=['"`])[\w#./-]{3,60}(?=['"`])"""
)
_HISTORY = regex(r"(?i)\b(?:unlike|instead|former|previous|renamed|deprecated|no longer|used to|e\.g|example|such as)")
_TERM = regex(
    r"""(?<!\w)['"`]([^'"`\n]{4,100})['"`]"""
    r"""|(?<![\w:/.])(\w++(?:[.:/]\w++)+|\w++<[\w, ]++>|[^\W_]++_\w++|[A-Z]?[a-z]++[A-Z]\w*+)"""
)
_MOST_HUNKS = 8
_NEARBY = 40  # lines below a comment that it can be about


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted:
        return
    yield from list(_doc_left_the_code(file)) or _term_left_the_code(file)
    if file.after.language in CODE and file.after.shared(documented):
        yield from _code_left_the_doc(file)


def _doc_left_the_code(file: FileChange) -> Iterator[Hit]:
    """The comment swaps something that the code has for something that it hasn't."""
    docs = {line: doc for doc in file.after.shared(prose) for line in range(doc.line, doc.line_at(len(doc.text)) + 1)}
    for line, old, new in small_edits(file):
        lost, gained = _facts(old) - _facts(new), _facts(new) - _facts(old)
        if line not in docs or len(lost) != 1 or len(gained) != 1 or _HISTORY.search(new):
            continue
        (right,), (wrong,), end = lost, gained, docs[line].line_at(len(docs[line].text))
        if file.after.line_map.is_changed(end + 1, end + 2):
            continue  # what it describes changes too
        nearby = _facts("\n".join(file.after.document.lines[end : end + _NEARBY]))
        is_known = file.source.after.count(wrong) > file.added_text.count(wrong) or _is_in_added_code(wrong, file, docs)
        is_defined = file.language in CODE and right in file.after.document.definitions
        is_known = is_known or _is_in_another_file(wrong, file)
        if (right in nearby or is_defined) and not is_known and right.isdecimal() == wrong.isdecimal():
            yield _hit(line + new[: new.find(wrong)].count("\n"), wrong, right)


def _term_left_the_code(file: FileChange) -> Iterator[Hit]:
    """Any comment swaps one quoted text or long name, such as a path, and no code changes."""
    edits = list(small_edits(file)) if file.language in CODE and len(file.source.hunks) <= _MOST_HUNKS else []
    for line, old, new in edits:
        was, now = (set(map("".join, _TERM.findall(text))) for text in (old, new))
        if len(was - now) != 1 or len(now - was) != 1 or _HISTORY.search(new) or not file.shared(edits_only_comments):
            continue
        (right,), (wrong,) = was - now, now - was
        code = f"{file.path} {file.after.shared(code_without_comments)}"
        is_slip = _holds(code, right.removeprefix("./")) and not _holds(code, wrong.removeprefix("./"))
        is_slip = is_slip and not _is_in_another_file(wrong, file)
        if is_slip and wrong not in right.split(".") and not wrong.endswith(f".{right}"):
            yield _hit(line + new[: new.find(wrong)].count("\n"), wrong, right)


def _holds(code: str, term: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(term)}(?!\w)", code) is not None


def _hit(line: int, wrong: str, right: str) -> Hit:
    return Hit(
        line,
        title=f"The comment says `{wrong}`, and the code still has `{right}`",
        explanation=f"`{wrong}` appears nowhere in the file's code, so a reader who relies on it is misled.",
        fix=f"Write `{right}`, or change the code to match.",
        edit=(wrong, right),
    )


def _is_in_another_file(name: str, file: FileChange) -> bool:
    """The comment then follows code that the change edits elsewhere."""
    others = (other for other in file.change.files.values() if other is not file and other.language in CODE)
    return not name.isdecimal() and any(_holds(other.source.after, name) for other in others)


def _is_in_added_code(fact: str, file: FileChange, doc_lines: Container[int]) -> bool:
    return any(fact in text and line not in doc_lines for line, text in file.added)


def _code_left_the_doc(file: FileChange) -> Iterator[Hit]:
    """The code swaps something that its comment names, and the comment stays as it was."""
    edits = {line: (old, new) for line, old, new in small_edits(file)}
    for function, doc in file.after.shared(documented):
        if file.after.line_map.is_changed(*doc.span) or _HISTORY.search(doc.text):
            continue
        code = function.declaration.text().replace(function.doc[0].text(), "")
        for old, new in (edits[line] for line in range(function.span[0], function.span[1] + 1) if line in edits):
            lost, gained = _facts(old) - _facts(new), _facts(new) - _facts(old)
            if len(lost) == len(gained) == 1 and lost <= _facts(doc.text):
                (was,), (now,) = lost, gained
                if file.language == "go" and doc.text.startswith(f"{was} "):
                    continue  # doc-wrong-name says it
                has_moved = was in file.added_text  # into a helper, say
                if not has_moved and was not in code and now not in doc.text and code.count(now) == new.count(now):
                    yield Hit(
                        doc.line_at(doc.text.find(was)),
                        title=f"The doc comment of `{function.name}` still says `{was}`",
                        explanation=f"The code now has `{now}` in its place.",
                        fix=f"Bring the doc comment up to date with `{now}`.",
                    )


def _facts(text: str) -> set[str]:
    return set(_FACT.findall(text))


_EXPIRY = 'def expiry():\n    """Links last {} days."""\n    return timedelta(days={})'
_HOOK = "// Plugins listen for `%s`.\nconst items = [];\nhooks.fire('feed:items.add', items);"

RULE = Rule(
    id="doc-drifts-from-code",
    kind="docs/outdated",
    severity="low",
    about="""A doc comment and its code shared a name, a number or a quoted value, and an edit changes only one of them.

    The rule reads small edits that swap exactly one such thing for another. Where no code changes, it reads plain
    comments too, and longer terms such as paths. A new name that another changed file has is left alone.""",
    check=EachFile(check),
    languages=CODE | {"html"},
    fires=(
        Example("links.py", _EXPIRY.format(30, 14), before=_EXPIRY.format(30, 30)),
        Example("links.py", _EXPIRY.format(14, 30), before=_EXPIRY.format(30, 30)),
        Example("feed.js", _HOOK % "feed:item.add", before=_HOOK % "feed:items.add"),
    ),
    near_misses=(
        Example("feed.js", _HOOK % "feed:items.add", before=_HOOK % "feed:item.add"),
        Example("links.py", _EXPIRY.format(14, 14), before=_EXPIRY.format(30, 30)),
        Example("links.py", _EXPIRY.format(14, 14), before=_EXPIRY.format(30, 14)),
    ),
)
