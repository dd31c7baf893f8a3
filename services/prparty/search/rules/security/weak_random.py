from collections.abc import Iterator

from prparty.domain.secret_names import name_words, names_secret, vocabulary
from prparty.search.analysis.security.purpose import purposes
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE

_PYTHON = vocabulary("random choice choices randint randrange getrandbits sample randbytes")
_GO = vocabulary("Int Intn IntN Int31 Int31n Int63 Int63n Uint32 Uint64 Read")
_JAVA = vocabulary("Random randomAlphanumeric randomAlphabetic randomNumeric")
_REMEDIES = {
    "python": "the `secrets` module",
    "go": "`crypto/rand`",
    "java": "`SecureRandom`",
    "ruby": "`SecureRandom`",
}
_UNGUESSABLE = vocabulary("nonce salt otp totp csrf xsrf pin iv")
_CODE_PURPOSES = vocabulary("verification reset recovery invite auth confirmation activation session backup login")
_HARMLESS = vocabulary("delay jitter sleep backoff wait timeout retry color colour fake mock demo seed")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls_to("rand", *_PYTHON, *_GO, *_JAVA):
        if not _is_predictable(call, code):
            continue
        names = purposes(call.node, code)
        if any(not _HARMLESS.isdisjoint(name_words(name)) for name in names):
            continue
        purpose = next(filter(_must_be_unguessable, names), None)
        if purpose or _replaces_secure_source(code):
            yield Hit(
                call.node,
                title=f"`{purpose or next(iter(names), 'The value')}` comes from the predictable `{call.callee}`",
                explanation=f"`{call.callee}` is not made for secrets: whoever sees some of its output can work out "
                "the rest, and so guess other people's values.",
                fix=f"Draw the value from {_REMEDIES.get(code.language, '`crypto.getRandomValues`')}.",
            )


def _is_predictable(call: Call, code: Code) -> bool:
    match code.language:
        case "python":
            return call.chain[:-1] == ("random",) and "random = " not in code.document.text
        case "go":
            return call.chain[:-1] == ("rand",) and any(
                found.specifier.startswith("math/rand") and "rand" in found.names for found in code.document.imports
            )
        case "ruby":
            return call.callee in ("rand", "Random.rand")
    return call.callee == "Math.random" or (code.language == "java" and call.name in _JAVA and len(call.chain) <= 2)


def _must_be_unguessable(name: str) -> bool:
    words = name_words(name)
    if "for" in words:  # `idForToken` makes an id
        return False
    is_code = words[-1:] in (("code",), ("id",), ("key",)) and not _CODE_PURPOSES.isdisjoint(words[-2:-1])
    return names_secret(name) or is_code or not _UNGUESSABLE.isdisjoint(words)


def _replaces_secure_source(code: Code) -> bool:
    source = code.file.source
    secure = ("secrets.", "SystemRandom", "urandom", "crypto/rand", "SecureRandom", "randomBytes", "getRandomValues")
    return code is code.file.after and any(word in source.before and word not in source.after for word in secure)


RULE = Rule(
    id="weak-random",
    kind="security/crypto",
    severity="medium",
    about="""A token, password or one-time code comes from a predictable generator.

    The purpose is read from the names around the call, or from the secure generator that it replaces. Jitter, sampling
    and other everyday randomness are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("rand", "Rand"),
    references=("CWE-338",),
    fires=(
        Example("reset.js", "const resetToken = Math.random().toString(36).slice(2);"),
        Example("codes.py", "def verification_code():\n    return random.randint(0, 999999)"),
    ),
    near_misses=(Example("auth.js", "function refreshToken() {\n  const delay = Math.random() * 1000;\n}"),),
)
