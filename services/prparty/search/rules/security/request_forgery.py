from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.sinks import at_the_edit, chosen_hosts
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_BROWSERS_INPUT = regex(r"location\.|document\.|router\.|[pP]arams\.get\(")
_TAKES_REQUEST = regex(r"\b(?:req|request)\b")


def check(code: Code) -> Iterator[Hit]:
    for sink, source in chosen_hosts(code, "url"):
        function = code.document.function_around(sink.node)
        around = function.declaration.text() if function else ""
        is_in_browser = _BROWSERS_INPUT.search(source) and not _TAKES_REQUEST.search(around)
        # An old call counts wherever it stood, so that moving or renaming its handler brings in nothing.
        if is_in_browser or (code is code.file.after and "admin" in f"{code.path} {around}".lower()):
            continue
        hit = Hit(
            sink.node,
            title=f"Request input chooses the host that {sink.name} calls",
            explanation=f"{source} comes from the caller, who can point it at services that only this machine can "
            "reach, and use them through it.",
            fix="Allow only known hosts, or refuse private addresses after resolving the name and on every redirect.",
        )
        yield at_the_edit(hit, sink, code)


RULE = Rule(
    id="request-forgery",
    kind="security/ssrf",
    severity="high",
    about="""The server fetches an address whose host comes from the request.

    A stranger can then reach the internal network. Input in the path or query of a fixed host, addresses that are
    tested first, handlers for administrators and code in the browser are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-918",),
    fires=(
        Example("hooks.ts", "class Hooks {\n  test(@Body() dto: HookDto) { return fetch(dto.url); }\n}"),
        Example(
            "relay.go", 'package a\nfunc R(r *http.Request, client *http.Client) { client.Get(r.FormValue("to")) }'
        ),
        Example("relay.js", "const relay = (req) => http.request({ host: req.query.host });"),
        Example(
            "preview.go",
            """
            package preview
            func Show(w http.ResponseWriter, r *http.Request) {
                target := r.URL.Query().Get("url")
                http.Get(target)
            }
            """,
        ),
    ),
    near_misses=(
        Example(
            "a.js", "const probe = (req) => fetch(req.body.url);", "const adminProbe = (req) => fetch(req.body.url);"
        ),
        Example("stock.js", "const get = (url) => fetch(url);\nconst stock = (req) => get(API + req.params.sku);"),
        Example("stock.js", "function stock(req) {\n  let url = API;\n  url += req.query.sku;\n  fetch(url);\n}"),
        Example("stock.js", "function stock(req) {\n  const call = { url: API, data: req.body };\n  axios(call);\n}"),
        Example("viewer.js", "const load = () => fetch(searchParams.get('file'));"),
        Example("relay.js", "const relay = (req) => http.request({ host: WAREHOUSE, headers: req.headers });"),
        Example("stock.ts", "const stock = (req) => fetch(`${WAREHOUSE}/items/${req.params.sku}`);"),
    ),
)
