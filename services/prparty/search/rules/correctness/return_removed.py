from collections.abc import Iterator
from itertools import chain

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import leaves_early, statement_of, statements
from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.edits.removals import is_bare_removal
from prparty.search.analysis.names.callers import calls_of
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call, as_call
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import field, first_line, parts, span, text_of

_ASSIGNMENT = regex(r"[\w.]{1,80}=")
_GIVES = regex(r"_?(?:get|to|find|build|format|render)(?![a-z])")
_NO_VALUE = ("", "None", "null", "undefined")
_SELVES = ("self", "this")
_USERS = (
    *("assignment", "augmented_assignment", "assignment_expression", "augmented_assignment_expression", "pair"),
    *("variable_declarator", "keyword_argument", "argument_list", "arguments", "binary_operator", "attribute"),
    *("comparison_operator", "for_statement", "if_statement", "not_operator", "subscript", "template_substitution"),
)
_EXITS = ("return", "continue", "raise", "throw")
_BRANCHES = ("if_statement", "if", "unless", "except_clause", "catch_clause")
# Frameworks ignore what a handler returns after these.
_SENDS = ("res.", "response.", "reply.", "next(", "cb(", "callback(", "resolve(", "reject(", "done(")


def check(file: FileChange) -> Iterator[Hit]:
    if not any(word in file.removed_text for word in _EXITS):
        return
    for old, new in file.shared(edited_scopes):
        if _count_exits(new) < _count_exits(old):
            yield from (
                list(_exits_removed(old, new, file))
                or list(_values_dropped(old, new, file))
                or _result_lost(old, new, file)
            )


def _count_exits(function: Function) -> int:
    return sum(map(function.node.text().count, _EXITS))


def _exits_removed(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    """A branch that stays, less its last `return` or `continue`, ahead of the same code."""
    exits = {
        file.before.line_map.follow(first_line(branch)): branch
        for branch in file.before.document.nodes(*_BRANCHES, within=old.node)
        if leaves_early(body := _body(branch)) and file.before.is_changed(statements(body)[-1])
    }
    for branch in file.after.document.nodes(*_BRANCHES, within=new.node) if exits else ():
        if (previous := exits.get(first_line(branch))) is None or file.after.line_map.is_changed(first_line(branch)):
            continue
        was, now = ([_squeezed(node) for node in statements(_body(side))] for side in (previous, branch))
        following = _next_statement(branch)
        is_shortened = now in (was[:-1], [*was[:-1], was[-1].removeprefix("return")])
        if now and is_shortened and following == _next_statement(previous) and not following.startswith("return;"):
            is_same_exit = following in ("", "return", was[-1])
            if was[-1] == "continue" and all(map(_ASSIGNMENT.match, now)):
                continue  # a branch that only resets something may as well fall through
            if is_same_exit or branch.field("alternative") or leaves_early(_body(branch)):
                continue
            last = statements(_body(previous))[-1]
            if is_bare_removal(file, first_line(last), spare=2):
                word = last.text().split()[0].rstrip(";")
                yield Hit(
                    span(statements(_body(branch))[-1])[1],
                    title=f"The branch lost its `{excerpt(word)}`",
                    explanation="The code after the branch now runs too, in the case that the branch deals with.",
                    fix=f"Restore the `{excerpt(word)}`.",
                )


def _values_dropped(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    if file.language not in (*JAVASCRIPT, "python"):
        return
    was = {_squeezed(parts(node)[0]): node for node in _returns(old, file.before) if file.before.is_changed(node)}
    still = _returns(new, file.after)
    # With no `return` left, a function may have been made to give nothing on purpose.
    givers = (call for node in was.values() if (call := as_call(parts(node)[0], file.before.grammar)))
    if not was or not (still or any(_GIVES.match(name) for name in (new.name, *(call.name for call in givers)))):
        return
    was_bare = {_squeezed(node) for node in file.before.document.nodes("expression_statement", within=old.node)}
    for node in file.after.document.nodes("expression_statement", within=new.node):
        text = _squeezed(node)
        if text not in was or text in was_bare or text.startswith(_SENDS) or _next_statement(node):
            continue
        if is_bare_removal(file, first_line(was[text])):
            yield Hit(
                node,
                title=f"The result of `{excerpt(node.text().partition('(')[0])}` is no longer returned",
                explanation="It is still worked out, but on this path the caller gets nothing back.",
                fix="Return it.",
                edit=(node, f"return {node.text()}"),
            )


def _result_lost(old: Function, new: Function, file: FileChange) -> Iterator[Hit]:
    """The function's closing `return` goes, and a caller still uses the result."""
    if file.language not in (*JAVASCRIPT, "python") or not new.name:
        return
    if "block" not in (new.body or new.node).kind():
        return  # an arrow function's expression is its result
    was, now = statements(old.body), statements(new.body)
    if not (was and now and was[-1].kind() in file.before.grammar.returns and file.before.is_changed(was[-1])):
        return
    value = _squeezed(next(iter(parts(was[-1])), None))
    is_same_end = _squeezed(now[-1]) in (value, *map(_squeezed, was[-2:-1]))
    if value in _NO_VALUE or value.startswith(_SENDS) or not is_same_end or leaves_early(new.body):
        return
    on_self = (each for each in file.after.document.calls_by_name.get(new.name, ()) if each.chain[0] in _SELVES)
    calls = chain(((file.after.document, each) for each in on_self), calls_of(file, new))
    user = next(((document, call) for document, call in calls if _is_used(call)), None)
    if (user or new.name.lstrip("_").startswith("get")) and is_bare_removal(file, first_line(was[-1])):
        use = f", though `{user[0].path}` uses the result on line {first_line(user[1].node)}" if user else ""
        yield Hit(
            span(now[-1])[1],
            title=f"`{new.name}` no longer returns `{excerpt(parts(was[-1])[0].text())}`",
            explanation=f"It now ends with no value{use}.",
            fix="Restore the `return`.",
        )


def _is_used(call: Call) -> bool:
    parent = call.node.parent()
    if parent and parent.kind() in ("await", "await_expression"):
        parent = parent.parent()
    return parent is not None and parent.kind() in _USERS


def _returns(function: Function, code: Code) -> list[SgNode]:
    return [node for node in code.document.nodes(*code.grammar.returns, within=function.node) if parts(node)]


def _body(branch: SgNode) -> SgNode | None:
    return field(branch, "consequence", "body") or next(reversed(parts(branch)), None)


def _next_statement(node: SgNode) -> str:
    following = (other for other in statement_of(node).next_all() if other.is_named())
    return _squeezed(next((other for other in following if not other.kind().endswith("comment")), None))


def _squeezed(node: SgNode | None) -> str:
    return "".join(text_of(node).split()).rstrip(";")


_RENDER = "def page(name):\n    if name:\n        return render(name)\n    {}render('home')\n"
_SYNC = "package a\nfunc sync() {{\n\tif err := pull(); err != nil {{\n\t\tlog.Print(err)\n{}\t}}\n\tpush()\n}}\n"
_COUNT = "def send(mails):\n  for mail in mails:\n    if is_late():\n      sent = 0\n{}    post(mail)\n"
_SEND = "function show(req, res) {{\n  if (!req.user) return res.end();\n  {}res.json(req.user);\n}}\n"
_TALLY = "def tally(rows):\n    sent = 0\n    for row in rows:\n        sent += send(row)\n{}\n\n{}tally(ROWS)\n"

RULE = Rule(
    id="return-removed",
    kind="correctness/logic",
    severity="medium",
    about="""A branch loses the `return` that ended it, or a value that was returned is now dropped.

    The code around it must be as it was. A function that now returns nothing is left alone, unless it is a getter or a
    caller still uses its result.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example("a.js", "function day(d) { d.format('L'); }", before="function day(d) { return d.format('L'); }"),
        Example("mail.py", _TALLY.format("", "total = "), before=_TALLY.format("\n    return sent\n", "total = ")),
        Example("pages.py", _RENDER.format(""), before=_RENDER.format("return ")),
        Example("sync.go", _SYNC.format(""), before=_SYNC.format("\t\treturn\n")),
    ),
    near_misses=(
        Example(
            "slug.js",
            "const getSlug = (text) =>\n  text.trim();",
            "const getSlug = (text) => {\n  return text.trim();\n};",
        ),
        Example("mail.py", _TALLY.format("", ""), before=_TALLY.format("    return sent\n", "")),
        Example("send.py", _COUNT.format(""), before=_COUNT.format("      continue\n")),
        Example("show.js", _SEND.format(""), before=_SEND.format("return ")),
    ),
)
