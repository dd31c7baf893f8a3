from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.domain.secret_names import vocabulary
from prparty.search.analysis.edits.safeguards import lost_options
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

# The patterns are compiled only when the removed lines hold one of these.
_HINTS = vocabulary(
    "-security -options escape sanitize _html safe csrf hidden_tag authenticity write_only jsonignore select: ssrf "
    "redirect defused doctype secure_proc entities reader readheader max_content maxfile bodylimit "
    "post noopener sandbox attachment sensitive_ _session cycle_key regenerate +@ +- integrity"
)
# What protects, the kind of fault without it, and the harm.
_MEASURES = (
    (
        regex(r"(Content-Security-Policy|X-Frame-Options|X-Content-Type-Options|Strict-Transport-Security)"),
        "security/config",
        "Browsers lose this defence against injected scripts, framing or downgraded connections.",
    ),
    (
        regex(r"""\b(escape|escape_html|sanitize|autoescape|filter_html|safe_links_only)["']? ?[:=] ?[Tt]rue"""),
        "security/xss",
        "HTML in the input now reaches the page, scripts included.",
    ),
    (
        regex(r"(csrf_token|csrf_field|hidden_tag|authenticity_token|_csrf)(?: ?%\}|\(\) ?\}\}|\"| ?\}\})"),
        "security/csrf",
        "The form is now refused, or else another site can submit it in a signed-in user's name.",
    ),
    (
        regex(
            r"""(require_POST|request\.post\?|(?<!\S if )request\.method [!=]= ["']POST["']|via(?::| =>) :post"""
            r"|RequestMethod\.POST)"
        ),
        "security/csrf",
        "CSRF checks pass over GET, so a link or an image on another site can now do this in a signed-in user's name.",
    ),
    (
        regex(r"\b(noopener|sandbox(?==)|as_attachment(?==True)|integrity(?==.sha))"),
        "security/config",
        "Content from elsewhere now has a hold on this site's pages.",
    ),
    (
        regex(r"\b(reset_session|cycle_key|session\.regenerate|update_session_auth_hash)\b"),
        "security/auth",
        "A session id that someone learned earlier now stays good.",
    ),
    (
        regex(r"(\[(?=[^\]=]{0,8}=)(?=[^\]@]{0,8}@)[=+@\\|tr-]{4,10}\])"),
        "security/injection",
        "A cell that starts with one of these characters runs as a formula when the export is opened.",
    ),
    (
        regex(
            r"\b(sensitive_post_parameters|sensitive_variables"
            r"""|write_only(?= ?= ?True)|JsonIgnore(?=\s)|select(?=: false))"""
        ),
        "security/exposure",
        "The field, which was kept back, now goes out with the rest.",
    ),
    (
        regex(
            r"\b(\w{0,20}(?:SSRF|ssrf|Ssrf)\w{0,20}(?=[(.])|[sS]afe_?(?:[fF]etch|[hH]ttp|HTTP|[rR]equest)\w{0,20}"
            r"|allow_redirects(?==False)|CheckRedirect|maxRedirects(?=: 0))"
        ),
        "security/ssrf",
        "The request can now reach internal addresses, directly or through a redirect.",
    ),
    (
        regex(r"(defusedxml|disallow-doctype-decl|FEATURE_SECURE_PROCESSING|resolve_entities(?==False))"),
        "security/injection",
        "A crafted XML document can now read this machine's files or exhaust its memory.",
    ),
    (
        regex(r"\b(MaxBytesReader|LimitReader|ReadHeaderTimeout|MAX_CONTENT_LENGTH|maxFileSize|bodyLimit)\b"),
        "security/dos",
        "One huge or slow message can now use up the service's memory or connections.",
    ),
)


def check(file: FileChange) -> Iterator[Hit]:
    removed = "" if file.is_deleted else file.removed_text.lower()
    for line, text in file.added if '"html/template"' in removed and '"html/template"' not in file.source.after else ():
        if '"text/template"' in text:
            harm = "`text/template` escapes nothing, so markup in any value becomes part of the page."
            yield Hit(line, "Templates no longer escape HTML", harm, "Use `html/template`.", kind="security/xss")
    for measure, kind, harm in _MEASURES if any(hint in removed for hint in _HINTS) else ():
        for line, name in lost_options(file.after, measure):
            fix = f"Restore `{name}`, unless another layer already does its job."
            yield Hit(line, f"The protection `{name}` was removed", harm, fix, kind=kind)


RULE = Rule(
    id="hardening-removed",
    kind="security/config",
    severity="medium",
    about="""A small edit drops a security header, an escaping option, a form's CSRF token, a demand for POST, a
    session's renewal, a guarded HTTP client or XML parser, or a size limit.

    It stays quiet when the measure moves elsewhere in the change, or goes along with the code that it protected.""",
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
