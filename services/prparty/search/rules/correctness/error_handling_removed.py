from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import leaves_early, statement_of, statements
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import Call, assignment
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import first_line, span, text_of

_LENIENT_LOOKUP = regex(r"""([\w.]{1,60})\.get\((["'][\w-]+["'])[,)]|getattr\(([\w.]+), ["'](\w+)["'], """)


def check(file: FileChange) -> Iterator[Hit]:
    for old, new in file.shared(edited_scopes):
        yield from _handlers_removed(old, new, file)
        yield from _exits_removed(old, new, file)
        if file.after.language == "go":
            yield from _errors_ignored(old, new, file)
    if file.after.language == "python" and not file.is_deleted:
        yield from _lookups_made_strict(file)


def _handlers_removed(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    before, after = file.before, file.after
    handlers = [node for node in before.document.nodes(*before.grammar.catches, within=old.node) if node.is_named()]
    kept = [node for node in after.document.nodes(*after.grammar.catches, within=new.node) if node.is_named()]
    if len(kept) >= len(handlers) or file.change.shared(_adds_handler):
        return
    new_text = "".join(new.node.text().split())
    for handler in handlers:
        attempt = handler.parent()
        guarded = statements(attempt.field("body") or attempt)[:1] if attempt else []
        # One that only passes the error on changed nothing.
        recovers = not any(
            word in handler.text() for word in ("throw e", "raise\n", "next(", "reject(")
        ) and not handler.text().endswith("raise")
        if (
            guarded
            and recovers
            and before.line_map.is_changed(first_line(handler))
            and "".join(guarded[0].text().split()) in new_text
        ):
            heading = excerpt(handler.text().partition("\n")[0].rstrip(":{ "))
            yield Hit(
                counterpart(file, first_line(guarded[0])),
                title=f"`{heading}` was removed, and the code that it guarded stays",
                explanation=f"An error from `{excerpt(guarded[0].text())}` now goes up to the caller.",
                fix="Restore the handler, unless the error can no longer happen or a caller deals with it.",
            )


def _adds_handler(change: WholeChange) -> bool:
    texts = (file.added_text for path, file in change.files.items() if not is_test_path(path))
    words = ("except ", "except:", "catch", "rescue", "suppress(", "ExceptionHandler")
    return any(word in text for text in texts for word in words)


def _exits_removed(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    """An error branch that stays, less its last `return` or `continue`."""
    if file.after.language != "go":
        return
    exits = {
        file.before.line_map.follow(first_line(branch)): statements(body)
        for branch in file.before.document.nodes("if_statement", within=old.node)
        if leaves_early(body := branch.field("consequence")) and text_of(branch.field("condition")) == "err != nil"
    }
    for branch in file.after.document.nodes("if_statement", within=new.node):
        was, now = exits.get(first_line(branch), []), statements(branch.field("consequence"))
        is_logged = bool(now) and "log" in now[-1].text().lower().partition("(")[0] and not branch.field("alternative")
        if is_logged and branch.next() and [node.text() for node in was[:-1]] == [node.text() for node in now]:
            yield Hit(
                span(branch)[1],
                title=f"The error branch lost its `{excerpt(was[-1].text())}`",
                explanation="The code after it now runs although the step before has failed.",
                fix="Leave the function or the loop after logging the error.",
            )


def _errors_ignored(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    was_checked = {call.callee for call in file.before.document.calls(within=old.node) if _keeps_error(call)}
    was_ignored = {call.callee for call in file.before.document.calls(within=old.node) if _drops_error(call)}
    for call in file.after.document.calls(within=new.node):
        is_newly_ignored = call.callee in was_checked and call.callee not in was_ignored and _drops_error(call)
        if is_newly_ignored and call.name not in file.change.shared(_redeclared):
            yield Hit(
                first_line(call.node),
                title=f"The error from `{call.callee}` is no longer checked",
                explanation="When it fails, the function carries on as if it had worked.",
                fix="Check the error and return it.",
            )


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
    return _last_target(call) == "err" and not _overwrites_error(call)


def _overwrites_error(call: Call) -> bool:
    """Whether `err` is assigned again before anything reads it."""
    statement = statement_of(call.node)
    for following in statement.next_all()[:5] if statement.kind() != "if_statement" else ():
        if "err" in identifiers_in(following.text()):
            targets, _, value = following.text().partition("\n")[0].partition(";")[0].partition("= ")
            return targets.rstrip(": ").endswith("err") and bool(value) and "err" not in identifiers_in(value)
    return False


def _drops_error(call: Call) -> bool:
    target = _last_target(call)
    return target in ("", "_") or (target == "err" and _overwrites_error(call))


def _lookups_made_strict(file: FileChange) -> Iterator[Hit]:
    for number, line in file.removed:
        for match in _LENIENT_LOOKUP.finditer(line[:300]) if "get" in line else ():
            strict = f"{match[1]}[{match[2]}]" if match[1] else f"{match[3]}.{match[4]}"
            place = counterpart(file, number)
            now = "".join(file.after.document.lines[place - 1 : place])
            is_tested = f"{match[2]} in " in file.after.text or f"{strict} =" in now or match[0] in file.after.text
            if strict in now and strict not in file.before.text and not is_tested:
                yield Hit(
                    place,
                    title=f"`{strict}` no longer has a fallback",
                    explanation="It used to be optional. When it is missing, this line now raises.",
                    fix="Restore the lookup with its default, unless the value is always there.",
                )


RULE = Rule(
    id="error-handling-removed",
    kind="correctness/error_handling",
    severity="low",
    about="""A handler, an error check or a fallback is removed, and the code that could fail stays.

    It is left alone when the change adds a handler elsewhere, or when the handler only passed the error on.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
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
            "page.py",
            before="def page(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 1",
            after="def page(text):\n    return parse_int(text, default=1)",
        ),
    ),
)
