from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.safeguards import lost_options
from prparty.search.analysis.security.purpose import is_explained
from prparty.search.analysis.security.switches import is_for_development, switched
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, first_line, text_of

_FLAGS = ("httponly", "secure", "sessioncookiesecure", "sessioncookiehttponly", "csrfcookiesecure")
_FLAG = regex(
    r"(?i)\b(?:[a-z]{1,12}_cookie_|set)?(http_?only|secure|same_?site)[\"']?\]? ?[:=(]"
    r"(?! ?(?:false|nil|none|null|undefined|http\.SameSiteDefault))"
)
_DELETES = regex(r"(?:clear|delete|remove)_?cookie|max_?age ?[:=] ?(?:-1|0)\b")
_TOPIC = regex(r"(?i)flag|setting|proxy|https?\b|tls|ssl|script|\bjs\b|client|front.?end|read")
_SESSION = regex(r"(?i)session|token|auth|jwt|\bsid\b|remember")
_HARM = {
    "httponly": "Any script on the page can read the cookie, so one injected script steals the session.",
    "secure": "The browser also sends the cookie over plain HTTP, where anyone on the network can take it.",
    "samesite": "The browser may send the cookie with requests that other sites start.",
}


def check(code: Code) -> Iterator[Hit]:
    if is_for_development(code.path):
        return
    for node, name, _ in switched(code, dict.fromkeys(_FLAGS, ("false",))):
        around = text_of(enclosing(node, (*code.grammar.calls, "composite_literal")) or node).lower()
        is_for_scripts = "only" in name.lower() and ("csrf" in around or "xsrf" in around)
        is_meant = is_for_scripts or _DELETES.search(around) or is_explained(code, first_line(node), _TOPIC)
        if "cookie" in around and _SESSION.search(around) and not is_meant:
            harm = _HARM["secure" if name.lower().endswith("secure") else "httponly"]
            yield Hit(node, f"`{name}` is off for a session cookie", harm, f"Switch `{name}` on.")
    for line, flag in lost_options(code, _FLAG):
        around = "".join(code.document.lines[max(line - 10, 0) : line + 2]).lower()
        if (
            "cookie" in around
            and (_SESSION.search(around) or "same" not in flag.lower())
            and not _went_with_its_call(code, flag)
        ):
            harm = _HARM[flag.lower().replace("_", "")]
            yield Hit(line, f"The cookie loses its `{flag}` flag", harm, f"Set `{flag}` again.", key=flag)


def _went_with_its_call(code: Code, flag: str) -> bool:
    """What took the flag is gone, and whatever makes the cookie now has defaults of its own."""
    takers = (call for call in code.file.before.calls if flag in text_of(call.node.field("arguments")))
    return any(call.name not in code.document.text for call in takers)


RULE = Rule(
    id="insecure-cookie",
    kind="security/config",
    severity="medium",
    about="""A session cookie has `HttpOnly` or `Secure` switched off, or a cookie loses such a flag.

    Cookies for preferences, CSRF cookies that scripts must read, and settings for development are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("ookie", "COOKIE"),
    references=("CWE-1004", "CWE-614"),
    fires=(
        Example("login.js", "res.cookie('session', id, { httpOnly: false });"),
        Example("login.py", "reply.set_cookie('sid', sid)", before="reply.set_cookie('sid', sid, httponly=True)"),
    ),
    near_misses=(
        Example("a.js", "start({ cookie: 'sid' });", before="new Sessions({ cookie: 'sid', secure: true });"),
        Example(
            "a.go",
            "package a\nvar session = http.Cookie{}",
            "package a\nvar session = http.Cookie{SameSite: http.SameSiteDefaultMode}",
        ),
        Example("tab.js", "Cookies.set('tab', id);", before="Cookies.set('tab', id, { sameSite: 'lax' });"),
        Example("app.py", "Guard(\n    # The proxy in front sets this flag\n    session_cookie_secure=False,\n)"),
        Example("theme.js", "res.cookie('theme', 'dark', { httpOnly: false });"),
    ),
)
