from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.changes import added_lines, removed_lines
from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, names_secret, vocabulary
from prparty.search.analysis.edits.changed_names import NAME
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.security.string_building import BINARY
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import as_call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, parts, text_of

_REMEDIES = {
    "python": "hmac.compare_digest",
    "go": "subtle.ConstantTimeCompare",
    "java": "MessageDigest.isEqual",
    "ruby": "ActiveSupport::SecurityUtils.secure_compare",
}
_CONSTANT_TIME = regex(
    r"(?i)constant_?time|compare_digest|timingSafe|(?:secure|safe)_?(?:compare|eq)|slow_?equals|tsscmp"
    r"|hmac\.Equal|Digest\.isEqual"
)
_HINT = regex(r"hmac|secret|pass|token|key")
_PROOFS = vocabulary("csrf xsrf hmac otp totp")
_DIGEST = regex(r"(?i)hmac\w{0,12}[.(]|digest\(|\.Sum\(|doFinal\(")
# Two things that the same person typed, and the tokens of parsers and paging.
_NOT_A_PROOF = regex(
    r"(?i)confirm|repeat|again|retype|new_?pass|old_?pass|pass\w{0,6}[12]|page_?token|next_?token|prev|typeof|len\(|"
    r"\.length|(?:^|\.)[A-Z_]{4,}_(?:TYPE|KIND)|nil$|null$|None$|undefined$|true$|false$"
)
_BROWSER_CODE = regex(r"(^|/)(frontend|client|web|ui|static|components|public)/.*\.[jt]s$|sx$")


def check(code: Code) -> Iterator[Hit]:
    was_safe = _names_compared_safely(code)
    if not was_safe and (_BROWSER_CODE.search(code.path) or not _HINT.search(code.text.lower())):
        return
    found: dict[int, tuple[SgNode, SgNode]] = {}  # one for a line, a secret's first
    for node, sides in _comparisons(code):
        texts = [side.text()[:200] for side in sides]
        if any(_NOT_A_PROOF.search(text) for text in texts) or not all(_is_variable(code, side) for side in sides):
            continue
        secret = next((side for side in sides if _holds_secret(code, side)), None)
        has_same_names = all(was_safe.issuperset(NAME.findall(text)[-1:]) for text in texts)
        is_regression = was_safe and (
            has_same_names or (secret and code.is_changed(node) and node.text().count("(") < 3)
        )
        # In Python, a comparison given to a call is how a query's filter is written.
        is_filter = code.language == "python" and (node.parent() or node).kind() == "argument_list"
        if is_filter or not (
            is_regression or _checks_signature(code, sides) or (secret and _checks_guess(code, sides))
        ):
            continue
        if secret or first_line(node) not in found:
            found[first_line(node)] = node, secret or sides[0]
    for node, value in found.values():
        yield Hit(
            node,
            title=f"{quoted(value)} is compared in a way that leaks timing",
            explanation="An ordinary comparison stops at the first difference, so the time that it takes tells a "
            "caller how much of their guess was right.",
            fix=f"Compare with `{_REMEDIES.get(code.language, 'crypto.timingSafeEqual')}`.",
        )


def _checks_guess(code: Code, sides: list[SgNode]) -> bool:
    """Whether one side is what the caller sent, and the other a secret that they didn't."""
    flow = code.shared(DataFlow)
    kept = [side for side in sides if flow.origin(side).trust < Trust.TYPED]
    return len(kept) == 1 and _holds_secret(code, kept[0])


def _checks_signature(code: Code, sides: list[SgNode]) -> bool:
    """Whether one side is an HMAC that was just worked out."""
    flow = code.shared(DataFlow)
    function = code.document.function_around(sides[0])
    values = (node for side in sides for node in (side, *flow.values(side)[:1]))
    is_digest = any(_DIGEST.search(node.text()) for node in values)
    return is_digest and function is not None and "hmac" in function.node.text().lower()


def _comparisons(code: Code) -> Iterator[tuple[SgNode, list[SgNode]]]:
    for node in code.nodes(*BINARY, "comparison_operator"):
        children = node.children()
        if len(children) == 3 and children[1].kind() in ("==", "!=", "===", "!=="):
            yield node, parts(node)
    for call in code.calls_to("equals", "Equal", "EqualFold"):
        sides = [*([call.receiver] if call.receiver else []), *call.arguments][-2:]
        if len(sides) == 2 and call.chain[0] != "hmac":
            yield call.node, sides


def _names_compared_safely(code: Code) -> set[str]:
    """The names on the constant-time comparisons that the change removes."""
    source = code.file.source
    lines = [line for _, line in removed_lines(source) if _CONSTANT_TIME.search(line)]
    if code is not code.file.after or not lines or any(_CONSTANT_TIME.search(line) for _, line in added_lines(source)):
        return set()
    return {name for line in lines for name in NAME.findall(line)}


def _is_variable(code: Code, side: SgNode) -> bool:
    if code.language == "go" and side.kind() in code.grammar.members:  # another package's constant
        package = text_of(side.field("operand"))
        if side.text().count(".") == 1 and not package.startswith(("conf", "setting")):
            return not any(package in statement.names for statement in code.document.imports)
    is_literal = side.kind() in code.grammar.strings and "{" not in side.text()
    return not is_literal and NAME.search(side.text()) is not None and side.kind() != "simple_symbol"


def _holds_secret(code: Code, side: SgNode) -> bool:
    call = as_call(side, code.grammar)
    is_computed = call and call.name not in ("get", "Get", "getenv", "Getenv", "header", "FormValue", "str", "String")
    written = call.callee if call and is_computed else side.text()
    names = [name for name in NAME.findall(written[:200]) if name not in ("encode", "strip", "trim", "String")]
    name = names[-1] if names else ""
    words = name_words(name)
    if words[-1:] in (("signature",), ("sig",), ("digest",), ("hexdigest",), ("mac",)):
        return any(word in code.text for word in ("hmac", "Hmac", "HMAC"))
    return names_secret(name) or not _PROOFS.isdisjoint(words[-1:])


RULE = Rule(
    id="timing-unsafe-comparison",
    kind="security/crypto",
    severity="medium",
    about="""A password, token or signature is checked with ordinary equality.

    The time taken can reveal the secret piece by piece. It is reported where it replaces a constant-time comparison,
    where an HMAC is checked, and where a value from the request is compared with a secret. Other
    comparisons of secrets are left alone.""",
    check=EachSide(check),
    languages=CODE,
    references=("CWE-208",),
    fires=(
        Example("hooks.js", "const accept = (req) => req.headers['x-key'] === config.webhookSecret;"),
        Example("hooks.js", "const ok = (sig, body) => sig === createHmac('sha256', KEY).update(body).digest('hex');"),
        Example(
            "jobs.js",
            "const allowed = (key) => key === process.env.JOB_SECRET;",
            before="const allowed = (key) => timingSafeEqual(Buffer.from(key), WANTED);",
        ),
        Example(
            "sign.py",
            "def same(given, wanted):\n    return given == wanted",
            before="def same(given, wanted):\n    return hmac.compare_digest(given, wanted)",
        ),
    ),
    near_misses=(
        Example("auth.py", "def check(password, confirmation):\n    return password == confirmation"),
        Example("lexer.py", "def peek(token, wanted):\n    return token == wanted"),
    ),
)
