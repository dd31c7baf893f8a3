from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.documentation import Doc, documented
from prparty.search.analysis.text.wording import closest_name, listed_names
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, text_of

_TAG = regex(
    r"(?m)^ *(?:@param +(?:\{.{0,200}\} +|\[[A-Z][^\]]{0,80}\] +)?\[?(?:\.\.\.)?([A-Za-z_$][\w$]*)(?![\w$.\[])"
    r"|:(?:param|arg) (?:[^:\n]{0,80} )?[\\*]*(\w+):)"
)
_HOLDS_KEYS = regex(r"(?i)dict|data|opt(?:ion)?s|params|args|props|config|payload|body|event|^req|context|ctx")
_KEY = regex(r"""['"](\w+)['"]""")
_MEMBER = regex(r"\w\??\.(\w+)")
_SECTION = regex(r"(?:Args|Arguments|Parameters|Params):?")
_ENTRY = regex(r"\**([a-z_]\w*)(?: \([^)]{0,80}\))? ?:")


def check(code: Code) -> Iterator[Hit]:
    said = set()  # a slip that is pasted from one comment to the next is one fault
    for function, doc in code.shared(documented) if is_kept_tidy(code.file) else ():
        parameters = function.parameters
        # Any name may be a key of a destructured object or of `**options`.
        if any(not each.name.isidentifier() or each.variadic for each in parameters) or "arguments" in text_of(
            function.body
        ):
            continue
        real = [each.name for each in parameters if each.name not in ("self", "cls")]
        described_names = [*_tagged(doc), *(_entries(code, doc) if code.language == "python" else ())]
        undescribed = [name for name in real if name not in {name for name, _ in described_names}]
        yield from _left_out(code, function, {name for name, _ in described_names})
        known = {"the", "a", "an", *(name for each in parameters for name in (each.name, each.name.lstrip("_")))}
        strays = {name: line for name, line in described_names if name not in known}
        if len(undescribed) == len(real) and any(map(_HOLDS_KEYS.search, real)):
            read = set(_KEY.findall(text_of(function.body)))
            undescribed = sorted(read & code.shared(_no_longer_described) - strays.keys())
            strays = {
                name: line
                for name, line in strays.items()
                if undescribed and name not in read and code.line_map.is_changed(line)
            }
        elif strays and any(map(_HOLDS_KEYS.search, real)):
            members = set(_MEMBER.findall(text_of(function.body)))
            strays = {name: line for name, line in strays.items() if name not in members}
        if strays and tuple(strays) not in said:
            said.add(tuple(strays))
            (name, line), names = next(iter(strays.items())), listed_names(list(strays))
            meant = undescribed[0] if len(undescribed) == 1 else closest_name(name, undescribed)
            yield Hit(
                line,
                title=f"`{function.name}` has no parameter{'s' * (len(strays) > 1)} {names}",
                explanation=f"Its doc comment describes {names}, so a caller who trusts it passes the wrong thing.",
                fix=f"Describe `{meant}` instead." if meant else f"Remove {names} from the doc comment.",
                key=function.name,
            )


def _no_longer_described(code: Code) -> set[str]:
    removed = code.file.removed if code is code.file.after else []
    return {match[1] or match[2] for _, line in removed if (match := _TAG.match(line.lstrip(" \t*#")))}


def _left_out(code: Code, function: Function, described: set[str]) -> Iterator[Hit]:
    """A new parameter of a function whose other parameters are all described."""
    missing = [each for each in function.parameters if each.name not in (*described, "self", "cls", "this")]
    if len(missing) == 1 and len(described) == len(function.parameters) - 1 - (function.parameters[0].name == "self"):
        name, doc = missing[0].name, function.doc
        is_custom = bool(described) and not name.startswith("_") and _gains(code, function, name)
        if is_custom and not any(map(code.is_changed, doc)) and name not in "".join(node.text() for node in doc):
            yield Hit(
                first_line(missing[0].node),
                title=f"The doc comment of `{function.name}` leaves out `{name}`",
                explanation="It describes every other parameter, so a reader takes the list for complete.",
                fix=f"Describe `{name}` with the others.",
                key=f"{function.name} {name}",
            )


def _gains(code: Code, function: Function, name: str) -> bool:
    """Renaming the parameter or the function, or dropping another parameter, only uncovers an old gap."""
    forms = (old for old, new in code.file.edited_functions if code is code.file.after and new.span == function.span)
    return any(
        len(old.parameters) < len(function.parameters) and all(each.name != name for each in old.parameters)
        for old in forms
    )


def _tagged(doc: Doc) -> Iterator[tuple[str, int]]:
    return ((match[1] or match[2], doc.line_at(match.start())) for match in _TAG.finditer(doc.text))


def _entries(code: Code, doc: Doc) -> Iterator[tuple[str, int]]:
    """The entries of a Google or NumPy section, which only their indentation marks."""
    heading = depth = None
    for number, line in enumerate(code.document.lines[doc.span[0] - 1 : doc.span[1]], doc.span[0]):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if _SECTION.fullmatch(text):
            heading, depth = indent, None
        elif not text:
            heading = None
        elif heading is not None and text.strip("-"):
            depth = indent if depth is None else depth
            if indent < depth:
                heading = None
            elif indent == depth and (entry := _ENTRY.match(text)):
                yield entry[1], number


_SEND = "/** Sends it.\n * @param {{string}} {} who gets it\n */\nfunction send({}) {{}}"
_KEYED = 'def send(payload):\n    """\n    :param %s: who gets it\n    """\n    post(payload["to"])'

RULE = Rule(
    id="doc-wrong-parameter",
    kind="docs/outdated",
    severity="low",
    about="""A doc comment describes a parameter that the function doesn't have, or misses the one that is new.

    The rule reads JSDoc, Javadoc, YARD, Sphinx, Google and NumPy styles. It leaves alone functions that destructure
    or gather their arguments, and comments that describe the keys of one, unless an edit replaces a key that the
    code reads.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("mail.js", _SEND.format("to", "to, copy"), before=_SEND.format("to", "to")),
        Example("mail.js", _SEND.format("to", "recipient"), before=_SEND.format("to", "to")),
        Example("mail.js", _SEND.format("user", "to"), before=_SEND.format("to", "to")),
        Example("mail.py", 'def send(to):\n    """Sends it.\n\n    Args:\n        user: who gets it\n    """'),
        Example("mail.py", _KEYED % "user", before=_KEYED % "to"),
    ),
    near_misses=(
        Example("mail.js", _SEND.format("to", "to, copy"), before=_SEND.format("to", "to, cc")),
        Example("mail.py", 'def load(text, cls):\n    """\n    :param text: it\n    :param cls: its type\n    """'),
        Example("mail.js", "/**\n * @param to\n * @param cc\n */\nfunction send(to, options) { post(options.cc); }"),
        Example("mail.js", "/** @param text */\n" + _SEND.format("to", "to")),
        Example("mail.py", _KEYED % "user"),
        Example("mail.js", _SEND.format("options", "{ to }")),
        Example("mail.py", 'def send(**options):\n    """:param to: who gets it"""'),
    ),
)
