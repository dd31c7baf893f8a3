from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.purpose import is_acknowledged, purposes
from prparty.search.analysis.security.switches import is_for_development
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

_PYTHON = vocabulary("random choice choices randint randrange getrandbits sample randbytes")
_GO = vocabulary("Int Intn IntN Int31 Int31n Int63 Int63n Uint32 Uint64 Read")
_JAVA = vocabulary("Random randomAlphanumeric randomAlphabetic randomNumeric")
_REMEDIES = {
    "python": "the `secrets` module",
    "go": "`crypto/rand`",
    "java": "`SecureRandom`",
    "ruby": "`SecureRandom`",
}
_UNGUESSABLE = vocabulary("token password secret apikey otp totp csrf xsrf")
_CODE_PURPOSES = vocabulary("api secret verification reset recovery invite auth confirmation activation backup login")
_SECURE = ("secrets.", "SystemRandom", "urandom", "crypto/rand", "SecureRandom", "randomBytes", "getRandomValues")
_ACTS_ON = vocabulary("reset change check verify validate refresh update send handle use on forgot save set")
_ABOUT_ACCESS = regex(
    r"(?i)auth|login|session|reset|invit|verif|user|account|share|api|generate|create|route|controller|views|handler"
)
_SERVES = regex(r"\b(?:req|res|request)\.|\(req, res\)|\(request\)|ResponseWriter")
_ISSUED = (("session", "id"), ("session", "key"), ("nonce",), ("pin",))
_HARMLESS = vocabulary("delay jitter sleep backoff wait timeout retry color colour fake mock demo seed")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls_to("rand", *_PYTHON, *_GO, *_JAVA):
        if not _is_predictable(call, code):
            continue
        names = purposes(call.node, code)
        if any(not _HARMLESS.isdisjoint(name_words(name)) for name in names):
            continue
        purpose = _secret_made(call, names, code)
        if purpose or _replaces_secure_source(call, code):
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


def _secret_made(call: Call, names: list[str], code: Code) -> str | None:
    """The name that says that this very value must not be guessed."""
    function = code.document.function_around(call.node, named=True)
    around = function.node.text() if function else ""
    if (
        any(word in around for word in _SECURE)
        or is_for_development(code.path)
        or is_acknowledged(code, first_line(call.node))
    ):
        return None
    if call.name == "choice" and ".join(" not in code.document.lines[first_line(call.node) - 1]:
        return None  # it picks among values that exist
    # A page's session id only groups its statistics.
    is_on_server = _SERVES.search(code.text) is not None
    for name in (
        name for name in names if _must_be_unguessable(name) or (is_on_server and name_words(name) in _ISSUED)
    ):
        words = name_words(name)
        if function and name == function.name and words[0] in _ACTS_ON:
            continue
        # A bare `token` as often tells one request or lock from the next.
        if words != ("token",) or _ABOUT_ACCESS.search(" ".join([code.path, *names])) or name == "Token":
            return name
    return None


def _must_be_unguessable(name: str) -> bool:
    words = name_words(name)
    if "for" in words:  # `idForToken` makes an id
        return False
    is_code = words[-1:] in (("code",), ("id",), ("key",)) and not _CODE_PURPOSES.isdisjoint(words[-2:-1])
    return is_code or not _UNGUESSABLE.isdisjoint(words[-1:])


def _replaces_secure_source(call: Call, code: Code) -> bool:
    source, old = code.file.source, replaced_text(code, first_line(call.node))
    is_gone = code is code.file.after and any(word in source.before and word not in source.after for word in _SECURE)
    return is_gone or (call.callee not in old and old.count("\n") < 2 and any(word in old for word in _SECURE))


RULE = Rule(
    id="weak-random",
    kind="security/crypto",
    severity="medium",
    about="""A token, password or one-time code comes from a predictable generator.

    The purpose is read from the names around the call, or from the secure generator that it replaces. Jitter, sampling
    and other everyday randomness are left alone. So is a salt, which is no secret.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("rand", "Rand"),
    references=("CWE-338",),
    fires=(
        Example("enter.js", "app.post('/', (req, res) => { const sessionId = Math.random(); res.send(sessionId); });"),
        Example("reset.js", "const resetToken = Math.random().toString(36).slice(2);"),
        Example("codes.py", "def verification_code():\n    return random.randint(0, 999999)"),
    ),
    near_misses=(
        Example("sign.js", "const salt = Math.random().toString(36);"),
        Example("pool.py", "api_key = random.choice(api_keys)"),
        Example("feed.js", "const clientKey = String(Math.random());"),
        Example("auth.js", "function refreshToken() {\n  const delay = Math.random() * 1000;\n}"),
    ),
)
