"""JSX, HTML and HTML templates as one tree of elements and text."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.domain.patterns import regex
from prparty.search.analysis.pages.templates import ICON, LOGIC, VALUE, without_template_syntax
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.nodes import first_line, parts, span, text_of

MARKUP = frozenset({"html", "component", "javascript", "tsx"})

_LONGEST_QUOTE = 12  # lines
_DEEPEST = 200  # deeper elements count as siblings, so that unclosed tags can't make the walks quadratic
_VOID = ("input", "img", "br", "hr", "meta", "link", "source", "area", "col", "track", "wbr", "base", "embed")
_TAG = regex(r"""<(/?)([A-Za-z][\w.:-]*+)((?:[^<>"'{]++|"[^"]{0,5000}+"|'[^']{0,5000}+'|\{[^{}]{0,500}+\})*+)>""")
_ATTRIBUTE = regex(r"""([^\s="'/\ue002]++)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\{[^{}]*\}|[^\s"']+)))?""")
_BOUND = regex(r"^(?:v-bind:|:|bind:|x-bind:|th:|ng-attr-|\[(?:attr\.)?)|\]$")
_EVENT = regex(r"^(?:@|v-on:|x-on:|on:|ng-(?=click|key)|\()(\w+).*")
_BRACED = regex(r"\{[^{}]*\}")
_STYLED = regex(r"""\bconst (\w+) = styled(?:\.|\(\s*["']?)(\w+)""")
_ALIASES = {"htmlfor": "for", "classname": "class"}
_JSX_ELEMENTS = ("jsx_element", "jsx_self_closing_element")


class Text:
    """A run of text between tags. In `text`, what is computed shows as VALUE, ICON or LOGIC."""

    def __init__(self, text: str, source: str, line: int) -> None:
        self.text, self.source, self.line = text, source, line


class Element:
    def __init__(self, tag: str, opening: str, lines: Span, parent: "Element | None") -> None:
        self.tag = tag  # a styled component has the tag that it styles
        self.written = tag
        self.opening = opening  # the opening tag's source
        self.span = lines[0], min(lines[1], lines[0] + _LONGEST_QUOTE)
        self.parent = parent
        # Names are in lower case and without a framework's marks: `:for` and `htmlFor` are "for", `@click` "onclick".
        self.attributes: dict[str, str] = {}
        self.sources: dict[str, str] = {}  # the values as written
        self.has_unknown_attributes = False
        self.is_conditional = False  # in JSX, it stands in an expression
        self.children: list[Element | Text] = []

    def has(self, *names: str) -> bool:
        return any(name in self.attributes for name in names)

    def fixed(self, name: str) -> str:
        """An attribute's value, unless any of it is computed."""
        value = self.attributes.get(name, "")
        return "" if is_computed(value) else value.strip()

    def ancestors(self) -> Iterator["Element"]:
        element = self.parent
        while element:
            yield element
            element = element.parent

    def contents(self) -> Iterator["Element | Text"]:
        pending = self.children[::-1]
        while pending:
            yield (child := pending.pop())
            if isinstance(child, Element):
                pending += reversed(child.children)

    def descendants(self) -> Iterator["Element"]:
        return (child for child in self.contents() if isinstance(child, Element))

    def texts(self) -> Iterator[Text]:
        return (child for child in self.contents() if isinstance(child, Text))


def is_computed(text: str) -> bool:
    return VALUE in text or LOGIC in text or ICON in text


def page(code: Code) -> Element:
    """A root that holds a template's whole markup, or the JSX in view. Use it as `code.shared(page)`."""
    root = Element("", "", (1, 1), None)
    if code.language in ("html", "component"):
        _read_html(code.document.text, root, braces_compute=code.path.endswith((".svelte", ".astro")))
    elif code.language in MARKUP and "<" in code.text:
        _read_jsx(code, root)
    return root


def elements(code: Code) -> list[Element]:
    """In source order. Use it as `code.shared(elements)`."""
    return list(code.shared(page).descendants())


def _read_html(source: str, root: Element, *, braces_compute: bool) -> None:
    text = without_template_syntax(source)
    stack, position, line = [root], 0, 1

    def add_text(end: int) -> None:
        if (run := text[position:end]).strip():
            run = _BRACED.sub(VALUE, run) if braces_compute else run
            stack[-1].children.append(Text(run, source[position:end], line))

    while tag := _TAG.search(text, position):
        add_text(tag.start())
        first = line + text.count("\n", position, tag.start())
        line, position = first + tag[0].count("\n"), tag.end()
        name = tag[2].lower() if tag[2].isupper() else tag[2]
        if tag[1]:
            depth = next((depth for depth in range(len(stack) - 1, 0, -1) if stack[depth].tag == name), len(stack))
            del stack[depth:]
            continue
        element = Element(name, source[tag.start() : position], (first, line), stack[-1])
        stack[-1].children.append(element)
        _read_attributes(element, tag[3], source[tag.start(3) : tag.end(3)])
        if name in ("script", "style"):
            end = text.find(f"</{tag[2]}", position) % (len(text) + 1)
            line, position = line + text.count("\n", position, end), end
        elif name not in _VOID and not tag[3].endswith("/") and len(stack) < _DEEPEST:
            stack.append(element)
    add_text(len(text))


def _read_attributes(element: Element, text: str, source: str) -> None:
    for match in _ATTRIBUTE.finditer(text):
        written = match[1].lower()
        if is_computed(written) or written.startswith("{") or written == "v-bind":
            element.has_unknown_attributes = True
            continue
        name = _EVENT.sub(r"on\1", _BOUND.sub("", written))
        group = match.lastindex or 1
        value = match[group] if group > 1 else ""
        element.attributes[name] = VALUE if name != written or value.startswith("{") else value
        element.sources[name] = source[match.start(group) : match.end(group)] if group > 1 else ""


def _read_jsx(code: Code, root: Element) -> None:
    nodes = code.nodes(*_JSX_ELEMENTS)
    styled = dict(_STYLED.findall(code.document.text)) if nodes else {}
    stack = [(root, len(code.document.text), 0)]  # with where each ends, and where its opening tag does
    for node in nodes:
        place = node.range()
        while stack[-1][1] <= place.start.index:
            stack.pop()
        holder, _, content_start = stack[-1]
        opening = node.field("open_tag") or node
        element = Element(text_of(opening.field("name")), opening.text(), span(opening), holder)
        element.tag = styled.get(element.tag, element.tag)
        element.is_conditional = (parent := node.parent()) is not None and parent.kind() != "jsx_element"
        # An element that is passed as a property is not its holder's content.
        (holder if place.start.index >= content_start else root).children.append(element)
        _read_jsx_attributes(element, opening, code)
        if opening is not node:
            element.children += _jsx_texts(node, code)
        if len(stack) < _DEEPEST:
            stack.append((element, place.end.index, opening.range().end.index))


def _read_jsx_attributes(element: Element, opening: SgNode, code: Code) -> None:
    for attribute in opening.field_children("attribute"):
        if attribute.kind() != "jsx_attribute":
            element.has_unknown_attributes = True
            continue
        key, *given = parts(attribute)
        name = _ALIASES.get(key.text().lower(), key.text().lower())
        value = (
            (parts(given[0]) or given)[0] if given and given[0].kind() == "jsx_expression" else next(iter(given), None)
        )
        literal = string_value(value, code.grammar, VALUE) if value else ""
        element.attributes[name] = VALUE if literal is None else literal
        element.sources[name] = literal if literal is not None and VALUE not in literal else text_of(value)


def _jsx_texts(node: SgNode, code: Code) -> Iterator[Text]:
    """One run for each stretch between child elements."""
    run: list[tuple[SgNode, str]] = []
    for child in parts(node)[1:]:
        if child.kind() in ("jsx_text", "html_character_reference"):
            run.append((child, child.text()))
        elif child.kind() == "jsx_expression":
            run.append((child, _printed(child, code) + "\n" * child.text().count("\n")))
        elif run:
            yield Text("".join(text for _, text in run), "".join(n.text() for n, _ in run), first_line(run[0][0]))
            run = []


def _printed(expression: SgNode, code: Code) -> str:
    inner = parts(expression)
    if not inner:
        return ""
    if (literal := string_value(inner[0], code.grammar)) is not None:
        return VALUE if literal.strip() else " "
    return LOGIC if _gives_only_elements(inner[0]) else VALUE


def _gives_only_elements(node: SgNode | None) -> bool:
    if node is None or node.kind() in (*_JSX_ELEMENTS, "null"):
        return True
    if node.kind() == "ternary_expression":
        return _gives_only_elements(node.field("consequence")) and _gives_only_elements(node.field("alternative"))
    if node.kind() == "parenthesized_expression" or text_of(node.field("operator")) == "&&":
        return _gives_only_elements(parts(node)[-1])
    return False
