"""Where a stranger's input enters a program, in each language's web frameworks."""

from prparty.domain.patterns import regex
from prparty.syntax.functions import Function, Parameter, decorators_of
from prparty.syntax.nodes import parts

_JAVASCRIPT = regex(
    r"(?:req|request|ctx|ctx\.request|c\.req)\??\.(?:query|params?|body|headers?|cookies|originalUrl|files?|nextUrl"
    r"|json\(|formData\(|text\(|get\()|(?:\w{1,20}\.)?searchParams\??\.get\("
    r"|(?:window\.|document\.)?location\.(?:hash|search)\b|document\.(?:URL|referrer)\b|router\.query\b"
)
_EXPRESSIONS = {
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "python": regex(
        r"(?:self\.|flask\.)?(?:request|req)\.(?:GET|POST|FILES|COOKIES|args|form|values|json|get_json|data|body|files"
        r"|cookies|headers|query_params|path_params|match_info|referrer|META(?:\[|\.get\().HTTP_\w+)\b"
    ),
    "go": regex(
        r"(?:\w{1,12}\.)?(?:r|req|request|Request|Req)\.(?:URL\.(?:Query\(|Path\b|RawQuery)|(?:Post)?FormValue\("
        r"|PathValue\(|(?:Post)?Form\b|Header\.Get\(|Referer\(|FormFile\()|mux\.Vars\(|chi\.URLParam\("
        r"|(?:c|ctx)\.(?:(?:Default)?(?:Query|PostForm)|Params?|QueryParam|FormValue|FormFile|GetHeader)\("
    ),
    "java": regex(r"(?:req|request)\.get(?:Parameter|Header|QueryString|InputStream|PathInfo|RequestURI)"),
    "ruby": regex(
        r"(?:\w{1,30}_)?params\[|params\.(?:fetch|dig|require)\b|cookies\[|request\.(?:params|headers|referr?er|body)\b"
    ),
}

_INPUT_ANNOTATION = regex(
    r"@(?:Request(?:Param|Body|Header|Part)|PathVariable|CookieValue|Query|Param|Body|Headers"
    r"|(?:Path|Form|Header|Cookie)Param)"
)
_ROUTE_DECORATOR = regex(r"@[\w.]{1,60}\.(?:route|get|post|put|patch|delete)\(")
_NUMERIC_TYPE = regex(
    r"(?:Optional\[)?(?:u?int\d{0,2}|float\d{0,2}|number|bool|boolean|long|double|Long|Integer|Boolean|(?:uuid\.)?UUID"
    r"|Literal\[|Date\b|date|time\.|['\"])"
)
_TEXT_TYPE = regex(r"$|(?:\w{1,12}[<\[])?(?:[Ss]tr(?:ing)?|any|UploadFile|MultipartFile|byte\[\])(?!\w)")
_CONSTRAINED = regex(r"Pipe|@Pattern|Depends|Security\(|pattern=|regex=|enum=")
_VALIDATOR = regex(r"""\b(?:param|query|body|check)\(["']|[sS]chema|celebrate|\bvalidat(?:e|or|eRequest|eBody)\b""")
_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_FILE_NAMES = ("filename", "file_name", "filepath", "file_path")
# Go's calls that fill the struct which they are given.
BINDERS = ("ShouldBind", "ShouldBindJSON", "ShouldBindQuery", "Bind", "BindJSON", "BodyParser", "Decode")


def reads_request(text: str, language: str) -> bool:
    """Whether an expression starts by reading from the request."""
    return _EXPRESSIONS[language].match(text) is not None


def cannot_hold_text(parameter: Parameter) -> bool:
    """Its type is a number, a date, or a choice among literals."""
    return _NUMERIC_TYPE.match(parameter.type) is not None


def follows_validator(handler: Function) -> bool:
    """Whether its route puts the request through a schema first."""
    route = handler.node.parent()
    middleware = parts(route)[1:-1] if route and route.kind() == "arguments" else []
    return any(_VALIDATOR.search(step.text()[:400]) for step in middleware)


def is_plain_text(parameter: Parameter) -> bool:
    """No type of the program's own stands between the request and the value."""
    return _TEXT_TYPE.match(parameter.type) is not None or parameter.name.startswith("{")


def is_filled_from_request(name: str, parameter: Parameter, function: Function, path: str) -> bool:
    """`name` is the parameter's own, or one that it destructures."""
    if _CONSTRAINED.search(parameter.node.text()):
        return False
    if marks := decorators_of(parameter.node):
        return any(_INPUT_ANNOTATION.match(mark.text()) for mark in marks)
    names = [other.name for other in function.parameters]
    if parameter.name.startswith("{"):
        is_handler = function.name in _VERBS or names[1:2] in (["res"], ["reply"])
        is_page = name == "searchParams" and path.rpartition("/")[2].startswith("page.")
        return is_page or (is_handler and name in ("query", "params", "body"))
    if function.grammar.parser != "python" or name in ("self", "request"):
        return False
    route = next((mark.text() for mark in function.decorators if _ROUTE_DECORATOR.match(mark.text())), "")
    if not route:  # a Django view, whose address is declared elsewhere
        return name in _FILE_NAMES and names[0] == "request" and "views" in path and function.name[:1] != "_"
    if f":{name}>" in route:
        return f"path:{name}>" in route or f"string:{name}>" in route
    return f"<{name}>" in route or (bool(parameter.type) and not parameter.type.endswith(("Dep", "User", "Session")))
