"""The code that turns a request away: tests that refuse, calls that throw, decorators and middleware."""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words
from prparty.domain.secrets import mask
from prparty.search.analysis.control.conditions import alternatives
from prparty.search.analysis.edits.changed_names import NAME
from prparty.search.analysis.security.places import Place, place_of, route_of, whole_file
from prparty.search.analysis.security.protections import controls_access, is_validator
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.functions import DECORATORS
from prparty.syntax.nodes import enclosing, field, parts, text_of

_IFS = ("if_statement", "elif_clause", "if", "unless", "if_modifier", "unless_modifier")
_DENIAL_STATUS = regex(r"(?:\b|render_)40[13]\b")
# For lowered text. Each branch starts with a plain character, which lets the search skip to the next of them.
_DENIAL = regex(
    r"forbidden|unauthori[sz]ed|unauthenticated|permission_?(?:denied|error)|access_?denied|no_?access"
    r"|no.privileges|not_?authori[sz]ed|not(?<!methodnot)(?<!method[ _]not)[ _]?allowed"
    r"|authori[sz]ationerror|authentication(?:error|failed)|suspiciousop"
)
_ALARM = regex(r"\b(private|loopback|link local|internal|blocked|symlink|expired|revoked|(deny|block|black) ?list)")
_ABOUT_THE_CALLER = regex(
    r"(?i)\b401\b|auth|perm|access|user|session|token|role|owner|member|admin|staff|viewer|key|secret|password|origin|can"
    r"|privileg|visible|editable|deletable|allowed"
)
# A refusal for one of these reasons is the product's policy, or passes on what another service said.
_NOT_SECURITY = regex(
    r"\b(plan|licen[sc]e|trial|subscription|billing|quota|premium|paused|feature|flags?|demo|beta|cloud|env|limits?"
    r"|status code|(res|resp|response) (status|ok)|err|error|errors|cause|exception|instanceof)\b"
    r"|^(not )?(self|this|config|settings) (\w+ )?(key|token|secret|password|credentials)$"
)
_STATUS = regex(r"\b40[13]\b")
_NESTED_TEST = regex(r"(?m)^[^#/\"'\n]*\bif ")
_UNSAFE = regex(r"(?:! ?|not )(?:\w+\.)?(?i:(?:is_?)?safe(?!_?(?:parse|int|load|get)))\w+\(")
_PASSES_ON = regex(r"(?i)\bnext\(\)|\.ServeHTTP\(|\bnext\((?:c|ctx|w, r)\)|return true\b")
_EXIT = regex(r"\b(?:return|raise|throw|abort|continue|redirect_to|head|next|panic|errors\.add)\b")
_THROWS = regex(r"\b(?:raise|throw|abort)\b")
_FAILURE = regex(
    r"\b(?:raise|throw|abort|(?<![=:])(?<![=:] )[fF]alse|4\d\d)\b"
    r"|[Ee]rr|NotFound|BadRequest|BAD_REQUEST|NOT_FOUND|not_found|redirect"
)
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
        r"|canonical path|malicious path|\b(has prefix|starts ?with|path dirname)\b.*\b(root|dir|folder|base"
        r"|(upload|storage)s? path)\b"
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
# Tests that have no other use, whatever they answer.
_KNOWN_TESTS = {
    "security/other": regex(r"""["']__proto__["']"""),
    "security/csrf": regex(r"\b(?:e|ev|evt|event|message)\.origin !=="),
}
_OTHER_PARENT = regex(r"(?i)\w\.([a-z]{3,20})_?id !==? [\w.]{0,40}\b\1[._]?id\b")
_HIDES = regex(r"(?i)not_?found|not_?exist|404")
_EXPIRY = regex(r"(?i)expir\w*(?:\(\))?(?: [<>]|\.(?:is)?before\()|[<>]=? [\w.]{0,40}expir|\.expired\b")
_CREDENTIAL = regex(r"(?i)token|session|invit|otp")
_OWNER_ID = regex(r"(?i)\w\.(?:user|owner|author|creator)_?id !==? [\w.]*user")
_PRESENCE = regex(r"\b[\w.]{1,80} (?:[=!]==?|is|is not) (?:undefined|null|nil|None)\b")
_NEGATIVE = regex(r"(?i)[=<>]|isNone|cannot|denied|nil\?|blank\?|empty|missing|un(?:auth|able)")
_APPROVAL = regex(r"(?:user |url )?(?:is|has|can|valid|verify|check|safe|allow)\b")
_REQUEST = regex(r"\b(?:r|c|req|request|ctx|context|socket)\b")
_THE_CALLER = ("(request.user)", "(self.request.user)", "(req.user)", "(current_user)")
_APPROVER = regex(r"(?:(?:is|are) )?(?:valid|safe|allowed|trusted|same|local|can|may|has|verify|authori[sz]ed)\b")
_RISKY_INPUT = {"redirect": "redirect", "origin": "csrf", "url": "ssrf", "host": "ssrf", "path": "path_traversal"}
_ATTACK = regex(r"(?i)(traversal|illegal (?:file )?path)|(ssrf|private (?:ip|address|network))|injection|malicious")
_NOT_A_GATE = regex(r"(?i)limit|thrott|helmet|csrf|xsrf|forgery")
_NOT_A_GUARD = regex(
    r"(?i)(?:repository|controller|router|routes?|service|module|schema|api|config|options|provider|store)$"
    r"|optional|maybe|or_?none|^(?:set|load|init|track|log|attach|inject)(?![a-z]*in|_and_auth)|^authentication_classes"
    r"|(?<!dis)allow_?anonymous|^Enable|plugin$|strategy$|csrf_(?:cookie|token)$"
)
_ENTRANCE = regex(
    r"\b(log ?(in|out)|sign ?(in|up|out)|register|health\w*|ping|public|robots|callback|(forgot|reset) password)$"
)
_ARGUMENTS = regex(r"(?<=\w)\((?:[^()]|\([^()]*\))+\)")
_LAST_WORD = regex(r"\W+\w*$")
_LONGEST_QUOTE = 60  # characters
_DECLARATIONS = ("before_action", "before_filter", "prepend_before_action")
_DECLARATIONS_ALONE = ("load_and_authorize_resource", "authorize_resource")


class Guard(NamedTuple):
    node: SgNode
    test: SgNode  # the condition, or the guard itself
    kind: str
    place: Place
    is_mark: bool = False  # a decorator, a mixin, a filter or middleware
    approves: bool = False  # its body is the protected work, and not the refusal

    @property
    def is_gate(self) -> bool:
        """It decides who may come in."""
        return self.kind == "security/auth" and not _NOT_A_GATE.search(self.test.text()[:100].partition("(")[0])

    @property
    def is_selective(self) -> bool:
        """A Rails filter for some actions only, or middleware for some paths."""
        given = self.node.parent()
        others = parts(given) if given and given.kind() in ("argument_list", "arguments") else []
        return any(other.kind() == "pair" or ("string" in other.kind() and not self.place.name) for other in others)


def is_entrance(name: str) -> bool:
    """Whether a handler of this name can't do its job behind a sign-in."""
    return _ENTRANCE.search(" ".join(name_words(name))) is not None


def is_policy(test: str) -> bool:
    is_relayed = _STATUS.search(test) is not None
    return is_relayed or (_NOT_SECURITY.search(" ".join(name_words(test))) is not None and not kind_of_guard(test))


def brief(test: SgNode) -> str:
    """A check, quoted for a title. A long one loses its arguments, and then all but its first words."""
    text = " ".join(mask(test.text()[:400]).replace("`", "'").split())
    text = text[1:-1].strip() if test.kind() == "parenthesized_expression" else text
    text = text if len(text) <= _LONGEST_QUOTE else _ARGUMENTS.sub("(…)", text)
    return f"`{text if len(text) <= _LONGEST_QUOTE else _LAST_WORD.sub('', text[:_LONGEST_QUOTE]) + '…'}`"


def answers_forbidden(text: str) -> bool:
    return bool(_DENIAL.search(text.lower()) or ("40" in text and _DENIAL_STATUS.search(text)))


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
    leaves = is_denial(node) or (_EXIT.search(body.text()) and not _PASSES_ON.search(body.text()))
    return (condition, not node.kind().startswith("unless")) if leaves else None


def is_denial(node: SgNode) -> bool:
    """Whether an `if` answers "forbidden" itself, and not in a nested test."""
    body = text_of(field(node, "consequence", "body"))
    return len(body) <= 700 and answers_forbidden(body) and not _NESTED_TEST.search(body)


def guards(code: Code) -> list[Guard]:
    """For `code.shared`."""
    marks = [*_middleware(code), *_marks(code)]
    return [
        *_tests(code),
        *(Guard(node, node, kind, place_of(node, code)) for node, kind in _calls(code)),
        *(Guard(node, node, kind, place_of(node, code), is_mark=True) for node, kind in marks),
    ]


def guards_of_file(code: Code) -> list[Guard]:
    """For `code.shared`: those out of view too."""
    return guards(code.shared(whole_file))


def _tests(code: Code) -> Iterator[Guard]:
    for node in code.nodes(*_IFS, "ternary_expression", "conditional"):
        if found := refusal(node):
            test, body = found[0], text_of(field(node, "consequence", "body"))
            if (opening := node.field("initializer")) and "err" in test.text():  # Go's `if err := check(); err != nil`
                name = next((call.name for call in code.document.calls(within=opening)), "")
                test, kind = opening, _kind_of_call(name)
            else:
                kind = _kind_of_refusal(code, node, test.text()[:600], body)
            if kind:
                yield Guard(node, test, kind, place_of(node, code))
                continue
        yield from _approval(node, code)


def _approval(node: SgNode, code: Code) -> Iterator[Guard]:
    """The work is done, or the value kept, only if a check approves. Or the function leaves unless it does."""
    condition = node.field("condition")
    if (
        condition is None
        or "(" not in condition.text()
        or _PASSES_ON.search(text_of(field(node, "consequence", "body"))[:80])
    ):
        return
    ways = alternatives(condition, code.grammar, holds=not node.kind().startswith("unless"))
    for clause in (clause for way in ways for clause in way):
        call = as_call(clause.node, code.grammar)
        if call and _APPROVAL.match(spoken := " ".join(name_words(call.name))) and (kind := kind_of_guard(call.name)):
            is_approval = clause.holds != bool(_ALARM.search(spoken))
            resets = kind != "security/auth" and " = " in text_of(field(node, "consequence", "body"))[:80]
            if len(ways) == 1 if is_approval else resets or refusal(node):
                yield Guard(node, call.node, kind, place_of(node, code), approves=is_approval)
                return


def _kind_of_refusal(code: Code, node: SgNode, test: str, body: str) -> str | None:
    """By its test, by what it answers, or by the function that it answers for."""
    kind = kind_of_guard(test)
    if is_policy(test):
        return None
    if is_denial(node):
        asked = f"{test} {body} {place_of(node, code).name}"
        return kind or ("security/auth" if _ABOUT_THE_CALLER.search(asked) else None)
    if _NESTED_TEST.search(body):
        return None
    fails = _FAILURE.search(body) is not None
    if known := _kind_of_comparison(test, body, fails=fails):
        return known
    if not fails:
        return None
    if not kind and _UNSAFE.search(test):
        return "security/other"
    if kind:
        return None if kind == "security/auth" and _is_favour(code, node) else kind
    if attack := _ATTACK.search(body):
        return "security/path_traversal" if attack[1] else "security/ssrf" if attack[2] else "security/other"
    says_no = body.strip("{}; \t\n").lower() in ("return false", "return false, nil")
    function = code.document.function_around(node) if says_no and _PRESENCE.sub("", test).strip("()!| ") else None
    return kind_of_approver(function.name) if function else None


def _kind_of_comparison(test: str, body: str, *, fails: bool) -> str | None:
    """Tests that are known by their shape, and not by a name."""
    leaves_quietly = "return" in body and _OWNER_ID.search(test)
    is_owner_test = _OWNER_TEST.search(test) and "Validation" not in body and (fails or leaves_quietly)
    is_expiry = fails and _EXPIRY.search(test) and _CREDENTIAL.search(f"{test} {body}") and "efresh" not in body
    if is_owner_test or is_expiry or (_OTHER_PARENT.search(test) and _HIDES.search(body)):
        return "security/auth"
    return next((kind for kind, pattern in _KNOWN_TESTS.items() if pattern.search(test)), None)


def _is_favour(code: Code, node: SgNode) -> bool:
    """It sends those who have a right another way, and so turns nobody back."""
    found = refusal(node)
    clauses = (
        [clause for way in alternatives(found[0], code.grammar, holds=found[1]) for clause in way] if found else []
    )
    about_rights = [clause for clause in clauses if any(map(controls_access, NAME.findall(clause.node.text())))]
    return bool(about_rights) and all(clause.holds and not _NEGATIVE.search(clause.text) for clause in about_rights)


def kind_of_approver(name: str) -> str | None:
    """What a function such as `is_safe_url` or `canEdit` protects against."""
    words = name_words(name)
    if not _APPROVER.match(" ".join(words)):
        return None
    risk = next((f"security/{kind}" for word, kind in _RISKY_INPUT.items() if word in words), None)
    is_about_form = "valid" in words and {"redirect", "origin"}.isdisjoint(words)
    return kind_of_guard(name) or (None if is_about_form or words[0] in ("has", "can") else risk)


def _kind_of_call(name: str, *, takes_user: bool = False) -> str | None:
    words = name_words(name)
    if words[:1] in (("authorize",), ("authorise",)) or (is_validator(name) and "ownership" in words):
        return "security/auth"
    if is_validator(name) or words[:1] in (("require",), ("must",), ("raise",), ("throw",)):
        if takes_user:
            return "security/auth"
        if not {"exists", "exist", "reachable", "writable"}.isdisjoint(words) or words == ("ensure", "path"):
            return kind_of_guard(name)
        is_address_check = not {"url", "uri", "host", "ip"}.isdisjoint(words)
        is_path_check = not {"path", "filename"}.isdisjoint(words)
        return (
            kind_of_guard(name)
            or ("security/ssrf" if is_address_check else None)
            or ("security/path_traversal" if is_path_check else None)
        )
    return None


def _calls(code: Code) -> Iterator[tuple[SgNode, str]]:
    """Checks that stand as statements."""
    for call in code.calls:
        given = text_of(call.node.field("arguments"))
        # A client signs itself in under the same name, but is given no request.
        signs_in = call.name.lower().startswith("authenticate") and (call.name[-1] == "!" or _REQUEST.search(given))
        kind = "security/auth" if signs_in else _kind_of_call(call.name, takes_user=given in _THE_CALLER)
        if kind := kind or _kind_of_helper(call, code):
            parent = call.node.parent()
            parent = parent.parent() if parent and parent.kind().startswith("await") else parent
            if parent and parent.kind() in ("expression_statement", "body_statement", "then"):
                yield call.node, kind


def _kind_of_helper(call: Call, code: Code) -> str | None:
    """A short function of this file that does nothing but refuse, whatever its name."""
    if text_of(call.receiver) not in ("", "self", "this") or not code.is_changed(call.node):
        return None
    for definition in code.document.definitions.get(call.name, ())[:1]:
        steps = [step for step in parts(definition.field("body")) if "string" not in (parts(step) or [step])[0].kind()]
        if steps and all(step.kind() in _IFS and _THROWS.search(step.text()) for step in steps):
            return (
                _kind_of_refusal(code, steps[0], text_of(steps[0].field("condition")), "")
                if is_denial(steps[0])
                else None
            )
    return None


def _middleware(code: Code) -> Iterator[tuple[SgNode, str]]:
    """Among the arguments of a route or a router, and Rails filters."""
    for call in code.calls:
        if call.name in _DECLARATIONS + _DECLARATIONS_ALONE:
            yield from _named(
                call.arguments if call.name in _DECLARATIONS else [call.node.field("method") or call.node]
            )
        elif call.name in ("use", "Use", "With") or route_of(call):
            given = call.arguments if call.name.lower() in ("use", "with", "group") else call.arguments[:-1]
            nodes = (
                node for argument in given for node in (parts(argument) if argument.kind() == "array" else [argument])
            )
            yield from _named(
                [node for node in nodes if node.kind() not in (*code.grammar.strings, *code.grammar.closures)]
            )


def _marks(code: Code) -> Iterator[tuple[SgNode, str]]:
    """Decorators, annotations, mixins, dependencies and lists of permission classes."""
    marks = code.nodes(*DECORATORS)
    yield from _named([mark for mark in marks if "parameter" not in (mark.parent() or mark).kind()])
    if code.language == "ruby":  # without arguments, a declaration parses as a name
        yield from _named(
            [node for node in code.nodes("identifier") if node.text() in _DECLARATIONS_ALONE and _stands_alone(node)]
        )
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
            yield targets[0], "security/auth"


def _stands_alone(node: SgNode) -> bool:
    return (node.parent() or node).kind() == "body_statement"


def _named(nodes: list[SgNode]) -> Iterator[tuple[SgNode, str]]:
    for node in nodes:
        head, _, rest = node.text()[:300].partition("(")
        names = NAME.findall(rest.partition(",")[0] if head.endswith("method_decorator") else head)[-1:]
        is_guard = any(controls_access(name) or "current_user" in name for name in names)
        if is_guard and not head.startswith("@Api") and not _NOT_A_GUARD.search(names[0]) and "AllowAny" not in rest:
            yield node, "security/csrf" if kind_of_guard(names[0]) == "security/csrf" else "security/auth"
