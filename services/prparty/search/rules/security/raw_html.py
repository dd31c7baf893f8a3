from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.protections import cleans, sounds_like_markup, sounds_like_peoples_text
from prparty.search.analysis.security.purpose import is_acknowledged, is_typed_by_people
from prparty.search.analysis.security.sinks import JQUERY_INSERTS, Sink, is_tooling, quoted, sinks
from prparty.search.analysis.security.string_building import holes, literal_text, outermost, pieces
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import as_call
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, parts, text_of
from prparty.v1.finding_pb2 import Trait

_TAG = regex(r"</?[a-zA-Z]")
_AS_TEXT = (".text({})", ".textContent = {}", ".innerText = {}", "createTextNode({})", ">{{{}}}<", "text: {}")
_FORM_FIELD = regex(r"\w{0,30}(?:[iI]nput|[tT]extarea)\.(?:value|val\(\))(?:\.trim\(\))?$")
_PLAIN_ARGUMENTS = ("name", "message", "text")
_MARKDOWN = ("marked", "marked.parse")  # it passes HTML through
_CLEANING = regex(r"&lt;|(?i:saniti[sz]|purify)")
_TRANSLATED = regex(r"(?:str\()?(?:[\w$.]{0,20}\.)?(?:_|\$?t|\w{0,4}gettext\w{0,5}|translate)\(")
_OWN_DOCUMENT = regex(r"(?i)changelog|release|readme|docs?\b|help|licen[sc]e")
_ESCAPING_HELPER = regex(
    r"\b(?:format_html|content_tag|link_to|safe_join"
    r"|textContent|innerText|createTextNode|insertAdjacentText)\b|\.text\((?!\))"
)


def check(code: Code) -> Iterator[Hit]:
    flow = code.shared(DataFlow)
    traits = (Trait.TRAIT_IN_USER_INTERFACE,) if code.language in JAVASCRIPT else ()
    for sink in (*sinks(code, "html"), *sinks(code, "response"), *_returned_pages(code)):
        trust, source, _ = flow.origin(sink.value)
        is_markup = _TAG.search(literal_text(flow.spelled_out(sink.value))) is not None
        is_markup |= sink.name == "`fmt.Fprintf`" and _TAG.search(sink.node.text()) is not None
        if sink.name.strip("`").endswith(JQUERY_INSERTS) and not (is_markup or _was_set_as_text(code, sink)):
            continue  # they take nodes too
        if any(value.text().startswith("document.createElement(") for value in flow.values(sink.value)):
            continue
        is_sent = trust == Trust.UNTRUSTED or (trust == Trust.TYPED and sounds_like_peoples_text(text_of(source)))
        if is_sent and source and (sink.danger == "html" or is_markup):
            yield Hit(
                sink.node,
                title=f"Request input reaches the page unescaped through {sink.name}",
                explanation=f"{quoted(source)} comes from the caller, so a crafted link runs its script in the "
                "browser of whoever opens it, with their session.",
                fix="Escape the value, or render it through a template that does.",
                traits=traits if sink.danger == "html" else (),
            )
        elif sink.danger == "html" and not is_tooling(code.path) and (value := _unescaped(code, sink)):
            yield Hit(
                sink.node,
                title=f"{quoted(value)} is rendered as HTML by {sink.name} without escaping",
                explanation=f"Any markup in {quoted(value)} becomes part of the page. If a user can influence it, "
                "their script runs for whoever views the page.",
                fix=f"Escape or sanitise {quoted(value)} first, or render it as text.",
                severity="medium",
                traits=traits,
            )


def _returned_pages(code: Code) -> Iterator[Sink]:
    """Flask sends the string that a view returns as HTML."""
    for function in code.functions if code.language == "python" and ".route(" in code.text else ():
        if any(".route(" in mark.text() for mark in function.decorators):
            for node in code.document.nodes(*code.grammar.returns, within=function.node):
                yield from (Sink("response", "`return`", node, value) for value in parts(node))


def _unescaped(code: Code, sink: Sink) -> SgNode | None:
    """The first value in the HTML that was escaped before, or is someone's text."""
    flow = code.shared(DataFlow)
    element = enclosing(sink.node, ("jsx_self_closing_element", "jsx_opening_element"))
    if element and text_of(element.field("name")).lower() in ("script", "style"):
        return None
    if _was_set_as_text(code, sink):
        return sink.value if _could_be_text(code, sink.value) else None
    if (_was_plain_text(code, sink) or _was_joined_safely(code, sink)) and _could_be_text(code, sink.value):
        return sink.value
    built = flow.spelled_out(sink.value)
    values = [piece for piece in built if not isinstance(piece, str)]
    is_built = len(built) > 1 and (sink.name != "`format_html`" or _TAG.search(literal_text(built)) is not None)
    if not is_built and sink.name != "`format_html`" and (spliced := _spliced_into_markup(code, sink.value)):
        values, is_built = spliced, True
    values = [value for value in values if _could_be_text(code, value)]
    # On a server, marking a lone value as safe is how helpers hand back the markup that they built.
    if (is_built or code.language in JAVASCRIPT) and not is_acknowledged(code, first_line(sink.node)):
        for value in values:
            if _is_someones_text(code, value, in_markup=is_built):
                return value
    return next((value for value in values if _was_escaped(code, value)), None)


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
    texts = [node.text()[:300] for node in (value, *flow.values(value)[:1])]
    is_markup = any(_CLEANING.search(text) or (_TRANSLATED.match(text) and " % " not in text) for text in texts)
    return (
        flow.origin(value).trust != Trust.SAFE and not is_markup and not sounds_like_markup(texts[0].partition("(")[0])
    )


def _is_someones_text(code: Code, value: SgNode, *, in_markup: bool) -> bool:
    latest = next(iter(code.shared(DataFlow).values(value)), value)
    operand = latest.field("left") if text_of(latest.field("operator")) in ("||", "??") else latest
    call = as_call(operand, code.grammar)
    if call and call.callee in _MARKDOWN:
        return not _CLEANING.search(code.document.text) and not _OWN_DOCUMENT.search(f"{code.path} {latest.text()}")
    if call and call.name in ("replace", "replaceAll") and call.receiver:  # tags are put into what had none
        has_tags = [_TAG.search(argument.text()) is not None for argument in call.arguments]
        return has_tags == [False, True] and _is_read(call.receiver, code) and _could_be_text(code, call.receiver)
    if _FORM_FIELD.match(text_of(operand)):
        return True
    is_text = any(is_typed_by_people(text_of(node), in_markup=in_markup) for node in (value, operand))
    is_plain = in_markup and code.language in JAVASCRIPT and value.text() in _PLAIN_ARGUMENTS
    if is_plain and code.shared(DataFlow).origin(value).trust == Trust.ARGUMENT:
        return True
    return is_text and operand is not None and _is_read(operand, code)


def _is_read(value: SgNode, code: Code) -> bool:
    """A call may well return markup on purpose, but Ruby reads attributes with calls."""
    call = as_call(next(iter(code.shared(DataFlow).values(value)), value), code.grammar)
    return not call or call.name in ("get", "str") or (bool(call.receiver) and call.node.field("arguments") is None)


def _was_escaped(code: Code, value: SgNode) -> bool:
    """Whether the old lines showed this value by means that escape it, and by none that doesn't."""
    old, text = replaced_text(code, first_line(value)), value.text()
    if text not in old or not _is_read(value, code) or text in code.file.before.shared(_raw_values):
        return False
    is_child = any(line.strip() == f"{{{text}}}" for line in old.split("\n")) and code.path.endswith("x")  # in JSX
    return is_child or any(form.format(text) in old for form in _AS_TEXT) or _ESCAPING_HELPER.search(old) is not None


def _raw_values(code: Code) -> set[str]:
    flow = code.shared(DataFlow)
    return {hole.text() for sink in sinks(code, "html") for _, hole in holes(flow.spelled_out(sink.value))}


def _was_set_as_text(code: Code, sink: Sink) -> bool:
    """Whether the change gives to an HTML sink what it gave to a text sink."""
    old, value = replaced_text(code, first_line(sink.node)), sink.value.text()
    return any(form.format(value) in old for form in _AS_TEXT) and sink.node.text() not in old


def _was_joined_safely(code: Code, sink: Sink) -> bool:
    """Whether a plain `join` takes the place of one that escapes each item."""
    old = replaced_text(code, first_line(sink.node))
    return ".join(" in sink.value.text() and ".join(" not in old and ("safe_join(" in old or "html_join(" in old)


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

    It is high when the value comes from the request. It is medium when `innerHTML`, `dangerouslySetInnerHTML`, or a
    string built for `mark_safe`, `html_safe` or `template.HTML` gets a value that was shown as text before, or whose
    name says that a user typed it. Constants, numbers, translations, settings and sanitised values are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-79",),
    fires=(
        Example("hello.js", "function greet(box, name) {\n  box.innerHTML = `<b>${name}</b>`;\n}"),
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
        Example(
            "Cell.tsx",
            "const Cell = ({ value }) => (\n  <p dangerouslySetInnerHTML={{ __html: value }} />\n);",
            before="const Cell = ({ value }) => (\n  <p>\n    {value}\n  </p>\n);",
        ),
        Example(
            "row.js",
            "function add(row) {\n  list.append('<li>' + row.city + '</li>');\n}",
            before="function add(row) {\n  list.append($('<li>').text(row.city));\n}",
        ),
        Example("edit.js", "function save() {\n  const typed = input.value;\n  cell.innerHTML = typed;\n}"),
        Example("tags.rb", "tags.join(', ').html_safe", before="safe_join(tags, ', ')"),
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
