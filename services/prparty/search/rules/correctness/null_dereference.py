from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import alternatives
from prparty.search.analysis.control.nullness import NOTHING, Use, compared_with_null, null_tests, uses
from prparty.search.analysis.control.paths import is_conditional, statement_of, statements
from prparty.search.analysis.database.queries import is_one_off
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.names.callees import callee_of
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call, assignment
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, text_of

_MOST_BETWEEN = 5  # statements between a Go call and the test of its error
# A table that is asked for its first row with no condition is usually known to have one.
_MAY_FIND_NOTHING = {
    "python": regex(r".*\b(?:objects|query)\..+\.(?:first|last|one_or_none)$|re\.(?:match|search|fullmatch)$"),
    "ruby": regex(r".*\.find_by$"),
}
_GIVES_POINTER = (
    "get",
    "find",
    "load",
    "open",
    "new",
    "create",
    "post",
    "do",
    "fetch",
    "dial",
    "query",
    "begin",
    "stat",
)
_SIMPLE = (
    *("expression_statement", "return_statement", "raise_statement", "throw_statement", "assignment_statement"),
    *("lexical_declaration", "local_variable_declaration", "short_var_declaration", "defer_statement"),
)


def check(code: Code) -> Iterator[Hit]:
    for branch in code.nodes("if_statement"):
        yield from _used_where_absent(branch, code)
        if code.language == "go":
            yield from _used_despite_error(branch, code)
    if finder := _MAY_FIND_NOTHING.get(code.language):
        for call in code.calls_to("first", "last", "one_or_none", "match", "search", "fullmatch", "find_by"):
            if finder.match(call.callee) and _seeks_what_is_given(call, code) and (use := _unchecked_use(call, code)):
                yield Hit(
                    first_line(use),
                    title=f"The result of `{call.name}` is used without a check",
                    explanation=f"`{call.name}` gives {NOTHING[code.language]} when nothing matches, "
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
            # Anything that runs in between may give it a value.
            later = [other.node for other in clauses[index + 1 :]] or statements(body)
            later = [node for node in later[:1] if not contains(body, node) or node.kind() in _SIMPLE]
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
    is_read = use.node.text().lstrip("*").startswith(use.value) and ".__" not in use.node.text()
    is_sure = not contains(body, use.node) or _is_sure_to_run(use.node, body, code)
    return is_read and is_sure and not (is_retested or _is_go_method(use, code))


def _is_sure_to_run(node: SgNode, block: SgNode, code: Code) -> bool:
    closure = code.document.function_around(node)
    return not (closure and contains(block, closure.node)) and not is_conditional(node, block, code.grammar)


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
    # Code that asks which error it has may know that a value comes with it, and a handler may supply one.
    is_considered = any(
        test in branch.text() for test in ("IsErr", "errors.Is(", "errors.As(", "err == ", f"{name} = ")
    )
    handling = [] if is_considered else statements(branch.field("consequence"))
    for statement in (node for node in (*reversed(between), *handling) if node.kind() in _SIMPLE):
        is_early = not contains(branch, statement)
        if is_early and statement.kind() not in ("defer_statement", "expression_statement"):
            continue  # a struct's fields can be copied before the error is looked at
        for use in uses(statement, code.document):
            # The methods of a nil `os.File` return an error.
            is_nil_safe = _is_go_method(use, code) and (not is_early or call.chain[0] == "os")
            if use.value != name or is_nil_safe or not _fails_with_nil(call, code):
                continue
            yield Hit(
                use.node,
                title=f"`{use.node.text()}` is read although `{call.name}` may have failed",
                explanation=f"When `{call.name}` returns an error, `{name}` is nil or empty, so this line can panic.",
                fix=f"Use `{name}` only after `err` is known to be nil.",
                severity="medium",
                key=f"{name} {call.name}",
            )
            return


def _fails_with_nil(call: Call, code: Code) -> bool:
    """Commands and the like return a partial result along with their error."""
    callee = callee_of(call, code)
    if callee and not text_of(callee.function.node.field("result")).startswith("(*"):
        return "return nil, " in callee.function.node.text()
    return call.name.lower().startswith(_GIVES_POINTER)


def _seeks_what_is_given(call: Call, code: Code) -> bool:
    """A lookup of the program's own values usually finds them. One that only changed its form is as it was."""
    function = code.document.function_around(call.node)
    given = {each.name for each in function.parameters} - {"self", "cls"} | {"request", "params"} if function else set()
    is_reworded = code is code.file.after and "query.get(" in replaced_text(code, first_line(call.node))
    has_own_pattern = call.chain[0] != "re" or text_of(next(iter(call.arguments), None)).lstrip("r")[:1] in ("'", '"')
    return has_own_pattern and not is_reworded and not given.isdisjoint(identifiers_in(call.node.text()))


def _unchecked_use(call: Call, code: Code) -> SgNode | None:
    parent, statement = call.node.parent(), statement_of(call.node)
    if parent is None or is_one_off(code) or code.shared(_may_know_it_exists):
        return None
    is_kept = parent.kind() in code.grammar.assignments
    if is_kept and statement.kind() in code.grammar.conditionals:
        return None
    value = text_of(parent.field("left")) if is_kept else call.node.text()
    following = statement.next()
    nearby = [statement, *filter(None, (following, following and following.next()))]
    if any(test.value == value for node in nearby for test in null_tests(node, code.document)):
        return None
    found = (use for node in (nearby[1:] if is_kept else nearby[:1]) for use in uses(node, code.document))
    use = next((use.node for use in found if use.value == value and use.node.text().startswith(value)), None)
    return None if use is None or enclosing(use, ("try_statement",)) else use


def _may_know_it_exists(code: Code) -> bool:
    return any(word in code.text for word in (".exists()", ".count()", "assert ", ".exists?"))


RULE = Rule(
    id="null-dereference",
    kind="correctness/logic",
    severity="high",
    about="""A value is read through where it is, or may well be, null.

    That is the branch that has just found it null, a Go result whose error may not be nil, or a lookup such as
    `first()`, `find_by` or `re.match` that seeks what the caller gave, and is used at once and never checked.""",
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
        Example("cart.py", "def total(pk):\n    return Cart.objects.filter(pk=pk).first().total"),
        Example("cart.rb", "def total(id)\n  cart = Cart.find_by(id: id)\n  cart.total\nend"),
        Example("cart.py", "def total(cart):\n    if cart is None:\n        return cart.total"),
    ),
    near_misses=(
        Example("theme.rb", "def theme\n  row = Setting.find_by(name: 'theme')\n  row.value\nend"),
        Example("link.py", "def code(self, url):\n    return re.match(self.pattern, url).group(1)"),
        Example("me.go", "package a\nfunc me() {\n\tu, err := GetUser()\n\tname := u.Name\n\tif err != nil {\n\t}\n}"),
        Example(
            "out.go", "package a\nfunc run() {\n\tf, err := os.Create(p)\n\tdefer f.Close()\n\tif err != nil {\n\t}\n}"
        ),
        Example("chart.js", "if (chart == null) {\n  whenReady(() => chart.draw());\n}"),
        Example("chart.js", "if (chart == null) {\n  store.set(chart);\n}"),
        Example(
            "cfg.go",
            "package a\nfunc run() {\n\tc, err := load()\n\tif err != nil {\n\t\tc = fresh()\n\t\tc.Port = 80\n\t}\n}",
        ),
        Example("Cart.java", "class Cart { void f(User u) { if (u == null || u.isGuest()) { greet(); } } }"),
        Example(
            "cart.py",
            "def total(pk):\n    cart = Cart.objects.filter(pk=pk).first()\n    return cart.total if cart else 0",
        ),
        Example("cart.py", "def find():\n    return Cart.objects.filter(" + "paid=True, " * 30 + ").first()"),
    ),
)
