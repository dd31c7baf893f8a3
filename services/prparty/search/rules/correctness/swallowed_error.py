from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import leaves_early, statements
from prparty.search.analysis.database.queries import is_one_off
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, span, text_of

_EVERYTHING = ("", "Exception", "BaseException", "Throwable", "StandardError", "RuntimeException")
_EMPTY_HANDLER = regex(
    r"except\b ?(?P<python>\w*)(?: as \w+)?:\s*(?:pass|\.\.\.)\s*$"
    r"|catch\s*(?:\((?:(?P<java>\w+) )?(?!ignore|_|expected)\w+(?:: \w+)?\))?\s*\{\s*\}$"
    r"|rescue ?(?P<ruby>\w*)(?: ?=> \w+)?\s*(?:nil\s*)?$"
)
_LONGEST_REPORT = 4  # lines
_OTHER_ERROR = regex(r"(\w+[eE]rr|err\w+) != nil$")
_STORES = regex(r"(?i)(?:save|commit|insert|upsert|persist|bulk_?(?:create|update))")
_CHANGES_RECORDS = regex(r"(?i)(?:objects|prisma|repo\w*|db)\.(?:\w+\.)?(?:create|update|delete)")
_CAN_BE_LOST = regex(
    r"(?i)cache|storage|session(?!\.(?:commit|add|flush|exec))|cookie|cursor(?!\.exec)|scroll"
    r"|metric|telemetry|analytics|sentry|track|selection|focus|insert(?:Before|Adjacent|Rule|$)"
)
_BEST_EFFORT = regex(
    r"(?i)close|unlink|rm|kill|abort|cancel|stop|disconnect|dispose|destroy|release|rollback|clean|stat$|lstat"
    r"|json$|text$|decode"
)
_REPORTS = regex(r"\b(?:raise|throw)\b|(?i:log\w*|console)\.|, err$|return err\b|Errorf\(")


def check(code: Code) -> Iterator[Hit]:
    for handler in code.nodes(*code.grammar.catches):
        if not _drops_everything(handler):
            continue
        attempt = handler.parent() or handler
        if (loss := _loss(attempt, handler, code)) and not _is_explained(attempt, code):
            yield Hit(
                handler,
                title="Every error is caught and dropped",
                explanation=f"{loss}, and the code carries on as if it had worked.",
                fix="Catch only the error that is expected, log it, or say in a comment why it doesn't matter.",
                severity="medium" if handler.text().startswith("except:") else None,  # it swallows Ctrl-C too
            )
    for branch in code.nodes("if_statement") if code.language == "go" else ():
        yield from _wrong_error(branch, code)
        source = branch.field("initializer") or branch.prev() or branch
        if _reports_success(branch, code) and _loss(source, statements(branch.field("consequence"))[0], code):
            yield Hit(
                branch,
                title="An error is returned as success",
                explanation="`err` is not nil here, but the function returns a nil error, "
                "so its caller never learns of it.",
                fix="Return `err`, or say in a comment why it doesn't matter.",
            )


def _drops_everything(handler: SgNode) -> bool:
    match = _EMPTY_HANDLER.match(handler.text()) if handler.is_named() else None
    return match is not None and (match["python"] or match["java"] or match["ruby"] or "") in _EVERYTHING


def _wrong_error(branch: SgNode, code: Code) -> Iterator[Hit]:
    tested, body = _OTHER_ERROR.match(text_of(branch.field("condition"))), branch.field("consequence")
    last = statements(body)[-1:] if tested else []
    if not tested or not last or last[0].kind() != "return_statement" or tested[1] in identifiers_in(text_of(body)):
        return
    # While one error is being handled, a second is rightly passed over for it.
    outer = (text_of(node.field("condition")) for node in branch.ancestors() if node.kind() == "if_statement")
    is_handling = any("err" in identifiers_in(condition) for condition in outer)
    if (
        "err" in identifiers_in(last[0].text())
        and not is_handling
        and _is_settled(branch)
        and len(statements(body)) == 1
    ):
        yield Hit(
            last[0],
            title=f"`err` is returned where `{tested[1]}` was tested",
            explanation=f"`err` is nil by now, so the failure in `{tested[1]}` is lost.",
            fix=f"Return `{tested[1]}`.",
            severity="medium",
        )


def _is_settled(branch: SgNode) -> bool:
    """Whether the last that was done with `err` was to leave if it was set."""
    latest = next((node for node in branch.prev_all() if "err" in identifiers_in(node.text())), None)
    return (
        latest is not None
        and text_of(latest.field("condition")) == "err != nil"
        and leaves_early(latest.field("consequence"))
    )


def _loss(attempt: SgNode, handler: SgNode, code: Code) -> str:
    """What the silence costs, or nothing around a step that is allowed to fail."""
    calls = list(code.document.calls(within=attempt))
    for call in calls:
        if (_STORES.match(call.name) or _CHANGES_RECORDS.search(call.callee)) and not _CAN_BE_LOST.search(call.callee):
            return f"When `{excerpt(call.callee)}` fails, the data is lost without a trace"
    replaced = replaced_text(code, span(handler)[1])
    is_silenced = not code.line_map.is_changed(first_line(attempt)) and len(replaced.split("\n")) <= _LONGEST_REPORT
    if is_silenced and _REPORTS.search(replaced):
        return "A failure that used to be reported now leaves no trace"
    is_optional = all(_CAN_BE_LOST.search(call.callee) or _BEST_EFFORT.match(call.name) for call in calls)
    is_loading = code.language == "python" and code.document.function_around(attempt) is None
    # What follows an attempt to get a value is its fallback.
    seeks_value = code.language != "go" and code.document.nodes(*code.grammar.assignments, within=attempt)
    is_probe = is_loading or seeks_value or "return" in identifiers_in(attempt.text())
    is_old = code is code.file.after and not code.line_map.is_changed(first_line(attempt))
    is_aside = is_one_off(code) or not is_kept_tidy(code.file) or "/static/" in code.path
    if is_optional or is_probe or is_aside or (is_old and code.language != "go") or code.file.before.shared(_is_habit):
        return ""
    return "A failure here, even a plain bug, leaves no trace"


def _is_habit(code: Code) -> bool:
    return any(map(_drops_everything, code.document.nodes(*code.grammar.catches)))


def _is_explained(attempt: SgNode, code: Code) -> bool:
    lines = code.document.lines[max(first_line(attempt) - 2, 0) : span(attempt)[1] + 1]
    return any("#" in line or "// " in line for line in lines)


def _reports_success(branch: SgNode, code: Code) -> bool:
    body = statements(branch.field("consequence"))
    if text_of(branch.field("condition")) != "err != nil" or len(body) != 1 or "//" in branch.text():
        return False
    function = code.document.function_around(branch)
    returns_error = function is not None and text_of(function.node.field("result")).rstrip(")").endswith("error")
    return returns_error and bool(function and function.name) and body[0].text() in ("return nil", "return nil, nil")


RULE = Rule(
    id="swallowed-error",
    kind="correctness/error_handling",
    severity="low",
    about="""A handler catches every error and does nothing, or Go code answers an error with nil.

    A handler for one particular error, or with a comment, is left alone. So is one around a step that only tidies
    or probes, in a script, or in a file that has the habit, unless data is stored there or the error used to be
    reported.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("except", "catch", "rescue", "!= nil"),
    fires=(
        Example(
            "save.go",
            "package a\nfunc Save() error {\n\terr := open()\n\tif err != nil {\n\t\treturn err\n\t}\n"
            "\tif syncErr := sync(); syncErr != nil {\n\t\treturn err\n\t}\n}",
        ),
        Example(
            "load.py",
            "try:\n    load()\nexcept Exception:\n    pass",
            before="try:\n    load()\nexcept Exception:\n    log.exception('load')",
        ),
        Example("save.py", "try:\n    save()\nexcept Exception:\n    pass"),
        Example("save.ts", "try { save(); } catch (error) {}"),
        Example("pay.ts", "try { await charge(order); } catch (error) {}"),
        Example("Pay.java", "class Pay { void pay() { try { gateway.charge(order); } catch (Exception e) {} } }"),
        Example("save.go", "package a\nfunc Save() error {\n\tif err := write(); err != nil {\n\t\treturn nil\n\t}\n}"),
    ),
    near_misses=(
        Example("feed.js", "for (const line of lines) {\n  try { const row = parse(line); add(row); } catch (e) {}\n}"),
        Example("cart.js", "function add() {\n  try {\n    metrics.count('add');\n  } catch (error) {}\n}"),
        Example("cart.js", "function size() {\n  try {\n    return measure();\n  } catch (error) {}\n  return 0;\n}"),
        Example("reason.ts", "try { const body = await reply.json(); reason = body.error; } catch (error) {}"),
        Example("save.ts", "try { cache.trim(); } catch {}"),
        Example("save.py", "try:\n    remove()\nexcept FileNotFoundError:\n    pass"),
        Example("save.ts", "try { save(); } catch { /* storage may be full */ }"),
    ),
)
