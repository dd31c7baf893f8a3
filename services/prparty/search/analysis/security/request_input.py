"""Where a stranger's input enters a program, in each language's web frameworks."""

from prparty.domain.patterns import regex
from prparty.syntax.functions import Function, Parameter, decorators_of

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
    "ruby": regex(r"params(?:\[|\.(?:fetch|dig|require)\b)|cookies\[|request\.(?:params|headers|referr?er|body)\b"),
}

_INPUT_ANNOTATION = regex(r"@(?:Request(?:Param|Body|Header|Part)|PathVariable|CookieValue|Query|Param|Body|Headers)")
_ROUTE_DECORATOR = regex(r"@[\w.]{1,60}\.(?:route|get|post|put|patch|delete)\(")
_NUMERIC_TYPE = regex(
    r"(?:Optional\[)?(?:u?int\d{0,2}|float\d{0,2}|number|bool|boolean|long|double|Long|Integer|Boolean|(?:uuid\.)?UUID"
    r"|Literal\[|Date\b|date|time\.|['\"])"
)


def reads_request(text: str, language: str) -> bool:
    """Whether an expression starts by reading from the request."""
    return _EXPRESSIONS[language].match(text) is not None


def cannot_hold_text(parameter: Parameter) -> bool:
    """Its type is a number, a date, or a choice among literals."""
    return _NUMERIC_TYPE.match(parameter.type) is not None


def is_filled_from_request(parameter: Parameter, function: Function) -> bool:
    if marks := [mark.text() for mark in decorators_of(parameter.node)]:
        return any(_INPUT_ANNOTATION.match(mark) and "Pipe" not in mark for mark in marks)
    if function.grammar.parser != "python" or parameter.name in ("self", "request"):
        return False
    route = next((mark.text() for mark in function.decorators if _ROUTE_DECORATOR.match(mark.text())), "")
    if f":{parameter.name}>" in route:
        return f"path:{parameter.name}>" in route or f"string:{parameter.name}>" in route
    is_text = parameter.type.startswith(("str", "Optional[str", "Annotated[str", "UploadFile"))
    return bool(route) and "Depends" not in parameter.node.text() and (is_text or f"<{parameter.name}>" in route)
