import re
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import sha256
from itertools import accumulate

from prparty.domain.patterns import regex
from prparty.domain.secret_names import PASSWORDS, name_words, names_secret, vocabulary
from prparty.domain.secrets import CREDENTIAL, ENCODED, PRIVATE_KEY, URL_PASSWORD, Secret, find_secrets, looks_random
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_DUMMY = regex(
    r"example|sample|dummy|fake|test|demo|mock|change_?-?(me|this|it)|placeholder|your|insecure|redacted|replace|secret"
    r"|p[a@]ssw|local|default|dev|xxx|\.\.\.|\*\*\*|12345|abcde|(.)\1{5}|[<>{}]",
    re.I,
)
_ILLUSTRATION = regex(
    r"(?i)example|sample|\.dist$|template|(^|/)(docs?|locales?|i18n|translations?)/|\.(mdx?|rst|po)$"
    r"|\.(rest|http)$|postman|(^|/)(readme|metadata$|pkg-info$)"
    r"|swagger|openapi|(^|[/._-])(dev|development|local|ci|demo)[/._-]"
)
# Where made-up secrets are written on purpose, whether in a path, a name or the heading of a section.
_MADE_UP = vocabulary(
    "test tests testing etest fixture fixtures mock mocks fake dummy seed seeds seeder stories cassette cassettes snap"
)
_PUBLIC = regex(
    r"(?i)public|publishable|site_?key|(?<![a-z])anon|search_?(?:only_?)?(?:api_?)?key|example|dummy|fake"
    r"|nosec|gitleaks:allow|allowlist secret"
)
_LOCAL_HOST = regex(r"@(?:[\w-]+(?![\w.-])|127\.|0\.0\.0\.0|[\w.-]{0,80}(?:example|\.local|\.test|\.internal))")
# These are meant for browsers, or expire, so the shape alone proves little.
_LESS_CERTAIN = ("JSON Web Token", "authorization header", "Google API key", CREDENTIAL)
_SELF_MADE = (*_LESS_CERTAIN, PRIVATE_KEY, URL_PASSWORD)  # anyone can make one up
_DEVELOPMENT_MODE = regex(r"(?im)^[ \t]*(?:environment:[ ]|(?:node|rails|app)_env=)(?:development|test)$")
_SENT_TO_CLIENTS = regex(
    r"(?i)\.(?:html?|astro|plist|xml)$|google-services|(?:^|/)(?:public|static|assets"
    r"|website|www|\.vitepress|\.vuepress|android|ios|mobile)/|(?:docusaurus|gatsby|vite|astro|nuxt)[.-]config"
)
# What stands beside a key that only tells a search, analytics or map service whose visitor is calling.
_CLIENT_SETTINGS = regex(
    r"(?i)index_?name|app_?id|auth_?domain|algolia|\bsearch ?[:=]|docsearch"
    r"|analytics|telemetry|posthog|mixpanel|amplitude|firebase|captcha"
)
# Words in a row, as in the name of a setting or of a stored secret.
_LABEL = regex(r"(?=.*[a-z]{4})(?:[a-z]*+\d{0,2}+[a-z]*+\d?+[-_.]){1,8}[a-z]*+\d{0,2}+[a-z]*+\d?|argon2\w{0,2}")
_ASSIGNS = regex(r"""[\w"'\]] ?:?[=:] ?["']$""")
_ONE_WORD = regex(r"[\w+/=.~!@#$%^&*()-]+", re.A)
_PUBLIC_PREFIXES = ("pk_", "pk.", "phc_", "pub")
_THROWAWAY_SERVICES = regex(r"compose[\w.-]*\.ya?ml$|\.(?:github|circleci|devcontainer)/|-ci\.yml$")
_FOR_DEVELOPMENT = regex(r"(?:development|test|dev|local):")
_SAMPLE_DATA = regex(r"(?i)\b(?:dummy|fake|sample|mock)\b|@?example\b ?[:=(]")
_NEAR = 200  # characters
_SECTION = 30  # lines


def check(code: Code) -> Iterator[Hit]:
    if code.document.is_test:
        return
    lines = list(code.lines())
    starts = [0, *accumulate(len(line) + 1 for _, line in lines)]
    is_illustration, is_for_development = _is_illustration(code.path), _DEVELOPMENT_MODE.search(code.text)
    reported_until = -1
    for secret in sorted(find_secrets(code.text), key=lambda secret: (secret.start, secret.kind == CREDENTIAL)):
        if (is_illustration or is_for_development) and secret.kind in _SELF_MADE:
            continue
        if secret.start < reported_until or not _is_real(secret, code):
            continue
        value = code.text[secret.start : secret.end]
        number = lines[bisect_right(starts, secret.start) - 1][0]
        if secret.kind in _LESS_CERTAIN and (_is_for_clients(secret, code, number) or _is_unused(secret, code, number)):
            continue
        reported_until = code.text.find("-----END", secret.end) if secret.kind == PRIVATE_KEY else secret.end
        what = f"The value of `{secret.name.lstrip('-')}`" if secret.name else f"A secret ({secret.kind})"
        yield Hit(
            number,
            title=f"{what} is committed to the repository",
            explanation="Everyone who can read the repository, its history or a build of it can use this credential. "
            "Deleting the line later does not take it out of the history.",
            fix="Revoke the credential, and read its replacement from the environment or a secret store.",
            key=sha256(value.encode(errors="replace")).hexdigest(),
            severity="low" if is_illustration else "high" if secret.kind in _LESS_CERTAIN else None,
        )


def _is_illustration(path: str) -> bool:
    return _ILLUSTRATION.search(path) is not None or not _MADE_UP.isdisjoint(name_words(path))


def _is_for_clients(secret: Secret, code: Code, number: int) -> bool:
    """Whether it is a key that every visitor is meant to have. Nothing called a secret or a password is.

    One in the middle of a component's text is a sample for the reader.
    """
    if not (PASSWORDS | {"secret", "private", "admin"}).isdisjoint(name_words(secret.name)):
        return False
    around = " ".join(line[:_NEAR] for line in code.document.lines[max(number - 4, 0) : number + 3])
    is_marked = code.text.startswith(_PUBLIC_PREFIXES, secret.start) or _CLIENT_SETTINGS.search(around)
    is_shown = code.path.endswith(("sx", ".vue", ".svelte")) and code.text[secret.start - 1] not in "\"'`"
    return bool(is_marked or is_shown or _SENT_TO_CLIENTS.search(code.path))


def _is_unused(secret: Secret, code: Code, number: int) -> bool:
    """Whether it guards nothing real: it is commented out, or is for a developer's own machine or for sample data."""
    above = code.document.lines[max(number - _SECTION, 0) : number]
    heading = next((line for line in reversed(above) if line[:1].isalpha()), "")
    if above[-1].lstrip().startswith(("#", "//", "*", "<!--")) or _FOR_DEVELOPMENT.match(heading):
        return True
    names = name_words(f"{secret.name} {heading[:_NEAR]}")
    is_sample = not _MADE_UP.isdisjoint(names) or any(_SAMPLE_DATA.search(line[:_NEAR]) for line in above)
    return is_sample or _THROWAWAY_SERVICES.search(code.path) is not None


def _is_real(secret: Secret, code: Code) -> bool:
    text = code.text
    value = text[secret.start : secret.end]
    before = text[max(secret.start - 60, 0) : secret.start].rpartition("\n")[2]
    after = text[secret.end : secret.end + 100].partition("\n")[0]
    if secret.kind == PRIVATE_KEY:
        return len(value) >= 40 and looks_random(value)
    if (
        secret.kind == ENCODED
        or _DUMMY.search(value)
        or _DUMMY.search(_decoded(value))
        or _PUBLIC.search(before + after)
    ):
        return False
    if secret.kind == URL_PASSWORD:
        return _is_strong_password(value) and not _LOCAL_HOST.match(after)
    if secret.kind == CREDENTIAL:
        is_password = not PASSWORDS.isdisjoint(name_words(secret.name)) and _is_strong_password(value)
        # A short password as a fallback, or in settings that aren't for production, is a default to start with.
        is_for_production = not {"prod", "production"}.isdisjoint(name_words(code.path))
        is_password &= _ASSIGNS.search(before) is not None if code.language in CODE else is_for_production
        is_hash = value.startswith(("$2", "$argon", "pbkdf2", "ENC[", "ENC(", "sha256", "0x"))
        is_label = not _ONE_WORD.fullmatch(value) or _LABEL.fullmatch(value[:100])
        return names_secret(secret.name) and not is_hash and not is_label and (is_password or looks_random(value))
    return secret.kind == "AWS access key" or looks_random(value)


def _decoded(value: str) -> str:
    """The text within Base64, as Kubernetes wants even a placeholder to be written."""
    try:
        return b64decode(value, validate=True).decode("ascii")
    except ValueError:
        return ""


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
    secret's name is high. Placeholders, local addresses, settings for development, tests, sample data and keys that
    every visitor gets, such as a search key, are left alone. In examples and documents only a provider's token counts,
    as low. The value is never sent anywhere to be tried.""",
    check=EachSide(check),
    files="all",
    references=("CWE-798",),
    fires=(
        Example("application-prod.properties", "spring.datasource.password=Tr0ub4dor!x"),
        Example("client/Rates.tsx", f'const API_KEY = "{_RANDOM}";'),
        Example("db.js", "connect({ user: 'shop', password: 'Tr0ub4dor!x' });"),
        Example("settings.py", f'PAYMENTS_API_KEY = "{_RANDOM}"'),
        Example("deploy.sh", f"gh auth login --with-token <<< ghp_{_RANDOM}"),
        Example("app.yaml", f"database: postgres://shop:{_RANDOM[:12]}@db.shop.net/shop"),
    ),
    near_misses=(
        Example("messages_el.properties", r"login.password=\u039A\u03C9\u03B4\u03B9\u03BA\u03CC\u03C2"),
        Example("values.yaml", "password: Y2hhbmdlLW1lLXNvb24tMQ=="),
        Example("shop.yaml", f"environment: development\nsecret_key: {_RANDOM}"),
        Example("users.go", f'package users\nfunc seedUsers() {{ add(User{{Token: "{_RANDOM}"}}) }}'),
        Example("settings.py", 'PAYMENTS_API_KEY = os.environ["PAYMENTS_API_KEY"]'),
        Example("settings.py", 'SECRET_KEY = "change-me-in-production-0123456789"'),
        Example("tests/test_login.py", f'password = "{_RANDOM}"'),
        Example("compose.yaml", f"database: postgres://shop:{_RANDOM[:12]}@db:5432/shop"),
    ),
)
