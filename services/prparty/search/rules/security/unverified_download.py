from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_PIPED = regex(
    r"\b(?:curl|wget)\b[^|;&]{1,400}\|\s*(?:sudo (?:-\w+ )?)?(?:ba|z)?sh\b|\b(?:ba)?sh (?:-c \"\$|<)\((?:curl|wget)\b"
)
_UNCHECKED = regex(r"\bcurl\b[^|;&]{0,400} (?:-[a-zA-Z]{0,5}k[a-zA-Z]{0,5}|--insecure)\b|--no-check-certificate")


def check(code: Code) -> Iterator[Hit]:
    for number, line in code.lines():
        if line.lstrip().startswith(("#", "echo")) or "localhost" in line or "127.0.0.1" in line:
            continue
        if _UNCHECKED.search(line):
            yield Hit(
                number,
                title="A download skips the certificate check",
                explanation="Anyone on the network path can put their own file into the build.",
                fix="Let the certificate be checked.",
                severity="medium",
            )
        elif _PIPED.search(line):
            yield Hit(
                number,
                title="A download is piped into a shell unchecked",
                explanation="The build runs whatever that server sends on the day, with the build's own access.",
                fix="Download a fixed version, compare its checksum, and then run it.",
            )


RULE = Rule(
    id="unverified-download",
    kind="security/supply_chain",
    severity="low",
    about="""A build runs a script straight from the network, or downloads without checking the certificate.

    Whoever controls that server, or the path to it, then controls the build.""",
    check=EachSide(check),
    languages={"dockerfile", "workflow"},
    triggers=("curl", "wget"),
    references=("CWE-494",),
    fires=(Example("Dockerfile", "FROM debian\nRUN curl -fsSL https://example.com/install.sh | sh"),),
    near_misses=(Example("Dockerfile", "FROM debian\nRUN curl -fsSL https://example.com/tool.tgz | sha256sum"),),
)
