from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import BLOCKS, leaves_early, statement_of, statements
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import contains, field, first_line

_STATUS = r"(?:[45]\d\d|http\.Status(?!OK|Created|Accepted|NoContent|Partial|NotModified)\w+)"
_FAILURE = r"(?:\w*Error\w*|Err\w*|NotFound\w*|BadRequest|Forbidden|Unauthorized|Redirect\w*)"
_RESPONSES = {
    "go": regex(
        rf"(?:\w+\.)?{_FAILURE}\((?:w|rw|writer|c\.Writer),|(?:c|ctx)\.(?:AbortWith\w+|NotFound\w*|ServerError|Redirect|RenderWithErr)\("
        rf"|(?:(?:c|ctx|w|rw)\.\w+\(|[\w.]+\((?:w|rw), (?:r, )?){_STATUS}\b|c\.Errorf?\(err,"
    ),
    "javascript": regex(
        r"(?:await )?(?:(?:res|response|reply)\s*\.(?:(?:status|code)\([45]\d\d\)\s*\.(?:send|json|end)"
        r"|sendStatus\([45]|redirect\()"
        r"|(?:next|done|cb|callback)\((?:err(?:or)?\)|new \w*Error)"
        r"|(?:badRequest|unauthorized|forbidden|notFound)\(res\b)"
    ),
    "ruby": regex(r"(?:render|redirect_to|head)\b(?![^\n]*\breturn\b)"),
}
_GUARDS = ("if_statement", "if", "unless", "if_modifier", "unless_modifier", "catch_clause")
_TIDYING = regex(r"(?i)return\W*(?:nil)?$|(?:[\w.]*\.)?(?:log|slog|console)\w*\.|defer |break|continue")


def check(code: Code) -> Iterator[Hit]:
    responds = _RESPONSES["javascript" if code.language in JAVASCRIPT else code.language]
    for guard in code.nodes(*_GUARDS):
        body = field(guard, "consequence", "body")
        response = next((node for node in statements(body) if responds.match(node.text())), None)
        if response is None or leaves_early(body) or not (following := _what_follows(guard, code)):
            continue
        # In Rails, work after a render is usual. Only a second render is sure to fail.
        if code.language != "ruby" or any(responds.match(node.text()) for node in following):
            yield Hit(
                response,
                title=f"The handler carries on after `{excerpt(response.text().partition('(')[0], 40)}`",
                explanation=f"The response doesn't end the function, so line {first_line(following[0])} still runs "
                "for the request that was just refused, and a second response may follow.",
                fix="Return after sending the response.",
            )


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

    The rest of the handler runs for a request that it has refused. A response with nothing after it is left alone.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"go", "ruby"},
    fires=(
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
        Example("orders.rb", "def show\n  head :not_found unless @order\n  render json: @order\nend"),
    ),
    near_misses=(
        Example("orders.js", "function show(req, res) {\n  if (!req.order) return res.sendStatus(404);\n  send();\n}"),
        Example("orders.js", "function show(req, res) {\n  if (req.order) send();\n  else res.sendStatus(404);\n}"),
    ),
)
