"""The code that turns a request away: tests that refuse, calls that throw, decorators and middleware."""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words
from prparty.search.analysis.edits.changed_names import NAME
from prparty.search.analysis.security.protections import controls_access, is_validator
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, string_value
from prparty.syntax.functions import Function
from prparty.syntax.nodes import enclosing, field, parts, text_of

ROUTE_METHODS = (
    "get",
    "post",
    "put",
    "patch",
    "delete",
    "all",
    "route",
    "use",
    "group",
    "handle",
    "handlefunc",
    "with",
)
_IFS = ("if_statement", "elif_clause", "if", "unless", "if_modifier", "unless_modifier")
_DENIAL = regex(
    r"\b40[13]\b|(?i:forbidden|unauthori[sz]ed|unauthenticated|permission_?(?:denied|error)|access_?denied|no_?access"
    r"|not_?authori[sz]ed|not allowed|Authori[sz]ationError|AuthenticationError|AuthenticationFailed|SuspiciousOp)"
)
_EXIT = regex(r"\b(?:return|raise|throw|abort|continue|redirect_to|head|next|panic|errors\.add)\b")
_FAILURE = regex(r"\b(?:raise|throw|abort|false|False|4\d\d)\b|[Ee]rr|NotFound|BadRequest|not_found|redirect")
# What a test is about, by its words and those of its message. The first that matches counts.
_SUBJECTS = {
    "security/csrf": regex(r"\b(csrf|xsrf|forgery)\b"),
    "security/redirect": regex(
        r"\b(safe|valid|local|allow\w*)( \w+)? redirect|is same site|is safe url|allowed host and"
    ),
    "security/ssrf": regex(
        r"\b(is (private|loopback|link local|internal ip)|private (ip|address|network)|ssrf|blocked (host|local))\b"
        r"|\b(url|uri)\b.*\b(host|hostname|scheme|protocol)\b|\ballowed (host|domain|origin|scheme|protocol)"
    ),
    "security/path_traversal": regex(
        r"\b(traversal|dotdot|realpath|commonpath|path parents|is relative to|filepath is local|is symlink)\b"
        r"|malicious path|\b(has prefix|starts ?with)\b.*\b(root|dir|folder|base)\b"
    ),
    "security/auth": regex(r"\b(signature|hmac|(check|verify|compare) (password|token|otp)|is (expired|revoked))\b"),
    "security/other": regex(
        r"\b((allow|white|deny|block|black) ?list|in allowed|allowed \w+ (includes?|has|contains))"
    ),
}
_OWNER_TEST = regex(
    r"(?i)(?:user|owner|author|creator|tenant|account|team|org|project)(?:[._]?id)?(?:\(\))? ?"
    r"(?:!==? ?(?!nil|null|undefined|0)\w|\.equals)"
)
_PRESENCE = regex(r"\b[\w.]{1,80} (?:[=!]==?|is|is not) (?:undefined|null|nil|None)\b")
_APPROVAL = regex(r"(?:user |url )?(?:is|has|can|valid|verify|check|safe|allow)\b")
_THE_CALLER = ("(request.user)", "(self.request.user)", "(req.user)", "(current_user)")
_APPROVER = regex(r"(?:(?:is|are) )?(?:valid|safe|allowed|trusted|same|local|can|may|has|verify|authori[sz]ed)\b")
_RISKY_INPUT = {"redirect": "redirect", "origin": "csrf", "url": "ssrf", "host": "ssrf", "path": "path_traversal"}
_ATTACK = regex(r"(?i)(traversal|illegal (?:file )?path)|(ssrf|private (?:ip|address|network))|injection|malicious")
_DECLARATIONS = ("before_action", "before_filter", "prepend_before_action", "protect_from_forgery")


class Guard(NamedTuple):
    node: SgNode
    test: SgNode  # the condition, or the guard itself
    kind: str
    place: str  # the function, route or class that it protects; empty for the whole file


def kind_of_guard(text: str) -> str | None:
    """What a test or a call of this wording protects against."""
    text = _PRESENCE.sub("", text[:600])
    spoken = " ".join(name_words(text.replace('".."', " dotdot ").replace("'..'", " dotdot ")))
    subject = next((kind for kind, pattern in _SUBJECTS.items() if pattern.search(spoken)), None)
    return subject or ("security/auth" if any(map(controls_access, NAME.findall(text))) else None)


def refusal(node: SgNode) -> tuple[SgNode, bool] | None:
    """For an `if` that only leaves: its condition, and the truth that makes it leave."""
    condition, body = node.field("condition"), field(node, "consequence", "body")
    if node.kind() not in _IFS or condition is None or body is None or len(body.text()) > 700:
        return None
    leaves = _EXIT.search(body.text()) or is_denial(node)
    return (condition, not node.kind().startswith("unless")) if leaves else None


def is_denial(node: SgNode) -> bool:
    """Whether an `if` answers "forbidden" itself, and not in a nested test."""
    body = text_of(field(node, "consequence", "body"))
    return len(body) <= 700 and _DENIAL.search(body) is not None and "if " not in body


def guards(code: Code) -> list[Guard]:
    found = [*_tests(code), *_calls(code), *_marks(code)]
    return [Guard(node, test, kind, place_of(node, code)) for node, test, kind in found]


def place_of(node: SgNode, code: Code) -> str:
    grammar = code.grammar
    for holder in (node, *node.ancestors()):
        kind = holder.kind()
        if kind in ("decorated_definition", "export_statement"):
            holder = field(holder, "definition", "declaration") or holder
        elif kind == "decorator" and (parent := holder.parent()) and parent.kind() == "class_body":
            holder = next((other for other in holder.next_all() if other.kind() != "decorator"), holder)
        elif kind in grammar.calls and (route := route_of(Call(holder, grammar))):
            return route
        if holder.kind() in grammar.functions + grammar.closures and (name := Function(holder, grammar).qualified_name):
            if not name.endswith("."):
                return name
        elif holder.kind() in grammar.classes:
            return text_of(holder.field("name"))
    return ""


def route_of(call: Call) -> str:
    """Such as "POST /orders", for a call that registers a route."""
    if call.name.lower() not in ROUTE_METHODS or len(call.arguments) < 2:
        return ""
    path = string_value(call.arguments[0], call.grammar) or ""
    is_route = path.startswith("/") or (path and text_of(call.receiver).lower().endswith("router"))
    return f"{call.name.upper()} {path}" if is_route else ""


def _tests(code: Code) -> Iterator[tuple[SgNode, SgNode, str]]:
    for node in code.nodes(*_IFS, "ternary_expression", "conditional"):
        if found := refusal(node):
            test, body = found[0], text_of(field(node, "consequence", "body"))
            if (opening := node.field("initializer")) and "err" in test.text():  # Go's `if err := check(); err != nil`
                name = next((call.name for call in code.document.calls(within=opening)), "")
                test, kind = opening, _kind_of_call(name)
            elif test.text().startswith("err "):
                kind = None
            else:
                kind = _kind_of_refusal(code, node, test.text()[:600], body)
            if kind:
                yield node, test, kind
                continue
        # The other way round: the work is done, or the value kept, only if a check approves.
        condition = node.field("condition")
        checks = code.document.calls(within=condition) if condition and "(" in condition.text() else []
        approving = (call for call in checks if _APPROVAL.match(" ".join(name_words(call.name))))
        if approval := next((call for call in approving if kind_of_guard(call.name)), None):
            yield node, approval.node, kind_of_guard(approval.name) or ""


def _kind_of_refusal(code: Code, node: SgNode, test: str, body: str) -> str | None:
    """By its test, by what it answers, or by the function that it answers for."""
    if is_denial(node):
        return kind_of_guard(test) or "security/auth"
    if not _FAILURE.search(body):
        return None
    if _OWNER_TEST.search(test) and "Validation" not in body:
        return "security/auth"
    if kind := kind_of_guard(test):
        return kind
    if "if " not in body and (attack := _ATTACK.search(body)):
        return "security/path_traversal" if attack[1] else "security/ssrf" if attack[2] else "security/other"
    says_no = body.strip("{}; \t\n").lower() in ("return false", "return false, nil")
    function = code.document.function_around(node) if says_no and _PRESENCE.sub("", test).strip("()!| ") else None
    return kind_of_approver(function.name) if function else None


def kind_of_approver(name: str) -> str | None:
    """What a function such as `is_safe_url` or `canEdit` protects against."""
    words = name_words(name)
    if not _APPROVER.match(" ".join(words)):
        return None
    risk = next((f"security/{kind}" for word, kind in _RISKY_INPUT.items() if word in words), None)
    return kind_of_guard(name) or (risk if words[0] not in ("has", "can") else None)


def _kind_of_call(name: str, *, takes_user: bool = False) -> str | None:
    words = name_words(name)
    if words[:1] in (("authorize",), ("authorise",), ("authenticate",)):
        return "security/auth"
    if is_validator(name) or words[:1] in (("require",), ("must",), ("raise",), ("throw",)):
        if takes_user:
            return "security/auth"
        is_address_check = not {"url", "uri", "host", "ip"}.isdisjoint(words)
        is_path_check = not {"path", "filename"}.isdisjoint(words)
        return (
            kind_of_guard(name)
            or ("security/ssrf" if is_address_check else None)
            or ("security/path_traversal" if is_path_check else None)
        )
    return None


def _calls(code: Code) -> Iterator[tuple[SgNode, SgNode, str]]:
    """Checks that stand as statements, and middleware among a route's arguments."""
    for call in code.calls:
        if call.name in _DECLARATIONS or call.name.lower() in ROUTE_METHODS:
            if call.name in _DECLARATIONS or call.name in ("use", "Use", "With") or route_of(call):
                last = None if call.name.lower() in ("use", "with", "group", *_DECLARATIONS) else -1
                yield from _named(call.arguments[:last] or [call.node] * (call.name in _DECLARATIONS))
        elif kind := _kind_of_call(call.name, takes_user=text_of(call.node.field("arguments")) in _THE_CALLER):
            parent = call.node.parent()
            parent = parent.parent() if parent and parent.kind().startswith("await") else parent
            if parent and parent.kind() in ("expression_statement", "body_statement", "then"):
                yield call.node, call.node, kind


def _marks(code: Code) -> Iterator[tuple[SgNode, SgNode, str]]:
    """Decorators, annotations, mixins, dependencies and lists of permission classes."""
    marks = code.nodes("decorator", "annotation", "marker_annotation")
    yield from _named([mark for mark in marks if "parameter" not in (mark.parent() or mark).kind()])
    if code.language != "python":
        return
    for node in code.nodes("class_definition"):
        yield from _named([base for base in parts(node.field("superclasses")) if "Required" in base.text()])
    for call in code.calls_to("Depends", "Security", "login_required", "permission_required"):
        if not enclosing(call.node, ("decorator",)):
            yield from _named(call.arguments[:1] if call.name in ("Depends", "Security") else [call.node])
    for _, targets, values in code.assignments:
        name = text_of(next(iter(targets), None))
        if values and name in ("permission_classes", "decorators", "method_decorators", "MIDDLEWARE"):
            yield from _named(parts(values[0]))
        elif values and name == "permission_required":
            yield targets[0], targets[0], "security/auth"


def _named(nodes: list[SgNode]) -> Iterator[tuple[SgNode, SgNode, str]]:
    for node in nodes:
        head, _, rest = node.text()[:300].partition("(")
        names = NAME.findall(rest.partition(",")[0] if head.endswith("method_decorator") else head)[-1:]
        is_guard = any(controls_access(name) or "current_user" in name for name in names)
        if is_guard and not head.startswith("@Api") and not head.endswith(("Repository", "Controller", "outer")):
            yield node, node, "security/csrf" if kind_of_guard(names[0]) == "security/csrf" else "security/auth"
