import re
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import sha256
from itertools import accumulate

from prparty.domain.patterns import regex
from prparty.domain.secret_names import PASSWORDS, name_words, names_secret
from prparty.domain.secrets import CREDENTIAL, ENCODED, PRIVATE_KEY, URL_PASSWORD, Secret, find_secrets, looks_random
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_DUMMY = regex(
    r"example|sample|dummy|fake|test|demo|mock|change_?-?(me|this|it)|placeholder|your|insecure|redacted|replace|secret"
    r"|p[a@]ssw|local|default|dev|xxx|\.\.\.|\*\*\*|12345|abcde|(.)\1{5}|[<>{}]",
    re.I,
)
_ILLUSTRATION = regex(
    r"(?i)example|sample|fixture|mock|\.dist$|template|(^|/)(docs?|locales?|i18n|translations?|seeds?)/|\.(mdx?|rst|po)$"
    r"|stories|swagger|openapi|cassette|\.snap$|(^|[/._-])(dev|development|test|testing|local|ci|demo)[/._-]"
)
_PUBLIC = regex(r"(?i)public|publishable|site_?key|example|dummy|fake|nosec|gitleaks:allow|allowlist secret")
_LOCAL_HOST = regex(r"@(?:[\w-]+(?![\w.-])|127\.|0\.0\.0\.0|[\w.-]{0,80}(?:example|\.local|\.test|\.internal))")
# These are meant for browsers, or expire, so the shape alone proves little.
_LESS_CERTAIN = ("JSON Web Token", "authorization header", "Google API key", CREDENTIAL)


def check(code: Code) -> Iterator[Hit]:
    lines = list(code.lines())
    starts = [0, *accumulate(len(line) + 1 for _, line in lines)]
    is_illustration = code.document.is_test or bool(_ILLUSTRATION.search(code.path))
    reported_until = -1
    for secret in sorted(find_secrets(code.text), key=lambda secret: (secret.start, secret.kind == CREDENTIAL)):
        if is_illustration and secret.kind in (*_LESS_CERTAIN, PRIVATE_KEY, URL_PASSWORD):
            continue
        if secret.start < reported_until or not _is_real(secret, code.text):
            continue
        reported_until = code.text.find("-----END", secret.end) if secret.kind == PRIVATE_KEY else secret.end
        what = f"The value of `{secret.name.lstrip('-')}`" if secret.name else f"A secret ({secret.kind})"
        yield Hit(
            lines[bisect_right(starts, secret.start) - 1][0],
            title=f"{what} is committed to the repository",
            explanation="Everyone who can read the repository, its history or a build of it can use this credential. "
            "Deleting the line later does not take it out of the history.",
            fix="Revoke the credential, and read its replacement from the environment or a secret store.",
            key=sha256(code.text[secret.start : secret.end].encode(errors="replace")).hexdigest(),
            severity="low" if is_illustration else "high" if secret.kind in _LESS_CERTAIN else None,
        )


def _is_real(secret: Secret, text: str) -> bool:
    value = text[secret.start : secret.end]
    before = text[max(secret.start - 60, 0) : secret.start].rpartition("\n")[2]
    after = text[secret.end : secret.end + 100].partition("\n")[0]
    if secret.kind == PRIVATE_KEY:
        return len(value) >= 40 and looks_random(value)
    if secret.kind == ENCODED or _DUMMY.search(value) or _PUBLIC.search(before + after):
        return False
    if secret.kind == URL_PASSWORD:
        return _is_strong_password(value) and not _LOCAL_HOST.match(after)
    if secret.kind == CREDENTIAL:
        is_password = not PASSWORDS.isdisjoint(name_words(secret.name)) and _is_strong_password(value)
        is_hash = value.startswith(("$2", "$argon", "pbkdf2", "ENC[", "ENC(", "sha256", "0x"))
        return names_secret(secret.name) and not is_hash and "://" not in value and (is_password or looks_random(value))
    return secret.kind == "AWS access key" or looks_random(value)


def _is_strong_password(value: str) -> bool:
    has_mix = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= 8 and has_mix and value.isascii() and not any(mark in value for mark in " /\\[(")


_RANDOM = "q7Zp" + "2LxV9mKd" + "4RwT8bNc" + "3HyF6sJg" + "5AeU1oXi"

RULE = Rule(
    id="hardcoded-secret",
    kind="security/secrets",
    severity="critical",
    about="""A credential is written into a file.

    A provider's token, a private key or a password in a connection string is critical. A random-looking value under a
    secret's name is high. Placeholders, local addresses and public keys are left alone. In tests, examples and
    documents only a provider's token counts, as low. The value is never sent anywhere to be tried.""",
    check=EachSide(check),
    files="all",
    references=("CWE-798",),
    fires=(
        Example("settings.py", f'PAYMENTS_API_KEY = "{_RANDOM}"'),
        Example("deploy.sh", f"gh auth login --with-token <<< ghp_{_RANDOM}"),
        Example("app.yaml", f"database: postgres://shop:{_RANDOM[:12]}@db.shop.net/shop"),
    ),
    near_misses=(
        Example("settings.py", 'PAYMENTS_API_KEY = os.environ["PAYMENTS_API_KEY"]'),
        Example("settings.py", 'SECRET_KEY = "change-me-in-production-0123456789"'),
        Example("tests/test_login.py", f'password = "{_RANDOM}"'),
        Example("compose.yaml", f"database: postgres://shop:{_RANDOM[:12]}@db:5432/shop"),
    ),
)
