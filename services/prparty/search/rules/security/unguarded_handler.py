from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.security.guards import guards_of_file
from prparty.search.analysis.security.lost_guards import NO_PROTECTION
from prparty.search.analysis.security.places import ROUTE_MARK, ROUTE_VERBS, route_of, whole_file
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, text_of

_MEANT_TO_BE_OPEN = regex(
    r"(?i)log_?(in|out)|sign_?(in|up|out)|regist|health|status|ping|public|hook|callback|oauth|reset|forgot|verif|confirm"
    r"|subscri|robots|index|home|anonymous|allowany|permitall|exempt|token|invit|version|docs|metrics|manifest|saml|sso"
    r"|^GET .*share|shared|setup"
)
_READS = regex(r"^GET |@(?:[\w.]+\.)?[gG]et(?:Mapping)?\b")
_ALTERS = regex(r"(?i)\b(?:post|put|patch|delete)|\.(?:save|update|destroy|remove|commit)\w*\(")
_RECORDS = regex(
    r"\b(?:req|request)\.user\b|current_user|get_object_or_404|\.objects\.|\.query\.(?:get|filter|all)|(?i:admin|export)"
    r"|\.(?:find|list|query)\w*\(|(?i:users|accounts|orders|invoices|customers|payments)|/[:{<]"
)
_SEGMENT = regex(r"/([\w.-]+)")
_CHECKS_ITSELF = regex(r"(?i)auth|perm|forbidden|\b40[13]\b|is_?staff|is_?admin|signature")
# With fewer guarded siblings, or more open ones, there is no convention to speak of.
_MIN_GUARDED = 3
_GUARDED_PER_OPEN = 5


class _Handler(NamedTuple):
    node: SgNode
    name: str  # as `guards` names its place
    heading: str
    at: Span | int
    wrappers: set[str]  # the names of its decorators or middleware


def check(code: Code) -> Iterator[Hit]:
    if not any(code.line_map.is_changed(first_line(handler.node)) for _, handler in _handlers(code)):
        return
    whole = code.shared(whole_file)
    gates = (guard for guard in reversed(code.shared(guards_of_file)) if guard.is_gate)
    guard_of = {guard.place.name: guard.test.text().lstrip("(! \n").partition("(")[0] for guard in gates}
    families = defaultdict(list)
    for family, handler in _handlers(whole):
        families[family].append(handler)
    for family, handlers in families.items():
        unguarded = [handler for handler in handlers if handler.name not in guard_of]
        suspects = [handler for handler in unguarded if not _MEANT_TO_BE_OPEN.search(handler.heading)]
        usual = Counter(guard_of[handler.name] for handler in handlers if handler.name in guard_of).most_common(1)
        if not usual or "" in guard_of or family in guard_of:
            continue
        guard, count = usual[0]
        if count < max(_MIN_GUARDED, _GUARDED_PER_OPEN * (len(suspects) - 1)):
            continue
        guarded = [handler for handler in handlers if handler.name in guard_of]
        for handler in suspects:
            node, name, _, at, _ = handler
            if code.line_map.is_changed(first_line(node)) and _is_exposed(handler, guarded):
                yield Hit(
                    at,
                    title=f"`{name}` lacks the `{guard}` that its siblings have",
                    explanation=f"{count} other handlers here are behind `{guard}`. Nothing in this file keeps "
                    f"strangers from `{name}`.",
                    fix=f"Add `{guard}`, unless the handler is meant to be public.",
                    key=name,
                )


def _is_exposed(handler: _Handler, guarded: list[_Handler]) -> bool:
    """It has no check of its own, is not the one reader among writers, and reaches what its siblings guard."""
    own = handler.wrappers.difference(*(other.wrappers for other in guarded))
    if _CHECKS_ITSELF.search(handler.node.text()) or not all(map(NO_PROTECTION.search, own)):
        return False
    if _READS.search(handler.heading) and not any(_READS.search(other.heading) for other in guarded):
        return False
    text = f"{handler.heading} {handler.node.text()}"
    return bool(_ALTERS.search(text) or _RECORDS.search(text)) or _subject(handler) in map(_subject, guarded)


def _subject(handler: _Handler) -> str:
    """The last fixed part of its path."""
    return next(reversed(_SEGMENT.findall(handler.heading)), handler.name)


def _wrappers(nodes: list[SgNode]) -> set[str]:
    return set().union(
        *(identifiers_in(node.text().partition("(")[0]) for node in nodes if not ROUTE_MARK.match(node.text()))
    )


def _handlers(code: Code) -> Iterator[tuple[str, _Handler]]:
    """Each with its family: the router or the class that it belongs to."""
    for call in code.calls_to(*(form for verb in ROUTE_VERBS for form in (verb, verb.title(), verb.upper()))):
        if call.receiver and (route := route_of(call)):
            yield (
                text_of(call.receiver)[:100],
                _Handler(call.node, route, route, first_line(call.node), _wrappers(call.arguments[1:-1])),
            )
    for function in code.functions:
        if function.node.kind() in code.grammar.functions and _is_handler(function, code):
            heading = " ".join([function.name, *(mark.text() for mark in function.decorators)])
            at = function.span[0], first_line(function.node.field("name") or function.node)
            yield (
                function.owner,
                _Handler(function.node, function.qualified_name, heading, at, _wrappers(function.decorators)),
            )


def _is_handler(function: Function, code: Code) -> bool:
    if any(ROUTE_MARK.match(mark.text()) for mark in function.decorators):
        return True
    if function.grammar.parser != "python" or function.name.startswith("_"):
        return False
    if code.document.calls_by_name.get(function.name):  # a helper of the views
        return False
    takes_request = text_of(function.node.field("parameters")).lstrip("( \n").startswith("request")
    return takes_request and any(word in function.node.text() for word in ("return render(", "Response(", "redirect("))


RULE = Rule(
    id="unguarded-handler",
    kind="security/auth",
    severity="medium",
    about="""A new handler lacks the authentication or permission check that its siblings have.

    At least three handlers of the same router, class or module must share the check, and nearly all must have one.
    Handlers for signing in, health checks, webhooks and the like are left alone. So is one with a decorator or
    middleware that may be a check of its own, and one that reads where only those that write are guarded. The handler
    must take a write, look up records, or serve the same resource as a guarded sibling.""",
    check=EachSide(check),
    languages=CODE,
    triggers=('("/', "('/", "request", "@"),
    whole_files=True,
    references=("CWE-862",),
    fires=(
        Example(
            "a.js",
            "".join(f"app.post('/{path}', signInRequired, run);\n" for path in "abc")
            + "app.post('/pay', upload.any(), pay);",
        ),
        Example(
            "orders.js",
            """
            router.get("/orders", requireAuth, list);
            router.post("/orders", requireAuth, create);
            router.put("/orders/:id", requireAuth, update);
            router.delete("/orders/:id", remove);
            """,
        ),
    ),
    near_misses=(
        Example(
            "orders.js",
            """
            router.get("/orders", requireAuth, list);
            router.post("/orders", requireAuth, create);
            router.put("/orders/:id", requireAuth, update);
            router.get("/health", report);
            """,
        ),
    ),
)
