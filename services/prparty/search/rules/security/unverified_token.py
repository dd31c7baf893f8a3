from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.security.switches import switched
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line

_OFF = {
    **dict.fromkeys(("verifysignature", "verifyexp"), ("false",)),
    "ignoreexpiration": ("true",),
    "algorithms": ("[none]", "[hs256,none]", "[none,hs256]", "[rs256,none]"),
}
_VERIFIES = regex(r"\.verify\w*\(|[jJ]wtVerify|ParseWithClaims|jwt\.Parse\(|parseClaimsJws|algorithms=")
_PEEKS = regex(r"(?i)[.\"']exp\b|expires_?at|id_?token|unverified|unsafe|refresh|log_?out")
_AUTHENTICATES = regex(r"(?i)auth|middleware|guard|verify|current_?user")


def check(code: Code) -> Iterator[Hit]:
    # Reading a token first, to pick the key that then verifies it, is sound.
    is_verified = _VERIFIES.search(code.document.text) is not None
    found = [node for node, name, _ in switched(code, _OFF) if not (is_verified and "signature" in name)]
    for call in code.calls_to("decode", "ParseUnverified", "parseClaimsJwt") if not is_verified else ():
        function = code.document.function_around(call.node, named=True)
        is_blind = call.name != "decode" or (code.language in JAVASCRIPT and call.callee.lower() == "jwt.decode")
        is_blind |= call.callee == "JWT.decode" and "false" in (argument.text() for argument in call.arguments)
        if is_blind and (
            _AUTHENTICATES.search(function.name if function else code.path) or _did_verify(call.node, code)
        ):
            found.append(call.node)
    for node in found:
        if _only_peeks(node, code) and not _did_verify(node, code):
            continue
        yield Hit(
            node,
            title=f"{quoted(node)} accepts a token without checking it in full",
            explanation="A token that is forged or has expired is then taken at its word, with whatever identity it "
            "claims.",
            fix="Verify the signature and the expiry, with a fixed list of algorithms.",
            severity="high" if _did_verify(node, code) else None,
        )


def _only_peeks(node: SgNode, code: Code) -> bool:
    """Whether it reads when a token expires, or reads one that came straight from its issuer."""
    function = code.document.function_around(node, named=True)
    return function is not None and _PEEKS.search(function.node.text().replace(node.text(), "")) is not None


def _did_verify(node: SgNode, code: Code) -> bool:
    return _VERIFIES.search(replaced_text(code, first_line(node))) is not None


RULE = Rule(
    id="unverified-token",
    kind="security/auth",
    severity="medium",
    about="""A JSON Web Token is trusted without its signature or expiry being checked.

    It is high where the change takes the verification out.
    Decoding a token in a file that also verifies it, or to learn when it expires, is left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("jwt", "JWT", "Jwt", "ignoreExpiration", "ParseUnverified"),
    references=("CWE-347",),
    fires=(
        Example("a.js", "const user = (t) => jwt.decode(t);", before="const user = (t) => jwt.verify(t, KEY);"),
        Example("session.js", "function authenticate(token) { return jwt.decode(token).sub; }"),
        Example("session.py", 'claims = jwt.decode(token, options={"verify_signature": False})'),
    ),
    near_misses=(
        Example("auth.js", "const authEnds = (token) => jwt.decode(token).exp;"),
        Example("session.py", 'claims = jwt.decode(token, KEY, algorithms=["HS256"])'),
    ),
)
