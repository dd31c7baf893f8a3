from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_PIPED = regex(
    r"\b(?:curl|wget)\b[^|;&]{1,400}\|\s*(?:sudo (?:-\w+ )?)?(?:ba|z)?sh\b|\b(?:ba)?sh (?:-c \"\$|<)\((?:curl|wget)\b"
)
_UNCHECKED = regex(r"\bcurl\b[^|;&]{0,400} (?:-[a-zA-Z]{0,5}k[a-zA-Z]{0,5}|--insecure)\b|--no-check-certificate")
_FROM_AFAR = regex(r"https://[\w-]{1,63}\.[a-z]")
_IN_THE_CLEAR = regex(r"http://[\w-]{1,63}\.[a-z]")
_KEPT = regex(r"\bwget\b|\|| -[a-zA-Z]{0,5}[oO]\b(?! /dev/null)|--output|>(?! ?/dev/null)")
_VERIFIES = regex(r"sha(?:256|512)sum|shasum|gpg .{0,40}--verify|--checksum")


def check(code: Code) -> Iterator[Hit]:
    for number, line in code.lines():
        if line.lstrip().startswith(("#", "echo")):
            continue
        if _UNCHECKED.search(line) and _FROM_AFAR.search(line) and _KEPT.search(line):
            yield Hit(
                number,
                title="A download skips the certificate check",
                explanation="Anyone on the network path can put their own file into the build.",
                fix="Let the certificate be checked.",
            )
        elif _PIPED.search(line) and (_IN_THE_CLEAR.search(line) or _VERIFIES.search(replaced_text(code, number))):
            yield Hit(
                number,
                title="A download is piped into a shell unchecked",
                explanation="The build runs whatever that server sends on the day, with the build's own access.",
                fix="Download a fixed version, compare its checksum, and then run it.",
            )


RULE = Rule(
    id="unverified-download",
    kind="security/supply_chain",
    severity="medium",
    about="""A build downloads without checking the certificate, or runs a script straight from the network.

    Whoever controls that server, or the path to it, then controls the build. A script that is piped into a shell
    counts when it comes over plain HTTP or its checksum was checked before, as makers tell their users to pipe it.""",
    check=EachSide(check),
    languages={"dockerfile", "workflow"},
    triggers=("curl", "wget"),
    references=("CWE-494",),
    fires=(
        Example("Dockerfile", "FROM debian\nRUN curl -fsSL http://example.com/install.sh | sh"),
        Example("Dockerfile", "FROM debian\nRUN curl -k -o tool.tgz https://example.com/tool.tgz"),
        Example(
            "Dockerfile",
            "FROM debian\nRUN curl https://example.com/get.sh | sh",
            before="FROM debian\nRUN curl -O https://example.com/get.sh && sha256sum -c sums && sh get.sh",
        ),
    ),
    near_misses=(
        Example("Dockerfile", "FROM debian\nRUN curl -fsSL https://example.com/install.sh | sh"),
        Example("Dockerfile", "FROM debian\nRUN curl -fsSL https://example.com/tool.tgz | sha256sum"),
        Example("Dockerfile", "FROM debian\nHEALTHCHECK CMD curl -k https://localhost/up || exit 1"),
    ),
)
