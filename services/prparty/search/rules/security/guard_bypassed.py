from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.security.guards import place_of
from prparty.search.analysis.security.sinks import quoted
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import span

_EXEMPTION = regex(
    r"^@(?:[\w.]*csrf[_.]exempt|method_decorator\(csrf_exempt|login_not_required|Public\(|SkipAuth|AllowAnonymous"
    r"|PermitAll)|^skip_(?:before_(?:action|filter) :\w*(?:authenticat|authenticity|authoriz|login)|forgery_protection)"
    r"|^(?:\w+\.)?AllowAny$|\.csrf\((?:\)\s*\.disable\(|[^()]{0,40}disable\(?\)?)\)$|\.permit!$"
)


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted:
        return
    exemptions = _exemptions(file.after)
    if len(exemptions) <= len(_exemptions(file.before)):
        return
    old = file.before.document
    old_places = {"", *old.definitions, *(function.qualified_name for function in old.functions)}
    for node in exemptions:
        place, last = place_of(node, file.after), span(node)[1]
        if file.after.line_map.is_changed(last) and place in old_places:
            is_csrf = any(word in node.text() for word in ("csrf", "forgery", "authenticity"))
            harm = "Another site can now send its requests in a signed-in user's name."
            yield Hit(
                last,
                title=f"{quoted(node)} lifts a check from `{place or file.path}`",
                explanation=harm if is_csrf else "Requests that the framework refused or filtered now get through.",
                fix="Keep the check, or say in a comment what protects this code in its place.",
                kind="security/csrf" if is_csrf else None,
            )


def _exemptions(code: Code) -> list[SgNode]:
    marks = code.nodes("decorator", "annotation", "marker_annotation")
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
    from the start, such as a webhook, is left alone.""",
    check=EachFile(check),
    languages=CODE,
    triggers=("csrf", "login_not", "@Public", "SkipAuth", "AllowAn", "PermitAll", "skip_before", "permit!"),
    references=("CWE-352", "CWE-306"),
    fires=(Example("views.py", "@csrf_exempt\ndef pay(request): ...", before="def pay(request): ..."),),
    near_misses=(Example("views.py", "import os\n@csrf_exempt\ndef hook(request): ...", before="import os"),),
)
