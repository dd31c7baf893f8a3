from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import BLOCKS, leaves_early, statement_of, statements
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import contains, field, first_line, offset, text_of

_MOST_EARLIER = 20  # statements
_STATUS = r"(?:[45]\d\d|http\.Status(?!OK|Created|Accepted|NoContent|Partial|NotModified|Switching|Continue)\w+)"
_FAILURE = r"(?:\w*Error\w*|Err\w*|NotFound\w*|BadRequest|Forbidden|Unauthorized|Redirect\w*)"
_RESPONSES = {
    "go": regex(
        rf"(?:\w+\.)?{_FAILURE}\((?:w|rw|writer|c\.Writer),|(?:c|ctx)\.(?:AbortWith\w+|NotFound\w*|ServerError|Redirect|RenderWithErr)\("
        rf"|(?:(?:c|ctx|w|rw)\.[\w.]+\(|[\w.]+\((?:w|rw), (?:r, )?){_STATUS}\b|c\.Errorf?\(err,"
    ),
    "javascript": regex(
        r"(?:await )?(?:(?:res|response|reply)\s*\.(?:(?:status|code)\([45]\d\d\)\s*\.(?:send|json|end)"
        r"|sendStatus\([45]|redirect\()"
        r"|(?:next|done|cb|callback)\((?:err(?:or)?\)|new \w*Error)"
        r"|(?:badRequest|unauthorized|forbidden|notFound)\(res\b)"
    ),
    "ruby": regex(r"""(?:render|redirect_to|head)[ (](?!=|(?:[^\n'"]|'[^\n']*'|"[^\n"]*")*\b(?:return|if|unless)\b)"""),
}
_GUARDS = ("if_statement", "if", "unless", "if_modifier", "unless_modifier", "catch_clause")
_TIDYING = regex(r"(?i)return\b[^(]*$|(?:[\w.]*\.)?(?:log|slog|console)\w*\.|defer |break|continue")
_SETS_STATUS = regex(r"[\w.]+\.(?:WriteHeader|Status|SetStatus\w*)\(")
_ONLY_IN_ACTIONS = regex(r"head[ (]+[:\d]|redirect_to\b|render[ (]+(?:json|plain|xml|status):")
_REFUSES = regex(r":(?:forbidden|unauthorized|not_found|bad_request|unprocessable_\w+)\b|\b40[0134]\b")
_WRITES = regex(r"(?:if )?@?[\w.]+\.(?:destroy|delete|update|save)(?:_all)?\b")
_ASKS_IF_SENT = ("headersSent", "writableEnded", "Written()", "IsAborted()", "performed?")
_CHANNELS = frozenset({"w", "rw", "writer", "c", "ctx", "res", "response", "reply", "next", "done", "cb", "callback"})


def check(code: Code) -> Iterator[Hit]:
    responds = _RESPONSES["javascript" if code.language in JAVASCRIPT else code.language]
    for guard in code.nodes(*_GUARDS):
        body = field(guard, "consequence", "body")
        response = next((node for node in statements(body) if responds.match(node.text())), None)
        if response is None or leaves_early(body) or not (following := _what_follows(guard, code)):
            continue
        if _is_harmful(response, guard, following, code):
            yield Hit(
                response,
                title=f"The handler carries on after `{excerpt(response.text().partition('(')[0], 40)}`",
                explanation=f"The response doesn't end the function, so line {first_line(following[0])} still runs "
                "for the request that was just refused, and a second response may follow.",
                fix="Return after sending the response.",
            )


def _is_harmful(response: SgNode, guard: SgNode, following: list[SgNode], code: Code) -> bool:
    """Whether what follows is sure to go on with the request."""
    function = code.document.function_around(guard)
    rest = guard.text()[response.range().end.index - offset(guard) :]
    if function is None or "return" in rest or any(test in function.node.text() for test in _ASKS_IF_SENT):
        return False
    if code.language == "ruby":
        return _action_goes_on(response, following, code)
    if _SETS_STATUS.match(response.text()) and response.text().partition(".")[0] in identifiers_in(following[0].text()):
        return False  # the body that goes with the status
    sure = " ".join(_sure_part(node) for node in following if not _TIDYING.match(node.text()))
    channels = _CHANNELS & identifiers_in(response.text())
    request = set() if guard.kind() == "catch_clause" else _request_names(function, guard)
    return not identifiers_in(sure).isdisjoint(channels | request)


def _sure_part(statement: SgNode) -> str:
    """A later `if` may well rule out the case that was refused."""
    is_optional = statement.kind() == "if_statement" and not statement.field("alternative")
    return text_of(statement.field("initializer")) if is_optional else statement.text()


def _request_names(function: Function, guard: SgNode) -> set[str]:
    """The parameters, and what the statements before the guard take from them."""
    names = {parameter.name for parameter in function.parameters}
    for node in reversed(statement_of(guard).prev_all()[:_MOST_EARLIER]):
        target, equals, value = node.text().partition("= ")
        if equals and "\n" not in target and not names.isdisjoint(identifiers_in(value)):
            names |= identifiers_in(target) - {"const", "let", "var", "err", "_"}
    return names


def _action_goes_on(response: SgNode, following: list[SgNode], code: Code) -> bool:
    """Work after a render is usual. A second response is sure to fail, and a write undoes a refusal."""
    if "controller" not in code.path and not _ONLY_IN_ACTIONS.match(response.text()):
        return False  # a view renders many times
    if any(_RESPONSES["ruby"].match(node.text()) or node.text().startswith("respond_to") for node in following):
        return True
    return _REFUSES.search(response.text()) is not None and any(_WRITES.match(node.text()) for node in following)


def _what_follows(guard: SgNode, code: Code) -> list[SgNode]:
    """The statements that run next, if they do any work."""
    statement = statement_of(guard)
    if guard.field("alternative") or not _in_one_function(statement, guard, code):
        return []
    while True:
        following = [node for node in statement.next_all() if node.is_named() and node.kind() != "comment"]
        outer = statement_of(statement.parent() or statement)
        if outer.kind() in BLOCKS:  # Go wraps a block's statements in a list
            outer = statement_of(outer.parent() or outer)
        if following or outer.kind() != "if_statement" or not _in_one_function(outer, guard, code):
            return [] if all(_TIDYING.match(node.text()) for node in following) else following
        statement = outer


def _in_one_function(outer: SgNode, inner: SgNode, code: Code) -> bool:
    function = code.document.function_around(inner)
    return function is not None and contains(function.node, outer)


RULE = Rule(
    id="missing-return",
    kind="correctness/error_handling",
    severity="high",
    about="""A handler sends an error response and doesn't return.

    The rest of the handler runs for a request that it has refused. A response after which nothing touches
    the request or the response is left alone, and so is a status that its body follows. In Rails, a second
    response must follow, or a write after a refusal.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"go", "ruby"},
    fires=(
        Example(
            "drop.go",
            "package a\nfunc drop(w Writer, r *Request) {\n\tid := idOf(r)\n"
            "\tif id == 0 {\n\t\tw.WriteHeader(400)\n\t}\n"
            "\tif err := remove(id); err != nil {\n\t\tpanic(err)\n\t}\n}",
        ),
        Example(
            "up.go",
            "package a\nfunc up(c Context) {\n\tif bad {\n\t\tc.Out.WriteHeader(400)\n\t}\n\tn := 1\n\tsave(c, n)\n}",
        ),
        Example(
            "orders.js",
            """
            app.delete("/orders/:id", async (req, res) => {
              if (!req.body.reason) {
                res.status(400).json({ error: "Give a reason." });
              }
              await cancel(req.params.id);
            });""",
        ),
        Example(
            "orders.go",
            """
            package shop
            func show(w http.ResponseWriter, r *http.Request) {
                order, err := load(r)
                if err != nil {
                    http.Error(w, "no such order", http.StatusNotFound)
                }
                render(w, order)
            }""",
        ),
        Example("orders_controller.rb", "def destroy\n  head :forbidden unless admin?\n  @order.destroy\nend"),
        Example("orders.rb", "def show\n  head :not_found unless @order\n  render json: @order\nend"),
    ),
    near_misses=(
        Example("views/page.rb", "def template\n  render Banner.new if new?\n  render Footer.new\nend"),
        Example(
            "up.go", "package a\nfunc up(w Writer) {\n\tif down {\n\t\tw.WriteHeader(503)\n\t}\n\tw.Write(report)\n}"
        ),
        Example(
            "up.js",
            "function up(req, res) {\n  try { send(res); } catch { res.sendStatus(500); }\n  unlink(req.file);\n}",
        ),
        Example("orders.js", "function show(req, res) {\n  if (!req.order) return res.sendStatus(404);\n  send();\n}"),
        Example("orders.js", "function show(req, res) {\n  if (req.order) send();\n  else res.sendStatus(404);\n}"),
    ),
)
