import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of, statements
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes
from prparty.search.analysis.edits.hunks import added_code
from prparty.search.analysis.edits.removals import is_bare_removal, squeezed
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Call, assignment
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import first_line, offset, text_of

_MOST_CALLS = 20
# Where a handler can name its errors, one that names none is a fault itself, and its removal is meant.
_BLANKET = regex(
    r"(?m)except(?: Exception(?: as \w+)?)?:|rescue(?: StandardError)?(?: => \w+)?$|catch ?\((?:Exception|Throwable) "
)
_ERROR_NAME = regex(r"\b[A-Z]\w*")
# For each language: a word to look for, a form that allows for failure, and the strict form of the same.
_LENIENT = {
    "python": (
        (".get(", regex(r"""([\w.]{1,60})\.get\((["'][\w-]+["'])[,)]"""), "{0}[{1}]"),
        (".pop(", regex(r"""([\w.]{1,60})\.pop\(([\w"'-]+), """), "{0}.pop({1})"),
        ("_or_404(", regex(r"get_object_or_404\((\w+), (\w+)"), "{0}.objects.get({1}"),
        (".first()", regex(r"(\w{1,60})\.filter\((.{1,120})\)\.first\(\)"), "{0}.get({1})"),
    ),
    "java": ((".orElse", regex(r"(\w{1,60}(?:\([^()]{0,80}\))?)\.orElse(?:Get)?\("), "{0}.get()"),),
    "go": (("err", regex(r", err :?= ([\w.]{1,60})\.(\w+)\("), "{0}.Must{1}("),),
    "ruby": ((".dig(", regex(r"(\w{1,60})\.dig\(([\w:\"']+), ([\w:\"']+)\)"), "{0}[{1}][{2}]"),),
}


def check(file: FileChange) -> Iterator[Hit]:
    loses_handler = any(word in file.removed_text for word in ("except", "catch", "rescue"))
    for old, new in file.shared(edited_scopes) if loses_handler or file.language == "go" else ():
        if file.language == "go":
            yield from _errors_ignored(old, new, file)
        else:
            yield from _handlers_removed(old, new, file)
            yield from _handlers_narrowed(old, new, file)
    if not file.is_deleted:
        yield from _lookups_made_strict(file)


def _handlers_removed(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    before, after = file.before, file.after
    handlers = [node for node in before.document.nodes(*before.grammar.catches, within=old.node) if node.is_named()]
    kept = [node for node in after.document.nodes(*after.grammar.catches, within=new.node) if node.is_named()]
    if len(kept) >= len(handlers) or file.change.shared(_adds_handler):
        return
    if identifiers_in(new.node.text()) - identifiers_in(old.node.text()):
        return  # it calls or tests something new, which may be why the error is gone
    new_text = squeezed(new.node.text())
    for handler in handlers:
        attempt = handler.parent()
        block = statements(attempt.field("body") or attempt) if attempt else []
        guarded = [statement for statement in block if offset(statement) < offset(handler)]
        # One that only passes the error on changed nothing.
        recovers = not any(
            word in handler.text() for word in ("throw e", "raise\n", "next(", "reject(")
        ) and not handler.text().endswith("raise")
        if (
            guarded
            and recovers
            and not _BLANKET.match(handler.text())
            and not _has_become_a_test(handler, old, new)
            and before.line_map.is_changed(first_line(handler))
            and all(squeezed(statement.text()) in new_text for statement in guarded)
            and _can_still_fail(handler, guarded, file)
        ):
            heading = excerpt(handler.text().partition("\n")[0].rstrip(":{ "))
            yield Hit(
                counterpart(file, first_line(guarded[0])),
                title=f"`{heading}` was removed, and the code that it guarded stays",
                explanation="An error that the handler dealt with now goes up to the caller.",
                fix="Restore the handler, unless the error can no longer happen or a caller deals with it.",
            )


def _can_still_fail(handler: SgNode, guarded: list[SgNode], file: FileChange) -> bool:
    """Not when the change edits what the guarded code calls, or the error's own class."""
    called = [call.name for statement in guarded for call in file.before.document.calls(within=statement)]
    errors = _ERROR_NAME.findall(handler.text().partition("\n")[0])
    return is_bare_removal(
        file, first_line(handler), handler.text(), spare=3, relies_on=(*errors, *called[:_MOST_CALLS])
    )


def _has_become_a_test(handler: SgNode, old: Function, new: Function) -> bool:
    """A new condition leads to what the handler did."""
    outcome = handler.text().partition("\n")[2].strip().partition("\n")[0]
    was, now = old.node.text(), new.node.text()
    has_new_test = any(line.lstrip().startswith("if ") and line.strip() not in was for line in now.split("\n"))
    return (
        has_new_test and outcome.startswith(("raise ", "throw ", "return")) and now.count(outcome) >= was.count(outcome)
    )


def _adds_handler(change: WholeChange) -> bool:
    texts = (file.added_text for path, file in change.files.items() if not is_test_path(path))
    words = ("except ", "except:", "catch", "rescue", "suppress(", "ExceptionHandler")
    return any(word in text for text in texts for word in words)


def _handlers_narrowed(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    """A handler that listed several errors, and now lists fewer."""
    was, now = (_caught(function, code) for function, code in ((old, file.before), (new, file.after)))
    for line, errors in now.items() if len(was) == len(now) else ():
        listed = was.get(file.after.line_map.follow(line), set())
        lost = sorted(listed.difference(*now.values())) if errors and errors < listed else []
        was_at = file.after.line_map.follow(line)
        if any(error in ("Exception", "BaseException", "Throwable", "StandardError", "OSError") for error in errors):
            continue  # it may well cover the one that went
        if lost and not file.before.line_map.is_changed(was_at - 1) and is_bare_removal(file, was_at, relies_on=lost):
            yield Hit(
                line,
                title=f"The handler no longer catches `{lost[0]}`",
                explanation=f"The code that it guards is as it was, so `{lost[0]}` now goes up to the caller.",
                fix=f"Catch `{lost[0]}` again, unless it can no longer be raised here.",
            )


def _caught(function: Function, code: Code) -> dict[int, set[str]]:
    handlers = (node for node in code.document.nodes(*code.grammar.catches, within=function.node) if node.is_named())
    return {first_line(node): set(_ERROR_NAME.findall(node.text().partition("\n")[0])) for node in handlers}


def _errors_ignored(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    checked = [call for call in file.before.document.calls(within=old.node) if _keeps_error(call)]
    calls = file.after.document.calls(within=new.node) if checked else []
    lost = Counter(squeezed(call.node.text()) for call in checked)
    lost.subtract(squeezed(call.node.text()) for call in calls if _keeps_error(call))
    for call in calls:
        text = squeezed(call.node.text())
        if lost[text] <= 0 or not _drops_error(call) or _is_discarded_openly(call):
            continue
        was = next(each for each in checked if squeezed(each.node.text()) == text)
        if call.name not in file.change.shared(_redeclared) and is_bare_removal(file, first_line(was.node)):
            yield Hit(
                first_line(call.node),
                title=f"The error from `{'.'.join(call.chain[-2:])}` is no longer checked",
                explanation="When it fails, the function carries on as if it had worked.",
                fix="Check the error and return it.",
            )


def _is_discarded_openly(call: Call) -> bool:
    """`_ = f()` is how Go says that the error is of no interest."""
    return statement_of(call.node).text().startswith(("_ = ", "_, _ = "))


def _redeclared(change: WholeChange) -> set[str]:
    """The names in the Go signatures that the change writes. Those functions may no longer return an error."""
    lines = (line for file in change.files.values() for _, line in file.added)
    return identifiers_in(" ".join(line for line in lines if line.startswith("func ")))


def _last_target(call: Call) -> str | None:
    """Empty when the call is a statement of its own."""
    statement = call.node.parent()
    if statement and statement.kind() == "expression_list":
        holder = statement.parent()
        return text_of(assignment(holder).targets[-1]) if holder and holder.field("left") else None
    return "" if statement and statement.kind() == "expression_statement" else None


def _keeps_error(call: Call) -> bool:
    return _last_target(call) == "err" and _fate_of_error(call) == "read"


def _drops_error(call: Call) -> bool:
    target = _last_target(call)
    return target in ("", "_") or (target == "err" and _fate_of_error(call) == "overwritten")


def _fate_of_error(call: Call) -> Literal["read", "overwritten", "unknown"]:
    statement = statement_of(call.node)
    if statement.kind() == "if_statement":
        return "read"
    for following in statement.next_all()[:5]:
        if "err" in identifiers_in(following.text()):
            targets, _, value = following.text().partition("\n")[0].partition(";")[0].partition("= ")
            is_assigned = targets.rstrip(": ").endswith("err") and bool(value) and "err" not in identifiers_in(value)
            return "overwritten" if is_assigned else "read"
    return "unknown"


def _lookups_made_strict(file: FileChange) -> Iterator[Hit]:
    for cue, lenient, form in _LENIENT.get(file.language, ()):
        lines = ((number, line[:300]) for number, line in file.removed if cue in line)
        for number, match in ((number, match) for number, line in lines for match in lenient.finditer(line)):
            strict, place = form.format(*match.groups()), counterpart(file, number)
            now = "".join(file.after.document.lines[place - 1 : place])
            if (
                not re.search(rf"(?<!\w){re.escape(strict)}", now)
                or strict in file.before.text
                or match[0] in file.after.text
            ):
                continue
            is_handled = any(word in file.added_text for word in ("except", "isPresent", "isEmpty"))
            is_tested = f"{match.groups()[-1]} in " in file.after.text or f"{strict} =" in now
            # A change that writes the key somewhere else may be making sure that it is there.
            key = match.groups()[-1].strip("\"':")
            is_supplied = sum(key in line for line in file.change.shared(added_code)) > file.removed_text.count(key)
            if not (is_handled or is_tested or is_supplied) and is_bare_removal(file, number):
                yield Hit(
                    place,
                    title=f"`{strict.rstrip('(')}` no longer has a fallback",
                    explanation="The old form allowed for a value that is missing. This one fails outright.",
                    fix="Restore the old form, unless the value is always there.",
                )


_UNREAD = "package a\nfunc Count() (n int, err error) {{\n\tn, {} = load()\n\treturn n, nil\n}}"
_JOB = "class A {{ void go() {{\nnew {}(new Runnable() {{\npublic void run() {{\n{}\n}}\n}});\n}} }}"
_AGE = "def age(text):\n    try:\n        return int(text)\n    except {}:\n        return 0"

RULE = Rule(
    id="error-handling-removed",
    kind="correctness/error_handling",
    severity="low",
    about="""A handler, an error check or a fallback is removed, and the code that could fail stays.

    It is left alone when the guarded code or what it calls changes too, when the change adds a handler elsewhere, or
    when the handler only passed the error on or caught every kind.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "age.py",
            _AGE.format("ValueError"),
            before=_AGE.format("(TypeError, ValueError)"),
        ),
        Example(
            "Pets.java",
            "class Pets { Pet one(long id) {\n return pets.findById(id).get();\n} }",
            before="class Pets { Pet one(long id) {\n return pets.findById(id).orElse(null);\n} }",
        ),
        Example(
            "page.py",
            before="def page(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 1",
            after="def page(text):\n    return int(text)",
        ),
        Example("page.py", before="size = query.get('size', 20)", after="size = query['size']"),
        Example(
            "save.go",
            before="package a\nfunc Save() error {\n\tif err := flush(); err != nil {\n\t\treturn err\n\t}\n}",
            after="package a\nfunc Save() error {\n\tflush()\n}",
        ),
    ),
    near_misses=(
        Example(
            "A.java",
            _JOB.format("Retrying", "sweep();"),
            before=_JOB.format("Thread", "try { sweep(); }\ncatch (Throwable e) { note(e); }"),
        ),
        Example("a.py", "def go():\n send()", "def go():\n try:\n  send()\n except Exception:\n  log()"),
        Example("a.go", _UNREAD.format("_"), before=_UNREAD.format("err")),
        Example(
            "pick.py",
            "def pick(rows):\n    if not rows:\n        raise Empty\n    return rows[0]",
            before="def pick(rows):\n    try:\n        return rows[0]\n    except IndexError:\n        raise Empty",
        ),
        Example(
            "page.py",
            before="def page(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 1",
            after="def page(text):\n    return parse_int(text, default=1)",
        ),
    ),
)
