from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import OPERATIONS
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, called_names, is_newly_used
from prparty.search.analysis.security.protections import cleans, escapes_against
from prparty.search.analysis.security.sinks import quoted
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, span, text_of

_HARM = {
    "security/xss": "Markup or special characters in it now reach the output as they are. If a user can influence it, "
    "they can inject content or script.",
    "security/injection": "Special characters in it are now read as syntax. If a user can influence it, they can "
    "change the meaning of the text that it goes into.",
    "security/path_traversal": "With `../` in it, a path built from it now leaves its folder.",
    "security/exposure": "Whatever sensitive data it holds now goes out in full.",
    "security/crypto": "It is now kept in the clear, so whoever reads the store can use it.",
}
# These escape, or bind, whatever they are given.
_SAFE_PLACES = regex(
    r"format_html|textContent|innerText|\.text\(|createTextNode|URLSearchParams|searchParams|content_tag|\btag\.|urlencode"
    r"|url\.Values|render_to_string|params[=:]"
)
_REPLACEMENTS = {**dict.fromkeys(("&lt;", "&amp;", "&quot;", r"\\u003c"), "security/xss"), "''": "security/injection"}
_LINES_AROUND = 12


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted or not any(hunk.old_count for hunk in file.source.hunks):
        return
    removed = [(call, kind) for call, kind in _escapes(file.before) if file.before.is_changed(call.node)]
    if not removed:
        return
    remaining = _escapes(file.after)
    lost = Counter(kind for _, kind in _escapes(file.before)) - Counter(kind for _, kind in remaining)
    places = _places(file.after)
    protected = {call.node for call, _ in remaining}
    for call, kind in removed[:MAX_REMOVALS]:
        value = _escaped_value(call)
        if not lost[kind] or value is None or is_newly_used(file, call.name):
            continue
        inner = as_call(value, call.grammar)
        if value.text() not in places and inner and len(inner.arguments) == 1:  # a conversion went with it
            value = inner.arguments[0]
        line = file.before.line_map.follow(first_line(call.node))
        nearby = [node for node in places.get(value.text(), [])[:200] if abs(first_line(node) - line) <= _LINES_AROUND]
        nearby = [node for node in nearby if protected.isdisjoint(node.ancestors())]
        if bare := _now_bare(file, call, value, nearby):
            yield Hit(
                bare,
                title=f"{quoted(value)} no longer passes through `{call.name}`",
                explanation=f"The change drops `{call.name}` and still uses {quoted(value)}. {_HARM[kind]}",
                fix=f"Pass {quoted(value)} through `{call.name}` again.",
                kind=kind,
            )


def _escapes(code: Code) -> list[tuple[Call, str]]:
    found = []
    for call in code.calls:
        qualified = " ".join(call.chain[-2:]) if call.name in ("Base", "Clean", "clean", "encode") else call.name
        if kind := escapes_against(qualified) or _escapes_by_hand(call):
            found.append((call, kind))
    return found


def _escapes_by_hand(call: Call) -> str | None:
    if call.name.lower() not in ("replace", "replaceall", "gsub") or len(call.arguments) < 2:
        return None
    return _REPLACEMENTS.get(call.arguments[-1].text()[1:-1])


def _escaped_value(call: Call) -> SgNode | None:
    if _escapes_by_hand(call) and len(call.arguments) == 2:
        return call.receiver
    arguments = call.arguments[1:] if call.name == "format_html" else call.arguments
    return arguments[0] if arguments else call.receiver


def _places(code: Code) -> dict[str, list[SgNode]]:
    grammar = code.grammar
    found: dict[str, list[SgNode]] = {}
    kinds: tuple[str, ...] = ("subscript", "subscript_expression", "index_expression", "element_reference", *OPERATIONS)
    kinds += ("ternary_expression", "conditional_expression", "template_string")
    for node in code.nodes(*grammar.identifiers, *grammar.members, *grammar.calls, *kinds):
        found.setdefault(node.text()[:300], []).append(node)
    return found


def _now_bare(file: FileChange, call: Call, value: SgNode, nearby: list[SgNode]) -> SgNode | int | None:
    """Where the value is used as it is, in place of the escaped one."""
    old_line = first_line(call.node)
    old_text = file.before.document.lines[old_line - 1]
    line = file.before.line_map.follow(old_line)
    statement = enclosing(call.node, call.grammar.assignments)
    edited = [node for node in nearby if file.after.is_changed(node)]
    if statement and not edited and statement.text().startswith(f"{value.text()} = "):
        return line if any(first_line(node) >= line for node in nearby) else None
    old_calls = file.before.shared(called_names)
    for node in sorted(edited, key=lambda node: abs(first_line(node) - line)):
        text = file.after.document.lines[first_line(node) - 1]
        if _is_output(node, file.after, old_calls) and not _SAFE_PLACES.search(text) and text != old_text:
            return node
    return None


def _is_output(node: SgNode, code: Code, old_calls: set[str]) -> bool:
    """Not a declaration, a test or JSX text, nor handed to a new helper that may do the escaping."""
    parent = node.parent()
    if parent is None or node in (parent.field("name"), parent.field("condition"), parent.field("pattern")):
        return False
    if text_of(parent.field("operator")) in ("==", "!=", "===", "!=="):
        return False
    if parent.kind() == "jsx_expression":
        return text_of(parent.parent()).startswith(("href=", "src=", "to="))
    if "parameter" in parent.kind() or parent.kind().endswith("pattern") or parent.kind() in code.grammar.members:
        return False
    if parent.kind() in code.grammar.assignments and node == parent.field("left"):
        return False
    outer = enclosing(parent.parent() or parent, ("pair",)) if parent.kind() == "pair" else None
    if outer and text_of(outer.field("key")) in ("query", "params", "searchParams"):
        return False  # the library encodes these
    holder = enclosing(node, code.grammar.calls)
    if holder and span(holder)[0] == first_line(node) and contains(holder, node):
        name = Call(holder, code.grammar).name
        return not cleans(name) and name in (
            *old_calls,
            "str",
            "String",
            "Sprintf",
            "format",
            "join",
            "Join",
            "raw",
        )
    return True


RULE = Rule(
    id="escaping-removed",
    kind="security/xss",
    severity="medium",
    about="""A value that was escaped, quoted, sanitised or redacted is now used as it is.

    Such a call is usually there because of an earlier hole. It stays quiet when the call moved elsewhere in the change,
    when another one took its place, or when the value now goes to a new helper.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-116",),
    fires=(
        Example(
            "a.py",
            "def cell(v):\n    return '<td>%s</td>' % v",
            before="def cell(v):\n    return '<td>%s</td>' % escape(str(v))",
        ),
        Example(
            "mail.py",
            'def greet(user):\n    return f"<p>{user.name}</p>"',
            before='def greet(user):\n    return f"<p>{escape(user.name)}</p>"',
        ),
        Example(
            "files.js",
            "function load(name) {\n  return store.read(name);\n}",
            before="function load(name) {\n  name = path.basename(name);\n  return store.read(name);\n}",
        ),
    ),
    near_misses=(
        Example("find.js", "if (asked !== words) load();", before="if (asked !== encodeURIComponent(words)) load();"),
        Example(
            "find.js",
            "router.push({\n  query: {\n    q: words,\n  },\n});",
            before="router.push({\n  query: {\n    q: encodeURIComponent(words),\n  },\n});",
        ),
        Example(
            "mail.py",
            "def greet(user):\n    return paragraph(user.name)",
            before='def greet(user):\n    return f"<p>{escape(user.name)}</p>"',
        ),
    ),
)
