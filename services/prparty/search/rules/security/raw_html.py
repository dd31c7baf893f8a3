from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.protections import cleans, sounds_like_markup, sounds_like_peoples_text
from prparty.search.analysis.security.sinks import JQUERY_INSERTS, Sink, is_tooling, quoted, sinks
from prparty.search.analysis.security.string_building import holes, literal_text, outermost, pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, text_of
from prparty.v1.finding_pb2 import Trait

_TAG = regex(r"</?[a-zA-Z]")
_NOT_FROM_PEOPLE = regex(
    r"(?i)^(?:str\()?(?:_|t|\w*gettext\w*|i18n\.t|translate|JSON\.stringify)\(|(?:id|pk|count|index|size|width|height|class|"
    r"classes|colou?r|style|url|path|attrs|indent)\W{0,2}$"
    r"|slug|\bid_for_label|\b(?:cfg|conf|config|settings?)\."
)
_CONTENT = regex(r"(?i)(?:content|text|body|value|result|data)$")
_NEAR = 12  # lines
_AS_TEXT = (".text({})", ".textContent = {}", ".innerText = {}", "createTextNode({})", ">{{{}}}<")
_KEEPS_MARKUP = ("replace", "replaceAll", "marked", "parse", "markdown")


def check(code: Code) -> Iterator[Hit]:
    flow = code.shared(DataFlow)
    traits = (Trait.TRAIT_IN_USER_INTERFACE,) if code.language in JAVASCRIPT else ()
    for sink in (*sinks(code, "html"), *sinks(code, "response")):
        trust, source = flow.origin(sink.value)
        is_markup = _TAG.search(literal_text(flow.spelled_out(sink.value))) is not None
        is_markup |= sink.name == "`fmt.Fprintf`" and _TAG.search(sink.node.text()) is not None
        if sink.name.strip("`").endswith(JQUERY_INSERTS) and not (is_markup or _was_set_as_text(code, sink)):
            continue  # they take nodes too
        if any(value.text().startswith("document.createElement(") for value in flow.values(sink.value)):
            continue
        if trust == Trust.UNTRUSTED and source and (sink.danger == "html" or is_markup):
            yield Hit(
                sink.node,
                title=f"Request input reaches the page unescaped through {sink.name}",
                explanation=f"{quoted(source)} comes from the caller, so a crafted link runs its script in the "
                "browser of whoever opens it, with their session.",
                fix="Escape the value, or render it through a template that does.",
                traits=traits if sink.danger == "html" else (),
            )
        elif sink.danger == "html" and not is_tooling(code.path) and (value := _unescaped(code, sink, is_markup)):
            yield Hit(
                sink.node,
                title=f"{quoted(value)} is rendered as HTML by {sink.name} without escaping",
                explanation=f"Any markup in {quoted(value)} becomes part of the page. If a user can influence it, "
                "their script runs for whoever views the page.",
                fix=f"Escape or sanitise {quoted(value)} first, or render it as text.",
                severity="medium",
                traits=traits,
            )


def _unescaped(code: Code, sink: Sink, is_markup: bool) -> SgNode | None:
    """The first value in the HTML that could be someone's text."""
    flow = code.shared(DataFlow)
    element = enclosing(sink.node, ("jsx_self_closing_element", "jsx_opening_element"))
    if element and text_of(element.field("name")).lower() in ("script", "style"):
        return None
    if _was_set_as_text(code, sink):
        return sink.value if flow.origin(sink.value).trust != Trust.SAFE else None
    if not is_markup and sink.name != "`format_html`" and (spliced := _spliced_into_markup(code, sink.value)):
        return next((value for value in spliced if _could_be_text(code, value)), None)
    built = flow.spelled_out(sink.value)
    # On a server, marking a lone value as safe is how helpers hand back the markup that they built.
    is_built = is_markup or (len(built) > 1 and sink.name != "`format_html`")
    if (
        not is_built
        and (code.language not in JAVASCRIPT or sink.name.endswith("html`"))
        and not _was_plain_text(code, sink)
    ):
        return None
    function = code.document.function_around(sink.node, named=True)
    if not is_built and function and ".text()" in function.node.text():  # a fragment that the server rendered
        return None
    if not is_built and _shows_fetched_figure(code, sink):
        return None
    values = (piece for piece in built if not isinstance(piece, str))
    return next((value for value in values if _could_be_text(code, value)), None)


def _shows_fetched_figure(code: Code, sink: Sink) -> bool:
    """A field of the server's JSON goes into `innerHTML`, and nothing in its name suggests text."""
    line, value = first_line(sink.node), sink.value.text()
    is_fetched = any(".json()" in text for text in code.document.lines[max(line - _NEAR, 0) : line])
    is_text = sounds_like_peoples_text(value) or _CONTENT.search(value)
    return is_fetched and sink.value.kind() == "member_expression" and sink.name.endswith("innerHTML`") and not is_text


def _spliced_into_markup(code: Code, value: SgNode) -> list[SgNode]:
    """The values within HTML that is put together in steps, by `+=` or by joining a list."""
    call = as_call(value, code.grammar)
    if call and call.name != "join":
        return []
    steps = [value, *code.shared(DataFlow).values(value)]
    strings = [string for step in steps for string in code.document.nodes(*code.grammar.strings, within=step)[:20]]
    wholes = dict.fromkeys(outermost(string, code.grammar) for string in strings if _TAG.search(string.text()))
    is_cleaned = any(cleans(step_call.name) for step in steps if (step_call := as_call(step, code.grammar)))
    found = (hole for whole in wholes for _, hole in holes(pieces(whole, code.grammar)))
    return [] if is_cleaned else [hole for hole in found if hole.text() != value.text()]


def _could_be_text(code: Code, value: SgNode) -> bool:
    flow = code.shared(DataFlow)
    if flow.origin(value).trust == Trust.SAFE:
        return False
    for node in (value, *flow.values(value)[:1]):
        operand = node.field("left") if text_of(node.field("operator")) in ("||", "??") else node
        call, text = as_call(operand, code.grammar), node.text()[:300]
        if call and call.name in _KEEPS_MARKUP:
            return not ("&lt;" in text or "sanitiz" in text.lower() or sounds_like_markup(text.partition(".")[0]))
        if _NOT_FROM_PEOPLE.search(text) or sounds_like_markup(text) or (call and not _is_plain_read(call)):
            return False
    return True


def _is_plain_read(call: Call) -> bool:
    """Any other call may well return markup on purpose. Ruby reads attributes with calls."""
    return call.name in ("get", "str") or (call.receiver is not None and call.node.field("arguments") is None)


def _was_set_as_text(code: Code, sink: Sink) -> bool:
    """Whether the change gives to an HTML sink what it gave to a text sink."""
    old, value = replaced_text(code, first_line(sink.node)), sink.value.text()
    return any(form.format(value) in old for form in _AS_TEXT) and sink.node.text() not in old


def _was_plain_text(code: Code, sink: Sink) -> bool:
    """Whether the change only wraps a value that the line already had."""
    line = first_line(sink.node)
    if code is not code.file.after or not code.line_map.is_changed(line):
        return False
    was_at = code.line_map.follow(line)
    old = code.file.before.document.lines[was_at - 1 : was_at]
    unwrapped = code.document.lines[line - 1].replace(sink.node.text(), sink.value.text())
    return [unwrapped.strip()] == [text.strip() for text in old]


RULE = Rule(
    id="raw-html",
    kind="security/xss",
    severity="high",
    about="""A value goes into a page as HTML, with no escaping.

    It is high when the value comes from the request. Otherwise it is medium, for a value in `innerHTML`,
    `dangerouslySetInnerHTML`, or a string built for `mark_safe`, `html_safe` or `template.HTML`. Constants, numbers,
    translations, and values whose names say that they are markup or were sanitised are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-79",),
    fires=(
        Example("me.js", "fetch('/me').then((r) => r.json()).then((me) => {\n  box.innerHTML = me.name;\n});"),
        Example(
            "hi.go",
            "package a\nfunc hi(w http.ResponseWriter, r *http.Request) {\n"
            '\tfmt.Fprintf(w, "<h1>%s</h1>", r.FormValue("n"))\n}',
        ),
        Example(
            "tag.js",
            "function show(tag) {\n  box.html(label(tag));\n}",
            before="function show(tag) {\n  box.text(label(tag));\n}",
        ),
        Example("tag.js", "function show(tag) {\n  $('#tags').append('<li>' + tag.name + '</li>');\n}"),
        Example("Bio.tsx", "const Bio = ({ user }) => <p dangerouslySetInnerHTML={{ __html: user.bio }} />;"),
        Example("cells.py", 'def cell(book):\n    return mark_safe("<b>%s</b>" % book.title)'),
        Example("hello.js", "app.get('/', (req, res) => res.send('<h1>' + req.query.name + '</h1>'));"),
    ),
    near_misses=(
        Example("sum.js", "fetch('/sum').then((r) => r.json()).then((sum) => {\n  box.innerHTML = sum.calories;\n});"),
        Example(
            "ask.js",
            "function ask(q) {\n  const row = document.createElement('p');\n  menu.append(row);\n}",
            before="function ask(row) {\n  menu.innerText = row;\n}",
        ),
        Example("tags.py", 'def label(field):\n    return mark_safe("<label for=%s>" % field.id_for_label)'),
        Example("tag.js", "function show(form, tag) {\n  form.append(tag.name, 1);\n}"),
        Example("Bio.tsx", "const Bio = ({ bio }) => <p dangerouslySetInnerHTML={{ __html: purify(bio) }} />;"),
        Example("cells.py", 'def cell(book):\n    return format_html("<b>{}</b>", book.title)'),
    ),
)
