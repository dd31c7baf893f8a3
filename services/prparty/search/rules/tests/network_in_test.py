from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.languages import CODE

_URL = regex(r"https?://([a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,5})")
_RESERVED = regex(r"(?:^|\.)(?:example\.\w+|test|invalid|local|localhost|example|internal|\d+)$")
_ECHO_SERVICES = (
    "httpbin.org",
    "httpstat.us",
    "postman-echo.com",
    "jsonplaceholder.typicode.com",
    "badssl.com",
    "reqres.in",
)
_CLIENT = regex(
    r"(?:requests|httpx|axios|https?|got|Faraday|HTTParty|Net\.HTTP)\.(?i:get|post|put|head|delete|request|get_response)"
    r"|fetch|axios|got|(?:\w+\.)*urlopen|URI\.open"
)
_HANDLES_TEXT = regex(r"(?i)parse|ur[li]$|assert|expect|equal|valid|\.(?:set|add|fill|type|to)")
_MEANT_TO_BE_LIVE = regex(r"(?i)(?<![a-z])(?:live|e2e|smoke|manual|external|acceptance)(?![a-z])")
_FAKES = regex(r"(?i)mock|nock|msw|\bresponses\b|respx|vcr|stub|httpretty|patch\b|gock|intercept|RoundTrip|spyOn")


def check(code: Code) -> Iterator[Hit]:
    if _MEANT_TO_BE_LIVE.search(code.path):
        return
    for call in code.calls:
        given = string_value(call.arguments[0], code.grammar, "") if call.arguments else None
        host = match[1] if given and (match := _URL.match(given)) else ""
        if not host or _RESERVED.search(host):
            continue
        is_echo = host.endswith(_ECHO_SERVICES) and not _HANDLES_TEXT.search(call.callee)
        if (is_echo or _CLIENT.fullmatch(call.callee)) and not code.shared(_fakes_the_network):
            yield Hit(
                call.node,
                title=f"The test calls `{host}` over the internet",
                explanation="It fails when that service is slow, down or changed, and wherever there is no network.",
                fix="Serve the response from a local test server or a stub.",
            )


def _fakes_the_network(code: Code) -> bool:
    return _FAKES.search(code.document.text) is not None


RULE = Rule(
    id="network-in-test",
    kind="tests/flaky",
    severity="low",
    about="""A test makes a request to a public host.

    Its result then depends on someone else's server. Reserved names such as example.com, and files that stub
    anything, are left alone.""",
    check=EachSide(check),
    languages=CODE,
    files="tests",
    triggers=("://",),
    whole_files=True,
    fires=(Example("test_rates.py", "def test_rates():\n    assert requests.get('https://rates.acme.io/eur').ok"),),
    near_misses=(
        Example("test_rates.py", "def test_host():\n    assert urlparse('https://httpbin.org/get').host"),
        Example(
            "test_rates.py", "@responses.activate\ndef test_rates():\n    assert requests.get('https://acme.io').ok"
        ),
        Example("test_rates.py", "def test_host():\n    assert parse('https://acme.io').host"),
    ),
)
