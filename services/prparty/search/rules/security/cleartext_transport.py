from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.switches import is_for_development
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_PLAIN = regex(r"\b(http|ws)://((?:[a-z0-9-]{1,63}\.){1,6}[a-z]{2,12})(?![\w.:-])")
_NOT_A_PUBLIC_SERVICE = regex(
    r"example|localhost|\.(?:local|test|internal|invalid|lan|svc|onion)$|w3\.org|xml|schema|purl\.org|^ns\.|openid\.net"
    r"|apache\.org|(?:^|\.)(?:foo|domain|host|your\w*|my\w*)\."
)
_LOADS_CODE = regex(r"<script\b|\b(?:curl|wget|git clone)\b|index-url|registry[ =]|^\s*(?:ADD|source) ")
_CARRIES_SECRETS = regex(r"(?i)(?<!-)\b(?:api|oauth2?|auth|login|token|webhooks?)\b|api_?key|password")
_COMMENT = regex(r"\s*(?:#|//|/?\*|<!--)")


def check(file: FileChange) -> Iterator[Hit]:
    if is_for_development(file.path):
        return
    old = file.removed_text
    for number, line in file.added:
        address = _PLAIN.search(line) if "://" in line and not _COMMENT.match(line) else None
        if not address or _NOT_A_PUBLIC_SERVICE.search(address[2]) or address[0] in file.source.before:
            continue
        secure = f"{address[1]}s://{address[2]}"
        is_value = line[: address.start()].endswith(("'", '"', "`")) and "placeholder" not in line
        is_downgrade = secure + line[address.end() : address.end() + 20] in old
        if is_downgrade or _LOADS_CODE.search(line) or (is_value and _CARRIES_SECRETS.search(line)):
            yield Hit(
                number,
                title=f"`{address[2]}` is reached without encryption",
                explanation="Anyone on the network path can read what is sent, credentials included, and change the "
                "answer.",
                fix=f"Use `{secure}`.",
                edit=(address[0], secure),
            )


RULE = Rule(
    id="cleartext-transport",
    kind="security/crypto",
    severity="medium",
    about="""An API, a sign-in or a download of code uses plain HTTP, or an address goes from HTTPS to HTTP.

    Local hosts, examples, XML namespaces and comments are left alone.""",
    check=EachFile(check),
    languages=CODE | {"html", "dockerfile", "workflow", "bash"},
    triggers=("http://", "ws://"),
    references=("CWE-319",),
    fires=(Example("billing.py", 'CHARGES = "http://api.payments.net/v1/charges"'),),
    near_misses=(Example("billing.py", 'API = "http://localhost:8000/api"\nSVG = "http://www.w3.org/2000/svg"'),),
)
