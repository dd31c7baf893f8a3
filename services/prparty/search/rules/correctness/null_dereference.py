from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import alternatives
from prparty.search.analysis.control.nullness import NOTHING, Use, compared_with_null, null_tests, uses
from prparty.search.analysis.control.paths import is_conditional, statement_of, statements
from prparty.search.analysis.database.queries import is_one_off
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, assignment
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, offset, text_of

_MOST_BETWEEN = 5  # statements between a Go call and the test of its error
_MAY_FIND_NOTHING = {
    "python": regex(r".*\b(?:objects|query)\..*\b(?:first|last|one_or_none)$|re\.(?:match|search|fullmatch)$"),
    "ruby": regex(r".*\.find_by$"),
}


def check(code: Code) -> Iterator[Hit]:
    for branch in code.nodes("if_statement"):
        yield from _used_where_absent(branch, code)
        if code.language == "go":
            yield from _used_despite_error(branch, code)
    if finder := _MAY_FIND_NOTHING.get(code.language):
        for call in code.calls_to("first", "last", "one_or_none", "match", "search", "fullmatch", "find_by"):
            if finder.match(call.callee) and (use := _unchecked_use(call, code)):
                yield Hit(
                    first_line(use),
                    title=f"The result of `{call.name}` is used without a check",
                    explanation=f"`{call.callee}` gives {NOTHING[code.language]} when nothing matches, "
                    "and this line then fails.",
                    fix="Handle the case where nothing matches.",
                    severity="low",
                )


def _used_where_absent(branch: SgNode, code: Code) -> Iterator[Hit]:
    condition, body = branch.field("condition"), branch.field("consequence")
    if not condition or not body or not any(word in condition.text() for word in ("nil", "null", "None")):
        return
    for clauses in alternatives(condition, code.grammar):
        for index, clause in enumerate(clauses):
            value = text_of(compared_with_null(clause.node)) if clause.holds else ""
            later = [other.node for other in clauses[index + 1 :]] + statements(body)[:1]
            for use in (use for node in later for use in uses(node, code.document)) if value else ():
                if use.value == value and _is_certain(use, branch, code):
                    yield Hit(
                        use.node,
                        title=f"`{value}` is used just where it is {NOTHING.get(code.language, 'null')}",
                        explanation=f"This runs when `{excerpt(clause.node.text())}`, "
                        f"so `{excerpt(use.node.text())}` fails.",
                        fix="Correct the condition, or use another value here.",
                    )
                    return


def _is_certain(use: Use, branch: SgNode, code: Code) -> bool:
    is_retested = sum(test.value == use.value for test in null_tests(branch, code.document)) > 1
    body = branch.field("consequence") or branch
    is_nested = contains(body, use.node) and is_conditional(use.node, body, code.grammar)
    return not (is_retested or is_nested or f"{use.value} =" in body.text() or _is_go_method(use, code))


def _is_go_method(use: Use, code: Code) -> bool:
    """A method may accept a nil receiver."""
    return code.language == "go" and text_of(use.node.next()).startswith("(") and use.value != "err"


def _used_despite_error(branch: SgNode, code: Code) -> Iterator[Hit]:
    if text_of(branch.field("condition")) != "err != nil":
        return
    source = branch.field("initializer") or branch.prev()
    between: list[SgNode] = []
    while source and len(between) < _MOST_BETWEEN and "err" not in identifiers_in(source.text()):
        between.append(source)
        source = source.prev()
    if source is None or source.kind() != "short_var_declaration":
        return
    _, targets, values = assignment(source)
    call = as_call(values[0], code.grammar) if len(targets) == 2 and targets[1].text() == "err" else None
    name = targets[0].text()
    if call is None or any(f"{name} {test} nil" in node.text() for node in (branch, *between) for test in ("!=", "==")):
        return
    handling = [branch.field("consequence") or branch] if _may_be_pointer(call) else []
    for use in (use for node in (*reversed(between), *handling) for use in uses(node, code.document)):
        # Code that first asks which error it has may know that a value comes with it.
        is_considered = any(test in branch.text() for test in ("IsErr", "errors.Is(", "errors.As(", "err == "))
        is_early = not contains(branch, use.node)
        if use.value == name and (is_early or not (is_considered or _is_go_method(use, code))):
            yield Hit(
                use.node,
                title=f"`{use.node.text()}` is read although `{call.name}` may have failed",
                explanation=f"When `{call.name}` returns an error, `{name}` is nil or empty, so this line can panic.",
                fix=f"Use `{name}` only after `err` is known to be nil.",
                severity="medium",
            )
            return


def _may_be_pointer(call: Call) -> bool:
    """Commands and the like return a partial result along with their error."""
    return call.name.lower().startswith(
        ("get", "find", "load", "open", "new", "parse", "create", "post", "do", "fetch")
    )


def _unchecked_use(call: Call, code: Code) -> SgNode | None:
    parent, statement = call.node.parent(), statement_of(call.node)
    if parent is None or enclosing(call.node, ("try_statement",)) or is_one_off(code):
        return None
    if parent.kind() == "parenthesized_expression":
        parent = parent.parent() or parent
    is_kept = parent.kind() in code.grammar.assignments
    value = text_of(parent.field("left")) if is_kept else call.node.text()[:200]
    following = statement.next()
    nearby = [statement, *filter(None, (following, following and following.next()))]
    if (is_kept and statement.kind() in code.grammar.conditionals) or code.shared(_may_know_it_exists):
        return None
    if any(test.value == value for node in nearby for test in null_tests(node, code.document)):
        return None
    later = (use.node for node in nearby for use in uses(node, code.document) if use.value == value)
    return next((node for node in later if offset(node) >= offset(call.node)), None)


def _may_know_it_exists(code: Code) -> bool:
    return any(word in code.text for word in (".exists()", ".count()", "assert ", ".exists?"))


RULE = Rule(
    id="null-dereference",
    kind="correctness/logic",
    severity="high",
    about="""A value is read through where it is, or may well be, null.

    That is the branch that has just found it null, a Go result whose error is not nil, or a lookup such as
    `first()` that is never checked.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("nil", "null", "None", "first(", "last(", "one_or_none", "re.", "find_by"),
    fires=(
        Example(
            "db.go",
            "package a\nfunc run() {\n\tpool, err := dial()\n\tpool.SetSize(4)\n\tif err != nil {\n\t\treturn\n\t}\n}",
        ),
        Example("Cart.java", "class Cart { void f(User u) { if (u == null && u.isGuest()) { greet(); } } }"),
        Example(
            "feed.go",
            """
            package feed
            func Fetch(url string) error {
                resp, err := http.Get(url)
                defer resp.Body.Close()
                if err != nil {
                    return err
                }
                return nil
            }""",
        ),
        Example("cart.py", "def total(pk):\n    cart = Cart.objects.filter(pk=pk).first()\n    return cart.total"),
    ),
    near_misses=(
        Example("Cart.java", "class Cart { void f(User u) { if (u == null || u.isGuest()) { greet(); } } }"),
        Example("cart.py", "def total(pk):\n    cart = Cart.objects.first()\n    return cart.total if cart else 0"),
    ),
)
