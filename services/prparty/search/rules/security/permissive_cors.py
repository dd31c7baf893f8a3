from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.switches import is_for_development, switched
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_ANYONE = ("*", "[*]", "true")
_GO_WILDCARDS = dict.fromkeys(("alloworigins", "allowedorigins"), ("[]string{*}",))
_ORIGINS = {
    **dict.fromkeys(("origins", "alloworigins", "allowedorigins", "allowedoriginpatterns"), _ANYONE),
    **dict.fromkeys(("origin", "corsallowallorigins", "corsoriginallowall", "allowallorigins"), ("true",)),
}
_CREDENTIALS = regex(r"(?i)credentials\W{1,6}true")


def check(code: Code) -> Iterator[Hit]:
    if is_for_development(code.path) or not _CREDENTIALS.search(code.document.text):
        return
    found = [switch.node for switch in switched(code, _ORIGINS)]
    for call in code.calls_to("setHeader", "header", "set", "Set", "Add", "addHeader"):
        is_origin = len(call.arguments) == 2 and "access-control-allow-origin" in call.arguments[0].text().lower()
        if is_origin and code.shared(DataFlow).origin(call.arguments[1]).trust == Trust.UNTRUSTED:
            found.append(call.node)
    for switch in switched(code, _GO_WILDCARDS):
        yield Hit(
            switch.node,
            title="The origin `*` is allowed together with credentials",
            explanation="Browsers refuse `*` with credentials, so those requests fail. Where the library echoes the "
            "caller's origin instead, every site can call this service as a signed-in user.",
            fix="List the origins that may send credentials.",
        )
    for node in found:
        yield Hit(
            node,
            title="Any origin may make requests with the user's credentials",
            explanation="Every site that a signed-in user visits can call this service as them, and read the answers.",
            fix="List the origins that may send credentials.",
        )


RULE = Rule(
    id="permissive-cors",
    kind="security/config",
    severity="medium",
    about="""Cross-origin requests with credentials are allowed from any origin.

    A public API that allows any origin without credentials is left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("rigin", "ORIGIN"),
    references=("CWE-942",),
    fires=(
        Example("a.go", 'package a\nvar o = cors.Options{AllowedOrigins: []string{"*"}, AllowCredentials: true}'),
        Example("app.js", "app.use(cors({ origin: true, credentials: true }));"),
    ),
    near_misses=(
        Example("app.js", "const options = { credentials: true };\nallowed[origin] = true;"),
        Example("app.py", "app.add_middleware(CORSMiddleware, allow_origins=['*'])"),
    ),
)
