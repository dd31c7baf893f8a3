from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS
from prparty.search.analysis.security.guards import brief, guards, is_entrance
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.lost_guards import lost_guards
from prparty.search.analysis.security.places import Place, place_of
from prparty.search.analysis.security.protections import changes_state
from prparty.search.analysis.security.takeover import is_taken_over, text_at
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import DECORATORS
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import span

_EXEMPTION = regex(
    r"^@(?:[\w.]*csrf[_.]exempt|method_decorator\(csrf_exempt|login_not_required|Public\(|SkipAuth|AllowAnonymous"
    r"|PermitAll)|^skip_(?:before_(?:action|filter) :\w*(?:authenticat|authenticity|authoriz|login)|forgery_protection)"
    r"|^(?:\w+\.)?AllowAny$|\.csrf\((?:\)\s*\.disable\(|[^()]{0,40}disable\(?\)?)\)$|\.permit!$"
)
# A forged request rides on the browser's cookie, so it gains nothing where the caller proves itself another way.
_NEEDS_NO_COOKIE = regex(
    r"(?i)(?<![a-z])api(?![a-z])|hook|callback|bearer|api_?key|(?:access|auth)_?token|signature|hmac|oauth|saml|oidc|jwt"
    r"|stateless|unsubscribe|health|csrf_protect"
)
_WRITER = regex(r"(?i)create|update|destroy|delete|upload|(?<!ReadOnly)ModelViewSet|def (?:post|put|patch)")
_SIGNED_IN = regex(r"login_required|LoginRequired|\brequest\.user\b|\bcurrent_user\b")
_TAKES_INPUT = regex(r"\brequest\.|\n[ \t]+(?!def |async )\S[^\n]{0,200}\brequest\b|\bparams\b|POST")
_ACTION = regex(r"\b[a-z_]{2,}\b")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted:
        return
    exemptions = _exemptions(file.after)
    if len(exemptions) <= len(_exemptions(file.before)):
        return
    old = file.before.document
    old_places = {"", *old.definitions, *(function.qualified_name for function in old.functions)}
    for node in exemptions[:MAX_REMOVALS]:
        place, last = place_of(node, file.after), span(node)[1]
        is_csrf = any(word in node.text() for word in ("csrf", "forgery", "authenticity"))
        is_new = file.after.line_map.is_changed(last) and (
            place.name in old_places or (is_csrf and _uses_session(file, place))
        )
        if is_new and not _has_a_reason(file, node, place, is_csrf=is_csrf) and not is_intended(file, last):
            harm = "Another site can now send its requests in a signed-in user's name."
            yield Hit(
                last,
                title=f"{brief(node)} lifts a check from `{place.name or file.path}`",
                explanation=harm if is_csrf else "Requests that the framework refused or filtered now get through.",
                fix="Keep the check, unless something else protects this code.",
                kind="security/csrf" if is_csrf else None,
            )


def _uses_session(file: FileChange, place: Place) -> bool:
    return _SIGNED_IN.search(text_at(file.after, place)) is not None


def _has_a_reason(file: FileChange, node: SgNode, place: Place, *, is_csrf: bool) -> bool:
    """The code has no use for the check, or never had it. Or guard-removed reports the same edit."""
    actions = _ACTION.findall(node.text().partition("only")[2])
    if actions and not any(f"def {action}" in file.source.before for action in actions):
        return True
    if any(loss.place == place for loss in file.shared(lost_guards)) or is_taken_over(file, place):
        return True
    text = text_at(file.after, place)
    if node.text().endswith("permit!"):
        return not (changes_state(text) or place.name.endswith("params"))
    writes = _WRITER.search(" ".join(actions)) if actions else changes_state(text) or _WRITER.search(text)
    if is_csrf and not (writes or "disable" in node.text() or _TAKES_INPUT.search(text)):
        return True  # it gives a fixed answer. Spring's switch is for every page
    if is_csrf:
        return _NEEDS_NO_COOKIE.search(f"{file.path} {place.name} {text}".replace(node.text(), "")) is not None
    # Opening a page to readers is an ordinary decision.
    if not writes:
        return True
    gains_guard = any(guard.place == place and file.after.is_changed(guard.test) for guard in file.after.shared(guards))
    return gains_guard or is_entrance(" ".join(actions) or place.name)


def _exemptions(code: Code) -> list[SgNode]:
    marks = code.nodes(*DECORATORS)
    calls = code.calls_to("skip_before_action", "skip_before_filter", "disable", "csrf", "permit!")
    listed = [item for node in code.nodes("list", "tuple") for item in node.named_children()]
    found = (*marks, *(call.node for call in calls), *listed)
    return [node for node in found if _EXEMPTION.search(node.text()[-2000:])]


RULE = Rule(
    id="guard-bypassed",
    kind="security/auth",
    severity="medium",
    about="""Existing code is exempted from authentication, CSRF checks or parameter filtering.

    It covers marks such as `csrf_exempt`, `skip_before_action`, `AllowAny` and `permit!`. A new endpoint that is public
    from the start, one that is opened only to readers, one for signing in or health checks, and one whose callers bring
    a token or a signature are left alone. A new endpoint for signed-in users counts when it skips the CSRF check.""",
    check=EachFile(check),
    languages=CODE,
    triggers=("csrf", "login_not", "@Public", "SkipAuth", "AllowAn", "PermitAll", "skip_before", "permit!"),
    references=("CWE-352", "CWE-306"),
    fires=(
        Example(
            "views.py", "import os\n@csrf_exempt\n@login_required\ndef pay(request): bill.save()", before="import os"
        ),
        Example("views.py", "@csrf_exempt\ndef pay(request): bill.save()", before="def pay(request): bill.save()"),
    ),
    near_misses=(Example("views.py", "import os\n@csrf_exempt\ndef hook(request): ...", before="import os"),),
)
