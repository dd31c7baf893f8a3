from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.security.switches import switched
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, span, text_of

_DEBUG = ("security/config", "Error pages then show source code and settings to any visitor, and may run their code.")
_MARKUP = ("security/xss", "Markup in any value then becomes part of the page, scripts included.")
_FORGERY = ("security/csrf", "Another site can then send requests in a signed-in user's name.")
_ENTITIES = ("security/injection", "A crafted XML document can then read this machine's files and call other hosts.")
_RENDERER = ("security/rce", "A script in the page can then use Node.js, and so run anything on the machine.")
_PLAIN = ("security/crypto", "Sessions and passwords can then travel over plain HTTP.")
_PLAIN_TEXT = regex(r"(?i)\.(?:txt|md|ya?ml|conf|j2)\b|prompt|sql|latex|markdown|plain|subject|sms|codegen|scripts?/")
_OVERRIDE = regex(r"(?m)^ *(?:DEBUG = |from \S+ import \*)")
# The setting, its dangerous value, and the harm.
_SETTINGS = {
    "debug": ("true", _DEBUG),
    "considerallrequestslocal": ("true", _DEBUG),
    "autoescape": ("false", _MARKUP),
    "noescape": ("true", _MARKUP),
    "wtfcsrfenabled": ("false", _FORGERY),
    "csrfenabled": ("false", _FORGERY),
    "allowforgeryprotection": ("false", _FORGERY),
    "resolveentities": ("true", _ENTITIES),
    "noent": ("true", _ENTITIES),
    "nodeintegration": ("true", _RENDERER),
    "contextisolation": ("false", _RENDERER),
    "forcessl": ("false", _PLAIN),
}


def check(code: Code) -> Iterator[Hit]:
    for node, name, value in switched(code, {name: (value,) for name, (value, _) in _SETTINGS.items()}):
        if _does_harm(code, node, name):
            kind, harm = _SETTINGS[name.lower().replace("_", "")][1]
            yield Hit(
                node,
                title=f"{quoted(node)} switches a protection off",
                explanation=harm,
                fix=f"Set `{name}` to {'false' if value == 'true' else 'true'}, or change it only for development.",
                kind=kind,
            )


def _does_harm(code: Code, node: SgNode, name: str) -> bool:
    """These names also switch a client's logging, the escaping of plain text, and other people's options."""
    plain, call = name.lower().replace("_", ""), text_of(enclosing(node, code.grammar.calls))
    if plain == "debug":
        is_served = call.startswith("FastAPI(") or (call.startswith("app.run(") and "0.0.0.0" in call)
        return code.language == "python" and (is_served or (name == "DEBUG" and _is_for_a_site(code, node)))
    if plain in ("autoescape", "noescape"):
        return "html" in code.text.lower() or not _PLAIN_TEXT.search(f"{code.path} {code.text}")
    return plain != "forcessl" or "production" in code.path


def _is_for_a_site(code: Code, node: SgNode) -> bool:
    """A new project's settings start with it, and shared ones are overridden."""
    is_settings = "settings" in code.path or "config" in node.text()
    is_draft = code.file.is_new and "django-insecure" in code.document.text
    if _OVERRIDE.search("\n".join(code.document.lines[span(node)[1] :])):
        return False
    return is_settings and not is_draft and not code.path.endswith(("base.py", "common.py", "defaults.py"))


RULE = Rule(
    id="protection-disabled",
    kind="security/config",
    severity="medium",
    about="""A framework's protection is switched off in code meant for production.

    It covers debug mode, template escaping, CSRF checks, XML entities, forced HTTPS and Electron's isolation. Files and
    classes named for development or tests, and settings under an `if`, are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=(
        *("debug", "DEBUG", "requests_local", "autoescape", "noEscape", "CSRF", "forgery", "resolve_entities"),
        *("noent", "nodeIntegration", "contextIsolation", "force_ssl"),
    ),
    references=("CWE-1188",),
    fires=(
        Example("shop/settings.py", "DEBUG = True"),
        Example("pages.py", "pages = Environment(autoescape=False)"),
    ),
    near_misses=(
        Example("shop/settings/dev.py", "DEBUG = True"),
        Example("client.py", "client = Client(debug=True)"),
        Example("prompts.py", "Environment(autoescape=False).get_template('a.txt')"),
    ),
)
