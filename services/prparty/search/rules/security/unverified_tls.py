from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.security.purpose import is_explained
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.security.switches import is_for_development, is_optional, switched
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, first_line, text_of

_OFF = {
    **dict.fromkeys(("verify", "verifyssl", "sslverify", "verifycerts", "checkhostname"), ("false",)),
    **dict.fromkeys(("rejectunauthorized", "strictssl"), ("false",)),
    "nodetlsrejectunauthorized": ("0",),
    "insecureskipverify": ("true",),
    "verifymode": ("ssl.cert_none", "openssl::ssl::verify_none"),
    "sslhostnameverifier": ("noophostnameverifier.instance", "newnoophostnameverifier()"),
}
_CLIENTS = ("request", "http", "session", "client", "ssl", "url")
_ON_PURPOSE = regex(
    r"(?i)insecure|unsafe|self.?signed|(?:skip|ignore|disable|no)_?(?:tls|ssl|cert|verif)|peer_?cert|VerifyConnection"
    r"|fingerprint|health_?check|localhost|127\.0\.0\.1"
)
_TOPIC = regex(r"(?i)cert|tls|ssl|verif|secur|trust|host ?key")
_NEAR = 10  # lines


def check(code: Code) -> Iterator[Hit]:
    found = [
        node
        for node, name, _ in switched(code, _OFF)
        if name != "verify"
        or any(word in text_of(enclosing(node, code.grammar.calls) or node).lower() for word in _CLIENTS)
    ]
    if not is_for_development(code.path):
        calls = code.calls_to("_create_unverified_context", "InsecureIgnoreHostKey")
        found += [call.node for call in calls if not is_optional(call.node, code)]
    # `check_hostname` and `verify_mode` go off together.
    found = [node for node in found if not _is_meant(node, code)]
    for node in {code.document.function_around(node) or node: node for node in found}.values():
        yield Hit(
            node,
            title=f"{quoted(node)} accepts any server's identity",
            explanation="Anyone on the network path can pose as the server, and read or change all that is sent.",
            fix="Keep verification on, and trust the server's own certificate authority if it is a private one.",
        )


def _is_meant(node: SgNode, code: Code) -> bool:
    """Whether the code around it says that skipping the check is its purpose, or checks in some other way."""
    line = first_line(node)
    around = "\n".join(code.document.lines[max(line - _NEAR, 0) : line + _NEAR // 2]).replace(node.text(), "")
    return (
        is_explained(code, line, _TOPIC)
        or _ON_PURPOSE.search(f"{code.path} {around}") is not None
        or _is_custom(node, code)
    )


def _is_custom(node: SgNode, code: Code) -> bool:
    """Whether the files around it already skip the check, as programs do that call their users' own servers."""
    return any(node.text() in file.text for file in code.file.change.related.values())


RULE = Rule(
    id="unverified-tls",
    kind="security/crypto",
    severity="medium",
    about="""A client is told not to check the server's certificate or host key.

    The connection is then encrypted to whoever answers. An option that the operator must switch on, a client that is
    named insecure or calls this machine, and settings for development are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("erif", "VERIFY", "nauthorized", "UNAUTHORIZED", "strictSSL", "check_hostname", "Insecure"),
    references=("CWE-295",),
    fires=(
        Example("rates.py", "# Fetch the rates of the day\nrequests.get(RATES, verify=False)"),
        Example("rates.py", "reply = requests.get(url, verify=False)"),
        Example("dial.go", "package dial\nvar config = &tls.Config{InsecureSkipVerify: true}"),
    ),
    near_misses=(Example("agent.js", "if (options.insecure) agent = new Agent({ rejectUnauthorized: false });"),),
)
