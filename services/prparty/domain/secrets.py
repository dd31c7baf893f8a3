"""Finds secrets in text, and masks them.

It is generous, since it guards what reaches a model, the store and reports. Every pattern but the private key's stays
within one line, so a line is masked alike alone and in its file.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.domain.secret_names import PASSWORDS, name_words, names_secret, vocabulary

MASK = "[masked]"
CREDENTIAL = "credential"  # known only by the name that it is given
ENCODED = "encoded data"  # a line that could be from the middle of a private key
PRIVATE_KEY = "private key"
URL_PASSWORD = "password in a URL"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    name: str = ""  # what it is assigned to


def _token(kind: str, prefixes: str, rest: str) -> tuple[str, list[str], re.Pattern[str]]:
    starts = prefixes.split()
    return kind, starts, regex(rf"(?<![A-Za-z0-9_-])((?:{'|'.join(map(re.escape, starts))}){rest})")


# A shape is compiled and tried only on text that holds one of its hints.
_SHAPES = (
    _token("AWS access key", "AKIA ASIA", r"[0-9A-Z]{16}\b"),
    _token("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"[\w.-]{30,}"),
    _token("GitLab token", "glpat- gldt- glrt- glptt-", r"[\w.-]{20,}"),
    _token("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", r"\d[\w-]{15,}"),
    _token("Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    _token("model provider's key", "sk-", r"(?:(?:ant|proj|svcacct|admin|or)-[\w-]{30,}|[A-Za-z0-9]{32,})"),
    _token("Google API key", "AIza", r"[\w-]{35}"),
    _token("Google OAuth secret", "GOCSPX- ya29.", r"[\w.-]{24,}"),
    _token("SendGrid key", "SG.", r"[\w-]{20,24}\.[\w-]{39,}"),
    _token("package registry token", "npm_ rubygems_", r"[A-Za-z0-9]{36,}"),
    _token("package registry token", "pypi-AgE dckr_pat_", r"[\w-]{24,}"),
    _token("access token", "hf_ gsk_ dop_v1_ shpat_ shpss_ lin_api_ ntn_ sbp_ xai-", r"[A-Za-z0-9]{32,}"),
    _token("access token", "hvs. glsa_ sntrys_ sq0atp- sq0csp- AGE-SECRET-KEY-", r"(?=[\w-]{0,40}\d)[\w+/=-]{22,}"),
    _token("JSON Web Token", "eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
    ("webhook address", ["hooks.slack.com"], regex(r"hooks\.slack\.com/(?:services|workflows)/([\w/]{24,})")),
    ("webhook address", ["/api/webhooks/"], regex(r"discord(?:app)?\.com/api/webhooks/\d{1,24}/([\w-]{30,})")),
    (URL_PASSWORD, ["://"], regex(r"""://[^\s:/@"']{0,64}:(?![$<{%*#\[])([^\s/"'`]{3,})@[\w\[$]""")),
    (
        "authorization header",
        ["Bearer ", "bearer ", "Basic ", "Token "],
        regex(r"\b(?:[Bb]earer|Basic|Token) (?=[\w.~+/-]{0,64}[\d=])([\w.~+/-]{12,}=*)"),
    ),
)
_HINTED_SHAPES = [(hint, (kind, shape)) for kind, hints, shape in _SHAPES for hint in hints]
_KEY_HINT = "PRIVATE KEY"
_KEY_HEADER = regex(r"PRIVATE KEY(?: BLOCK)?-----")
# What may stand between the pieces of a key's body: line breaks, real or escaped, quotes, and the key's own headers.
_KEY_PIECE = regex(
    r"""(?:[\s"'`,+#*>.]|\\[rn]?|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}){0,200}+"""
    r"""(?:\[masked\]|([A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]{2,15}+(?=(?:[\s"',+]|\\[rn]){0,40}(?:-----END|=))))"""
)
_ENCODED_LINE = regex(r"""^[ \t"'+-]{0,40}+([A-Za-z0-9+/]{60,76}={0,2})(?:\\n)?["', +\r]{0,5}$""", re.M)

_NAME_HINTS = ("secret", "pass", "pwd", "token", "key", "credential", "pepper", "auth", "salt")
_NAME_LIMIT = 80
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_ASSIGNED = regex(
    r"""(?P<name>[\w.-]{0,40}+)(?P<close>\\?["']?\]?)"""
    r"""(?:(?:\??:[ ]?[\w.&'\[\]<>| ]{1,40}?|[ ](?:string|\[\]byte))(?=[ ]=[ ]))?"""  # a declared type
    r"""(?P<sign>[ \t]{0,40}+(?::=|=>|[=!]==?|\?=|\|\|=?|\?\?=?|or\b|:-|[:=,(>])[ \t]{0,40}+)"""
    r"""(?:(?:[bru]|\[\]byte\(|\{)?(?P<quote>\"{3}|'{3}|\\?["'`])(?!(?P=quote))"""
    r"""(?P<quoted>(?:\\.|[^\n\\])+?)(?P=quote)|(?P<bare>[^\s"'`]{1,120}+))"""
)
# An unquoted value is judged by its start, and then followed to its end.
_BARE_VALUE = regex(r"""[^\s"'`]*""")
_PARAMETER_VALUE = regex(r"""[^\s"'`&;<})]*""")
_REFERENCE = regex(r"^[$%<@!*&~]\(?[A-Za-z_]+\)?[s>%]?$|^\$[A-Z_\d]+$|\$[{(]|\{[\w.{ ]*\}|#\{|\{[{%]|<%|^\.{0,2}/\w+/")
_EXPRESSION = regex(r"^[-!&*@:$]{0,2}[A-Za-z_]\w*+(?:[?!]?\.[A-Za-z_]|::|[(\[{<])|^[(\[{</|>=\\]|[,;:({]$")
_PLAIN_WORDS = vocabulary(
    "true false null none nil undefined string str text bytes number int integer boolean bool object any unknown "
    "required optional hidden bearer basic include omit same origin write read inherit function await new async "
    "yield lambda self this value type field env"
)


def looks_random(value: str) -> bool:
    """Whether it is long, and changes between digits and letter cases more often than words do."""
    classes = ["9" if c.isdigit() else "A" if c.isupper() else "a" for c in value[:200] if c.isalnum()]
    changes = sum(one != other and (one, other) != ("A", "a") for one, other in pairwise(classes))
    return len(classes) >= 16 and " " not in value and changes >= len(classes) * 0.25


def find_secrets(text: str) -> Iterator[Secret]:
    """In no order; they may overlap."""
    for kind, shape in dict.fromkeys(each for hint, each in _HINTED_SHAPES if hint in text):
        yield from (Secret(kind, *match.span(1)) for match in shape.finditer(text))
    yield from _private_keys(text)
    yield from _credentials(text)
    if len(text) >= 60:
        for match in _ENCODED_LINE.finditer(text):
            if looks_random(match[1]) and not match[1].islower():
                yield Secret(ENCODED, *match.span(1))


def mask(text: str) -> str:
    """The text without its secrets. Every line keeps its number."""
    pieces, position = [], 0
    for secret in sorted(find_secrets(text), key=lambda secret: (secret.start, -secret.end)):
        if secret.start >= position:
            pieces += [text[position : secret.start], MASK]
        position = max(position, secret.end)
    return "".join([*pieces, text[position:]])


class MaskedLines:
    """A file's lines, masked as they are asked for. Most of a file is never shown."""

    def __init__(self, text: str) -> None:
        self._is_masked = _KEY_HINT in text  # a key's body can be told only in its file
        self._lines = (mask(text) if self._is_masked else text).removesuffix("\n").split("\n") if text else []

    def __len__(self) -> int:
        return len(self._lines)

    def passage(self, first: int, last: int) -> str | None:
        """One-based and inclusive. None if there are no such lines."""
        if not (lines := self._lines[first - 1 : last]):
            return None
        return "\n".join(lines) if self._is_masked else mask("\n".join(lines))


def _private_keys(text: str) -> Iterator[Secret]:
    for header in _KEY_HEADER.finditer(text) if _KEY_HINT in text else ():
        position = header.end()
        is_opening = "BEGIN" in text[max(header.start() - 20, 0) : header.start()]
        while is_opening and (piece := _KEY_PIECE.match(text, position)):
            position = piece.end()
            if piece[1]:
                yield Secret(PRIVATE_KEY, *piece.span(1))


def _credentials(text: str) -> Iterator[Secret]:
    lowered = text.encode("ascii", "replace").lower()  # `str.lower` can change the length
    for hint in _NAME_HINTS:
        position = 0
        while (at := lowered.find(hint.encode(), position)) >= 0:
            position = at + len(hint)
            if match := _ASSIGNED.match(text, position):
                before = text[max(at - _NAME_LIMIT, 0) : at].rpartition("\n")[2]
                lead = before.rstrip(_NAME_CHARACTERS)
                name = before[len(lead) :] + text[at : match.end("name")]
                if secret := _credential(lead, name, match):
                    yield secret
                    position = secret.end


def _credential(lead: str, name: str, match: re.Match[str]) -> Secret | None:
    """`lead` is what stands before the name on its line."""
    group = "quoted" if match["quoted"] else "bare"
    value, sign = match[group], match["sign"].strip()
    is_parameter = sign == match["sign"] == "=" and (lead[-1:] in ("?", "&", ";") or name.startswith("--"))
    is_delimited = group == "bare" and (is_parameter or sign in (">", ":-"))
    if is_delimited:
        value = re.split(r"[&;<})]", value, maxsplit=1)[0]
    if len(value) < 4 or value.startswith(MASK) or not _assigns(lead, name, sign, match):
        return None
    if not names_secret(name):
        is_secret = name_words(name)[-1:] in (("key",), ("auth",), ("salt",)) and looks_random(value)
        is_secret = is_secret and not _EXPRESSION.search(value)
    elif _REFERENCE.search(value) or _only_repeats(name, value):
        is_secret = False
    elif group == "quoted":
        is_secret = not _is_prose(name, value)
    else:
        is_secret = is_delimited or _is_bare_literal(lead, name, value, match)
    if not is_secret:
        return None
    start, end = match.span(group)
    if group == "bare" and (whole := (_PARAMETER_VALUE if is_delimited else _BARE_VALUE).match(match.string, start)):
        end = whole.end()
    return Secret(CREDENTIAL, start, end, name)


def _assigns(lead: str, name: str, sign: str, match: re.Match[str]) -> bool:
    if sign == ">":  # <password>…</password>
        return lead.endswith("<") and match["sign"] == ">" and match.string[match.start("sign") + 1] not in "(>,"
    if sign == ":-":  # ${PASSWORD:-…}
        return lead.endswith("${")
    if not match["quoted"]:
        return sign in ("=", ":", "?=")
    if lead.endswith("/") and match["close"]:  # a route, such as "/reset_password"
        return False
    if sign == ",":  # getenv("SECRET", "…")
        return bool(match["close"]) and lead[-2:-1] == "(" and name.isupper()
    if sign == "(":  # setPassword("…")
        return name.rpartition(".")[2].startswith(("set", "Set", "with", "With"))
    if lead[-1:] in ("'", '"') and not match["close"]:  # "password: " + …, whose quote closes a string
        return match["quote"] != lead[-1]
    return not (sign == ":" and lead.rstrip("\"' ").endswith("?"))


def _only_repeats(name: str, value: str) -> bool:
    """As `ACCESS_TOKEN = "access_token"` and `token: string` do."""
    words = set(name_words(value[:_NAME_LIMIT]))
    return bool(words) and not any(map(str.isdigit, value)) and words <= _PLAIN_WORDS.union(name_words(name))


def _is_prose(name: str, value: str) -> bool:
    if " " not in value:
        return False
    words = name_words(value[:200])
    could_be_passphrase = value.islower() and value == value.strip() and not PASSWORDS.isdisjoint(name_words(name))
    return not (could_be_passphrase and PASSWORDS.isdisjoint(words)) and not looks_random(value.replace(" ", ""))


def _is_bare_literal(lead: str, name: str, value: str, match: re.Match[str]) -> bool:
    """Whether an unquoted value is a setting's, and not an expression."""
    if match["sign"] == "=" and name.lstrip("-").isupper():  # .env and shell
        return not ((_EXPRESSION.search(value) or value.rstrip(")").isupper()) and not looks_random(value))
    rest = match.string[match.end() : match.end() + 3].partition("\n")[0].strip()
    stands_alone = not lead.strip(" \t#\"'+-") and rest[:1] in ("", "#")
    if _EXPRESSION.search(value) or value.endswith(")") or not stands_alone:
        return looks_random(value) and not any(mark in value for mark in "(.[")
    if not value.isidentifier() or any(map(str.isdigit, value)) or looks_random(value):
        return True
    # A lone word after ` = ` is far more often a variable, and so is one that echoes the name.
    is_variable = match["sign"].endswith("= ") or not _PLAIN_WORDS.union(name_words(name)).isdisjoint(name_words(value))
    return not is_variable
