from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.text.documentation import documented
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import field, text_of

_PROMISE = regex(
    r"(?m)^ {0,20}(?:@returns?\b|:returns?:|:rtype:|Returns:"
    r"|(?:\w+ )?[Rr]eturns (?=an? |the |[Tt]rue|whether))\s*(.{0,80})"
)
_NOTHING = regex(
    r"(?i)\W*(?:$|void|none|nothing|nil|undefined|never|promise|a promise|the \w+ to "
    r"|(?:the|an?) (?:\w+ ){1,4}to (?:the|its|their) )"
)
_TYPE_CLAIM = regex(
    r"(?:@returns? \{(\w+)\}|:rtype: (\w+)$"
    r"|[Rr]eturns? (?:an? )?(?:`*)([Tt]rue|[Ff]alse|list|dict|tuple|string|boolean)\b)"
)
_FAMILIES = {
    **dict.fromkeys(("bool", "boolean", "true", "false"), "a boolean"),
    **dict.fromkeys(("str", "string"), "a string"),
    **dict.fromkeys(("int", "number", "float", "int64", "long"), "a number"),
    "list": "a list",
    "dict": "a dictionary",
    "tuple": "a tuple",
}


def check(code: Code) -> Iterator[Hit]:
    for function, doc in code.shared(documented):
        declared = text_of(field(function.node, "return_type", "result", "type")).lstrip(": ")
        promise, claim = _PROMISE.search(doc.text), _TYPE_CLAIM.search(doc.text)
        actual = _FAMILIES.get(declared.partition("[")[0].lower()) if "|" not in declared else None
        claimed = _FAMILIES.get(claim[claim.lastindex or 0].lower()) if claim else None
        if promise and not _NOTHING.match(promise[1]) and _returns_nothing(function, declared, code):
            position, actual, claimed = promise.start(1), "nothing", "a value"
        elif claim and actual and claimed and actual != claimed and not (actual == "a string" and claim[3]):
            if f"[{claim[claim.lastindex or 0]}" in declared:  # it speaks of the elements
                continue
            position = claim.start()
        else:
            continue
        yield Hit(
            doc.line_at(position),
            title=f"`{function.name}` returns {actual}, but is documented to return {claimed}",
            explanation="A caller who trusts the doc comment mishandles the result.",
            fix="Describe what it really returns.",
            key=function.name,
        )


def _returns_nothing(function: Function, declared: str, code: Code) -> bool:
    """By its declaration. Handlers "return" a response by writing it, so they don't count."""
    if any(each.name in ("w", "res", "response", "c", "ctx", "rw") for each in function.parameters):
        return False
    return declared in ("void", "None") or (code.language == "go" and not declared)


RULE = Rule(
    id="doc-wrong-return",
    kind="docs/outdated",
    severity="low",
    about="""A doc comment promises a result that the function's declared type rules out.

    The rule compares only plain types, and leaves request handlers alone.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("mail.ts", "/** @returns the message's id */\nfunction send(): void {}"),
        Example("mail.py", 'def unread() -> int:\n    """Return True if there is mail."""'),
    ),
    near_misses=(
        Example("mail.py", 'def boxes() -> list[tuple[str, int]]:\n    """Returns a tuple for each box."""'),
        Example("mail.py", 'def unread() -> bool:\n    """Return True if there is mail."""'),
        Example("pool.go", "package pool\n\n// Put returns a used buffer to the pool.\nfunc Put(b []byte) {}"),
    ),
)
