"""Tells protective code by its name: what escapes, what validates, and what decides who may act."""

from functools import lru_cache

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary

_CONVERSIONS = vocabulary(
    "int float bool len Number Boolean parseInt parseFloat parseLong Atoi Itoa ParseInt FormatInt to_i to_f UUID "
    "Integer round toFixed isoformat toISOString strftime hexdigest reverse url_for static urlsafe_b64encode"
)
# Each is matched against a name's words, joined by spaces. The first that matches gives the kind of fault.
_ESCAPERS = {
    "security/path_traversal": regex(
        r"(sanitiz|sanitis|secure|safe|clean)\w* (file ?name|path|join)|^basename$"
        r"|path\w* (util )?(base|clean)$"
    ),
    "security/injection": regex(
        r"(quote|escape|sanitize) (ident|literal|sql|like|table|column|shell|arg|ldap|filter|csv|formula|reg ?ex)"
        r"|(shell|sql|shlex|ldap) ?(quote|escape)|^quote( meta| plus)?$|^encode uri|(query|path) escape"
        r"|^url ?(encode|quote)$|^safe .*(command|shell|sql)$"
    ),
    "security/exposure": regex(
        r"\b(redact|scrub|obfuscate|censor|anonymi[sz]e)|^mask\b"
        r"|(strip|hide|omit|remove|filter) (secret|password|credential|sensitive|token)"
    ),
    "security/crypto": regex(r"^(hash|encrypt) (password|token|secret)|^(make password|generate password hash)$"),
    "security/xss": regex(
        r"\b(escape|escaped|escapejs|sanitiz\w+|sanitis\w+|purify|bleach|xss)\b|^(h|esc)$|strip ?(tags|html)"
        r"|html ?(special ?chars|entities)"
        r"|clean html|^clean$|html (utils? )?(encode|clean)|encode (for )?html|^format html|^safe (url|href|link)$"
    ),
}
_MARKUP = vocabulary(
    "html svg icon markup markdown linkified rendered render sanitized sanitised sanitize safe escaped clean cleaned "
    "css template highlighted json widget"
)
_PEOPLES_TEXT = vocabulary(
    "name username title comment description message query search q bio email label note notes subject params "
    "request input error summary caption filename branch url"
)
_VALIDATOR = regex(r"\b(valid\w*|verif\w+|check|assert|ensure|allowed|is safe|matches|fullmatch|match string)\b")
_PROTECTIVE = regex(
    r"\b(safe\w*|secure\w*|owned|scope[ds]?|restrict\w*|guard\w*|protect\w*|polic(y|ies)|permit\w*|privileges?"
    r"|access\w*|visible|allowed|abilit\w+|middle ?ware|verify|ensure|assert|validate)\b"
)
_ADMITS = regex(
    r"\b(owned|restrict\w*|guard\w*|protect\w*|polic(y|ies)|permit\w*|privileges?|access|abilit\w+|middle ?ware)\b"
    r"|\b(requires?|ensure|check|verify|validate) (api key|token|bearer|jwt|session)\b"
)
_KEEPS_NOBODY_OUT = regex(r"\b(rate ?limit\w*|throttle|helmet|exempt|log|allow any|not required)\b")
_WRITE = regex(
    r"(?:[.@]|^ *)(?i:save|update|delete|destroy|create|insert|remove|delay|commit|post|put|patch)\w*[(!]"
    r"|\b(?:save|destroy|update_\w+)\b|(?i:method: ?.(?:post|put|patch|delete))|\.mutation\("
)
_ACCESS = regex(
    r"\b(authori[sz]\w+|authenticat\w+|auth[zn]?|permissions?|perms?|csrf|xsrf|forgery|acl|rbac|superuser|secured)\b"
    r"|\b(login|sign ?in|staff|member|admins?|authed|roles?|owner|sudo|jwt|token|mfa|scopes?) (required|only|guard)\b"
    r"|\b(requires?|req|ensure|check|verify|assert|must|has|is|only|validate)( be| any| site| repo| org| valid)?"
    r" (login|logged in|signed in|sign in|admin|administrator|moderator"
    r"|staff|owner|ownership|roles?|access|member|signature|scopes?|privileges?)\b"
    r"|\b(can|cannot|may) (read|write|view|edit|update|delete|manage|access|admin|create|modify|change|publish)\b"
    r"|\b(check protection|(can|may) (be )?(see|moderate|remove|invite|approve|book|cancel)|is accessible)\b"
    r"|^(can|cannot|use guards|roles|roles allowed|user passes test|require user|throttle|helmet)$"
    r"|\b(rate ?limit\w*|allowed to|owned by|access check|is logged|is signed)\b"
)


@lru_cache(maxsize=4096)
def _spoken(name: str) -> str:
    return " ".join(name_words(name[:200]))


@lru_cache(maxsize=4096)
def escapes_against(name: str) -> str | None:
    """The kind of fault that a function of this name prevents."""
    return next((kind for kind, pattern in _ESCAPERS.items() if pattern.search(_spoken(name))), None)


def cleans(name: str) -> bool:
    """Whether a function of this name returns something harmless, whatever it is given."""
    return name in _CONVERSIONS or name == "Base" or escapes_against(name) is not None


def is_validator(name: str) -> bool:
    return _VALIDATOR.search(_spoken(name)) is not None


@lru_cache(maxsize=4096)
def controls_access(name: str) -> bool:
    spoken = _spoken(name)
    return _ACCESS.search(spoken) is not None and not spoken.startswith(("skip ", "no ")) and "exempt" not in spoken


@lru_cache(maxsize=4096)
def sounds_protective(name: str) -> bool:
    """Looser than `controls_access`: whether new code of this name might do a lost check's job."""
    return controls_access(name) or _PROTECTIVE.search(_spoken(name)) is not None


def may_admit(name: str) -> bool:
    """Whether new code of this name might decide who comes in, and not just what they may send."""
    spoken = _spoken(name)
    return (controls_access(name) or _ADMITS.search(spoken) is not None) and not _KEEPS_NOBODY_OUT.search(spoken)


def changes_state(code: str) -> bool:
    return _WRITE.search(code) is not None


def sounds_like_markup(expression: str) -> bool:
    """Whether its names say that it is HTML on purpose, or was made safe."""
    return not _MARKUP.isdisjoint(name_words(expression[:200]))


def sounds_like_peoples_text(expression: str) -> bool:
    return not _PEOPLES_TEXT.isdisjoint(name_words(expression[-200:])[-1:])
