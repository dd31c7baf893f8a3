import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes
from prparty.search.analysis.edits.hunks import added_code
from prparty.search.analysis.edits.removals import is_bare_removal, squeezed
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import Call, assignment
from prparty.syntax.functions import Function
from prparty.syntax.nodes import first_line, text_of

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
    for old, new in file.shared(edited_scopes) if file.language == "go" else ():
        yield from _errors_ignored(old, new, file)
    if not file.is_deleted:
        yield from _lookups_made_strict(file)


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

RULE = Rule(
    id="error-handling-removed",
    kind="correctness/error_handling",
    severity="low",
    about="""An error check in Go or a lookup's fallback is removed, and the code that could fail stays.

    It is left alone when what is called changes too. A `catch` or an `except` that is removed is nearly always meant to
    go, and is left alone as well.""",
    check=EachFile(check),
    languages=_LENIENT.keys(),
    whole_files=True,
    fires=(
        Example(
            "Pets.java",
            "class Pets { Pet one(long id) {\n return pets.findById(id).get();\n} }",
            before="class Pets { Pet one(long id) {\n return pets.findById(id).orElse(null);\n} }",
        ),
        Example("page.py", before="size = query.get('size', 20)", after="size = query['size']"),
        Example(
            "save.go",
            before="package a\nfunc Save() error {\n\tif err := flush(); err != nil {\n\t\treturn err\n\t}\n}",
            after="package a\nfunc Save() error {\n\tflush()\n}",
        ),
    ),
    near_misses=(
        Example("a.go", _UNREAD.format("_"), before=_UNREAD.format("err")),
        Example(
            "page.py",
            before="def page(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 1",
            after="def page(text):\n    return int(text)",
        ),
    ),
)
