from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statements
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


def check(code: Code) -> Iterator[Hit]:
    for handler in code.nodes(*code.grammar.catches):
        match = _EMPTY_HANDLER.match(handler.text()) if handler.is_named() else None
        is_explained = "#" in "".join(code.document.lines[first_line(handler) - 1 : span(handler)[1] + 1])
        if (
            match
            and not (is_explained or _is_best_effort(handler))
            and (match["python"] or match["java"] or match["ruby"] or "") in _EVERYTHING
        ):
            yield Hit(
                handler,
                title="Every error is caught and dropped",
                explanation="A failure here, even a plain bug, leaves no trace, "
                "and the code carries on as if it had worked.",
                fix="Catch only the error that is expected, log it, or say in a comment why it doesn't matter.",
                severity="medium" if handler.text().startswith("except:") else None,  # it swallows Ctrl-C too
            )
    for branch in code.nodes("if_statement") if code.language == "go" else ():
        if _reports_success(branch, code):
            yield Hit(
                branch,
                title="An error is returned as success",
                explanation="`err` is not nil here, but the function returns a nil error, "
                "so its caller never learns of it.",
                fix="Return `err`, or say in a comment why it doesn't matter.",
            )


def _is_best_effort(handler: SgNode) -> bool:
    """`try { one(); } catch {}` is how JavaScript says that one step may fail."""
    attempt = handler.parent()
    is_unnamed = handler.text().startswith("catch") and "(" not in handler.text()
    return is_unnamed and attempt is not None and len(statements(attempt.field("body"))) == 1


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

    A handler for one particular error, or with a comment, is left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("except", "catch", "rescue", "err != nil"),
    fires=(
        Example("save.py", "try:\n    save()\nexcept Exception:\n    pass"),
        Example("save.ts", "try { save(); } catch (error) {}"),
        Example("save.go", "package a\nfunc Save() error {\n\tif err := write(); err != nil {\n\t\treturn nil\n\t}\n}"),
    ),
    near_misses=(
        Example("save.ts", "try { cache.trim(); } catch {}"),
        Example("save.py", "try:\n    remove()\nexcept FileNotFoundError:\n    pass"),
        Example("save.ts", "try { save(); } catch { /* storage may be full */ }"),
    ),
)
