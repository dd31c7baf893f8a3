import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.domain.secret_names import names_secret, vocabulary
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS
from prparty.search.analysis.edits.counterparts import counterpart, hunk_at
from prparty.search.analysis.edits.hunks import added_code, code_lines
from prparty.search.analysis.edits.removals import is_bare_removal
from prparty.search.analysis.edits.safeguards import lost_options
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.lost_guards import is_reworked
from prparty.search.analysis.security.places import Place
from prparty.search.analysis.security.protections import changes_state
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE

_LINES_AROUND = 5
_LINES_ABOVE = 50
# The patterns are compiled only when the removed lines hold one of these.
_HINTS = vocabulary(
    "-security -options escape sanitize _html safe csrf hidden_tag authenticity write_only jsonignore select: ssrf "
    "doctype secure_proc entities reader readheader maxfile bodylimit post sandbox _session cycle_key regenerate +@ +- "
    "integrity redirect filter= password secret"
)


class _Measure(NamedTuple):
    pattern: re.Pattern[str]
    kind: str
    harm: str
    # Given the code that stays around the edit, and the lines just above it: whether that still needs the measure.
    is_needed: Callable[[str, str], object] = lambda around, above: True


_SENDS = regex(r"(?i)\b(?:fetch|get|post|do|request|axios|client|urlopen|open)\b")
_VETS_ADDRESS = regex(r"(?i)ssrf|is_?private|(?:validate|safe|check)\w*(?:url|host)")
_RESPONDS = regex(r"\.json\(|jsonify\(|Response\(|\.send\(")
_HANDLES_SECRET = regex(r"(?i)(?:password|secret)\w*\W{0,2} ?(?:=[^=]|[,:])")
_POSTS = regex(r"""(?i)method=["']?post|hx-(?:post|put|patch|delete)""")
_ROUTED_BY_POST = regex(
    r"""require_POST|methods= ?[\[(] ?["']POST["'],? ?[\])]|[@.](?:post|Post|PostMapping)\(|def post\("""
)


def _is_in_posting_form(around: str, above: str) -> bool:
    _, opening, form = above.rpartition("<form")
    return (
        bool(opening)
        and "</form" not in form.rpartition("\n")[0]
        and _POSTS.search(form.partition(">\n")[0]) is not None
    )


def _hides_secret(around: str, above: str) -> bool:
    return any(map(names_secret, identifiers_in("\n".join(above.splitlines()[-3:]))))


_MEASURES = (
    _Measure(
        regex(r"(Content-Security-Policy|X-Frame-Options|X-Content-Type-Options|Strict-Transport-Security)"),
        "security/config",
        "Browsers lose this defence against injected scripts, framing or downgraded connections.",
    ),
    _Measure(
        regex(r"""\b(escape|escape_html|sanitize|autoescape|filter_html|safe_links_only)["']? ?[:=] ?[Tt]rue"""),
        "security/xss",
        "HTML in the input now reaches the page, scripts included.",
        lambda around, above: "autoescape" in around or "html" in around.lower() or "markdown" in around.lower(),
    ),
    _Measure(
        regex(r"(csrf_token|csrf_field|hidden_tag|authenticity_token|_csrf)(?: ?%\}|\(\) ?\}\}|\"| ?\}\})"),
        "security/csrf",
        "The form is now refused, or else another site can submit it in a signed-in user's name.",
        _is_in_posting_form,
    ),
    _Measure(
        regex(
            r"""((?<=@)require_POST|request\.post\?|(?<!\S if )request\.method [!=]= ["']POST["']|via(?::| =>) :post"""
            r"|RequestMethod\.POST)"
        ),
        "security/csrf",
        "CSRF checks pass over GET, so a link or an image on another site can now do this in a signed-in user's name.",
        lambda around, above: changes_state(around) and not _ROUTED_BY_POST.search(around),
    ),
    _Measure(
        regex(r"\b(sandbox(?==)|integrity(?==.sha))"),
        "security/config",
        "Content from elsewhere now has a hold on this site's pages.",
        lambda around, above: "<iframe" in above[-400:] or "https://" in above[-300:],
    ),
    _Measure(
        regex(r"\b(reset_session|cycle_key|session\.regenerate)\b"),
        "security/auth",
        "A session id that someone learned earlier now stays good.",
        lambda around, above: "session" in around,
    ),
    _Measure(
        regex(r"(\[(?=[^\]=]{0,8}=)(?=[^\]@]{0,8}@)[=+@\\|tr-]{4,10}\])"),
        "security/injection",
        "A cell that starts with one of these characters runs as a formula when the export is opened.",
    ),
    _Measure(
        regex(r"""\b(write_only(?= ?= ?True)|(?<=@)JsonIgnore(?=\s|$)|select(?=: false))"""),
        "security/exposure",
        "The secret, which was kept back, now goes out with the other fields.",
        _hides_secret,
    ),
    _Measure(
        regex(
            r"\b(\w{0,20}(?:SSRF|ssrf|Ssrf)\w{0,20}(?=(?:\.\w+)?\()|[sS]afe_?(?:[fF]etch|[hH]ttp|HTTP|[rR]equest)\w{0,20})"
        ),
        "security/ssrf",
        "The request can now reach internal addresses, directly or through a redirect.",
        lambda around, above: _SENDS.search(above[-300:]),
    ),
    _Measure(
        regex(
            r"""\b(allow_redirects=False|follow_redirects=False|maxRedirects: 0|redirect: ["'](?:manual|error)["'])"""
        ),
        "security/ssrf",
        "The address is checked, but a redirect can now lead the request on to an internal one.",
        lambda around, above: _VETS_ADDRESS.search(around),
    ),
    _Measure(
        regex(r"""\b(filter=["'](?:data|tar)["'])"""),
        "security/path_traversal",
        "A crafted archive can now write outside the folder, unless Python is 3.14 or later.",
        lambda around, above: ".extract" in around,
    ),
    _Measure(
        regex(
            r"""(?m)(?<!= )((?:delete \w+\.|del \w+\[["']|\b\w+\.pop\(["'])"""
            r"""\w*(?i:password|secret)\w*(?:["'](?:, None)?[\])])?);?$"""
        ),
        "security/exposure",
        "The secret, which was taken out first, now goes out with the other fields.",
        lambda around, above: _RESPONDS.search(around) and not _HANDLES_SECRET.search(around),
    ),
    _Measure(
        regex(r"(disallow-doctype-decl|FEATURE_SECURE_PROCESSING|resolve_entities(?==False))"),
        "security/injection",
        "A crafted XML document can now read this machine's files or exhaust its memory.",
        lambda around, above: "xml" in around.lower() or "Factory" in around,
    ),
    _Measure(
        regex(r"\b((?:MaxBytesReader|LimitReader)(?=\()|(?:ReadHeaderTimeout|maxFileSize|bodyLimit)(?=: ?\d))"),
        "security/dos",
        "One huge or slow message can now use up the service's memory or connections.",
        lambda around, above: "ReadAll(" not in around or "Body" in around,
    ),
)


def check(file: FileChange) -> Iterator[Hit]:
    removed = "" if file.is_deleted else file.removed_text.lower()
    for line, text in file.added if '"html/template"' in removed and '"html/template"' not in file.source.after else ():
        if '"text/template"' in text:
            harm = "`text/template` escapes nothing, so markup in any value becomes part of the page."
            yield Hit(line, "Templates no longer escape HTML", harm, "Use `html/template`.", kind="security/xss")
    for measure in _MEASURES if any(hint in removed for hint in _HINTS) else ():
        for line, name in dict.fromkeys((*lost_options(file.after, measure.pattern), *_dropped_calls(file, measure))):
            if _is_lost(file, measure, line, name) and not is_intended(file, line):
                fix = f"Restore `{name}`, unless another layer already does its job."
                yield Hit(line, f"The protection `{name}` was removed", measure.harm, fix, kind=measure.kind)


def _dropped_calls(file: FileChange, measure: _Measure) -> Iterator[tuple[int, str]]:
    """A filter for requests may be given in several options at once, which is no small edit."""
    lines = code_lines(file.removed)[:MAX_REMOVALS] if measure.kind == "security/ssrf" else []
    for number, text in lines:
        if (names := measure.pattern.findall(text)) and is_bare_removal(file, number):
            yield hunk_at(file, number).new_start, names[-1]


def _is_lost(file: FileChange, measure: _Measure, line: int, name: str) -> bool:
    """It was code, its function or form stays and needs it, and neither there nor elsewhere does another stand in."""
    pattern, lines = measure.pattern, file.after.document.lines
    was_at = file.after.line_map.follow(line)
    removed = (number for number, text in code_lines(file.removed) if name in pattern.findall(text))
    old_line = min(removed, key=lambda number: abs(number - was_at), default=None)
    if old_line is None or any(map(pattern.search, file.change.shared(_new_lines))):
        return False
    old = next((f for f in reversed(file.before.functions) if f.name and f.holds(old_line)), None)
    new = next((now for was, now in file.edited_functions if old and was.node == old.node), None)
    if old and (not new or is_reworked(file, Place(old.name, old.node), Place(new.name, new.node))):
        return False
    first, last = new.span if new else (max(line - _LINES_AROUND, 1), line + _LINES_AROUND)
    around = "\n".join(lines[first - 1 : last])
    gap = counterpart(file, old_line)
    above = "\n".join(lines[max(gap - _LINES_ABOVE, 0) : gap])
    return name not in pattern.findall(around) and bool(measure.is_needed(around, above))


def _new_lines(change: WholeChange) -> set[str]:
    had = {line.strip() for file in change.files.values() for _, line in file.removed}
    return {line.strip() for line in change.shared(added_code)} - had


RULE = Rule(
    id="hardening-removed",
    kind="security/config",
    severity="medium",
    about="""A small edit drops a security header, an escaping option, a form's CSRF token, a demand for POST, a
    session's renewal, a guarded HTTP client, XML parser or unpacker, the hiding of a secret, or a size limit.

    It stays quiet when the measure moves elsewhere in the change, or when the code that stays has no need of it:
    a form that sends GET, a view that writes nothing, a field that holds no secret.""",
    check=EachFile(check),
    languages=CODE | {"html"},
    references=("CWE-693",),
    fires=(
        Example("page.go", 'package a\nimport "text/template"', before='package a\nimport "html/template"'),
        Example("a.rb", "def edit\n  save if params[:user]\nend", before="def edit\n  save if request.post?\nend"),
        Example("pay.html", "<form method=post>\n</form>", before="<form method=post>\n{% csrf_token %}\n</form>"),
        Example("serve.js", "res.send(file);", before="res.set('X-Frame-Options', 'DENY');\nres.send(file);"),
    ),
    near_misses=(
        Example("views.py", "status = 200", before="status = 422 if request.method == 'POST' else 200"),
        Example("pay.html", "<p>Closed</p>", before="<form method=post>\n{% csrf_token %}\n</form>"),
    ),
)
