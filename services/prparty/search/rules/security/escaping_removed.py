import re
from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, names_secret, vocabulary
from prparty.search.analysis.control.conditions import OPERATIONS
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, is_newly_used
from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.edits.removals import edit_at, is_bare_removal
from prparty.search.analysis.security.guards import brief
from prparty.search.analysis.security.intent import is_intended
from prparty.search.analysis.security.protections import cleans, escapes_against, sounds_protective
from prparty.search.analysis.security.sinks import quoted
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, enclosing, first_line, offset, parts, text_of

_HARM = {
    "security/xss": "Markup or special characters in it now reach the output as they are. If a user can influence it, "
    "they can inject content or script.",
    "security/injection": "Special characters in it are now read as syntax. If a user can influence it, they can "
    "change the meaning of the text that it goes into.",
    "security/path_traversal": "With `../` in it, a path built from it now leaves its folder.",
    "security/exposure": "Whatever sensitive data it holds now goes out in full.",
    "security/other": "The characters that it took out or rewrote now get through.",
    "security/crypto": "It is now kept in the clear, so whoever reads the store can use it.",
}
_CLEANER = regex(r"(?i)saniti[sz]|hash|password|encrypt")
_HTML_CLEANER = regex(r"(?i)saniti[sz]e$|purif|bleach|jsoup|nh3|(?:saniti[sz]e|clean|safe)_?(?:html|svg|url|href|link)")
_FILE_WORK = regex(r"(?i)(?:join|resolve|open|read|write|save|send|unlink|remove|create|rename|copy|Path|File)\w*\(")
_SENT_NAME = regex(r"(?i)param|\breq|upload|original|file\W{1,3}name")
_VERBS = vocabulary("escape quote sanitize sanitise")
_GENERAL = vocabulary(
    "html xml once text string str value js javascript uri url query path plus attr attribute char chars"
)
_FORMULA = regex(r"""=\\?\+\\?-?@|["']=["'][^@]{0,120}["']@["']""")
_PATTERNS = ("RegExp", "compile", "Compile", "MustCompile", "match", "search", "sub")
_FORMATS = ("format", "formatted", "Sprintf", "Fprintf", "sprintf", "concat")
_CONVERSIONS = ("str", "String", "to_s", "toString")
_RAW_HTML = regex(r"^(?:html|innerHTML|outerHTML|__html|insertAdjacentHTML|mark_safe|Markup|raw|html_safe|HTML)$")
_MARKUP = regex(r"</?[a-z][a-z\d]*(?: [\w-]+=|>| ?/>)|mark_safe|html_safe|innerHTML|\.html\(")
_RETURNS_HTML = regex(r"return (?:template\.HTML|mark_safe|Markup)\(")
_SAFE_CALL = regex(
    r"(?i:encode|base64|btoa)"
    r"|^(?:text|attr|setAttribute|createTextNode|content_tag|debug|info|warn|warning|log|Errorf|Printf)$"
)
_PASSAGES = (
    "expression_list",
    "literal_element",
    "jsx_expression",
    "tuple",
    "list",
    "array",
    "ternary_expression",
    "conditional_expression",
)
_ONLY_TIDIES = ("path Clean", "filepath Clean")  # they keep a leading `..`, unless given a rooted path
_JOINED = "joined"
_BUILDS_A_PAGE = regex(rf"(?i)^(?:{_JOINED}|append|write|print(?:ln)?)$|render|markdown|commonmark")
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
        if not lost[kind] or value is None or is_newly_used(file, call.name) or value.kind() in call.grammar.strings:
            continue
        inner = as_call(value, call.grammar)
        if value.text() not in places and inner and len(inner.arguments) == 1:  # a conversion went with it
            value = inner.arguments[0]
        line = file.before.line_map.follow(first_line(call.node))
        nearby = [node for node in places.get(value.text(), [])[:200] if abs(first_line(node) - line) <= _LINES_AROUND]
        nearby = [node for node in nearby if protected.isdisjoint(node.ancestors())]
        bare = _now_bare(file, call, kind, value, nearby)
        if bare and not _comes_escaped(file, value, kind) and not is_intended(file, line):
            if kind == "security/xss" and _is_bespoke(call) and not _HTML_CLEANER.search(call.name):
                kind = "security/other"
            yield Hit(
                bare,
                title=f"{brief(value)} no longer passes through `{call.name}`",
                explanation=f"The change drops `{call.name}` and still uses {quoted(value)}. {_HARM[kind]}",
                fix=f"Pass {quoted(value)} through `{call.name}` again.",
                kind=kind,
            )


def _escapes(code: Code) -> list[tuple[Call, str]]:
    found = []
    for call in code.calls:
        qualified = " ".join(call.chain[-2:]) if call.name in ("Base", "Clean", "clean", "encode") else call.name
        if call.name == "escape" and text_of(call.receiver) in ("re", "Regexp", "RegExp"):
            qualified = "escape_regex"
        if qualified in _ONLY_TIDIES and '"/"' not in call.node.text()[:100]:
            continue
        if kind := escapes_against(qualified) or _escapes_by_hand(call) or _defuses_formulas(call, code):
            found.append((call, kind))
    return found


def _defuses_formulas(call: Call, code: Code) -> str | None:
    """A short function of this file that looks for the characters which start a spreadsheet's formula."""
    if not code.is_changed(call.node) or not code.file.digest(_writes_csv):
        return None
    texts = (definition.text() for definition in code.document.definitions.get(call.name, ()))
    return "security/injection" if any(len(text) < 900 and _FORMULA.search(text) for text in texts) else None


def _writes_csv(file: FileChange) -> bool:
    return "csv" in f"{file.path} {file.source.before}".lower()


def _escapes_by_hand(call: Call) -> str | None:
    if call.name.lower() not in ("replace", "replaceall", "gsub") or len(call.arguments) < 2:
        return None
    return _REPLACEMENTS.get(call.arguments[-1].text()[1:-1])


def _escaped_value(call: Call) -> SgNode | None:
    if _escapes_by_hand(call) and len(call.arguments) == 2:
        return call.receiver
    arguments = call.arguments[1:] if call.name == "format_html" else call.arguments
    if arguments and arguments[0].kind() == "array":
        return next(iter(parts(arguments[0])), None)
    if call.name.startswith("safe") and arguments:  # it builds a whole command, and a secret is the freest text
        return next((given for given in arguments if names_secret(given.text())), arguments[0])
    return arguments[0] if arguments else call.receiver


def _places(code: Code) -> dict[str, list[SgNode]]:
    grammar = code.grammar
    found: dict[str, list[SgNode]] = {}
    kinds: tuple[str, ...] = ("subscript", "subscript_expression", "index_expression", "element_reference", *OPERATIONS)
    kinds += ("ternary_expression", "conditional_expression", "template_string")
    for node in code.nodes(*grammar.identifiers, *grammar.members, *grammar.calls, *kinds):
        found.setdefault(node.text()[:300], []).append(node)
    return found


def _now_bare(file: FileChange, call: Call, kind: str, value: SgNode, nearby: list[SgNode]) -> SgNode | int | None:
    """Where the value is used as it is, in place of the escaped one."""
    code, old_line = file.after, first_line(call.node)
    line = file.before.line_map.follow(old_line)
    # Cleaning twice does no harm, so it is seldom taken out for a reason. Encoding twice is a common bug to fix.
    is_cleaner = _is_for_safety(call, kind, value, file.before) or (
        (_is_bespoke(call) or _feeds_a_page(call, kind, file.before)) and is_bare_removal(file, old_line)
    )
    if kind == "security/path_traversal" and not is_cleaner:
        return None
    statement = enclosing(call.node, call.grammar.assignments)
    edited = [node for node in nearby if code.is_changed(node)]
    if statement and not edited and statement.text().startswith(f"{value.text()} = "):
        if _is_last_cleaner(file, call, kind):
            return line
        uses = [node for node in nearby if first_line(node) >= line and _use(node, code)]
        block = statement_of(statement).parent()
        has_own_branch = block is not None and file.before.line_map.is_changed(first_line(block))
        is_needed = is_cleaner or any(_needs_encoding(node, kind, code) for node in uses)
        return line if uses and is_needed and not has_own_branch and not _is_handed_on(file, line) else None
    had = {text.strip() for _, text in file.removed}
    for node in sorted(edited, key=lambda node: abs(first_line(node) - line)):
        is_same_use = _use(node, code) == _use(call.node, file.before) != ""
        if code.document.lines[first_line(node) - 1].strip() in had or _goes_to_escaper(file, node, kind):
            continue
        is_its_heir = is_same_use or _keeps_its_uses(file, value, line)
        if (is_cleaner and is_same_use) or (is_its_heir and _needs_encoding(node, kind, code)):
            return node
        is_page_text = "html" in " ".join(call.chain).lower() and _BUILDS_A_PAGE.search(_use(node, code))
        if is_page_text and is_bare_removal(file, old_line):
            return node
    return None


def _keeps_its_uses(file: FileChange, value: SgNode, line: int) -> bool:
    """If the function names the value less often than it did, the use that was escaped went too."""
    pairs = (pair for pair in file.shared(edited_scopes) if pair[1].holds(line))
    return all(new.node.text().count(value.text()) >= old.node.text().count(value.text()) for old, new in pairs)


def _is_last_cleaner(file: FileChange, call: Call, kind: str) -> bool:
    """A function returned sanitised HTML, and still returns what the sanitiser was given."""
    old_line = first_line(call.node)
    edit = edit_at(file, old_line) if kind == "security/xss" and _HTML_CLEANER.search(call.name) else None
    if not edit or not edit.functions or edit.gained or not is_bare_removal(file, old_line):
        return False
    source = re.search(rf"\b{re.escape(text_of(_escaped_value(call)))} :?= (.+?);?\n", edit.old)
    return source is not None and f"return {source[1]}" in edit.new


def _feeds_a_page(call: Call, kind: str, code: Code) -> bool:
    """Text was escaped for a jQuery widget, and those take HTML."""
    holder = enclosing(call.node, code.grammar.calls)
    return kind == "security/xss" and holder is not None and holder.text().startswith(("$(", "$.", "jQuery"))


def _is_bespoke(call: Call) -> bool:
    """Its name says which format it protects, as in `escape_csv_row`. No framework does that job a second time."""
    words = set(name_words(call.name))
    return not words.isdisjoint(_VERBS) and bool(words - _VERBS - _GENERAL)


def _is_for_safety(call: Call, kind: str, value: SgNode, code: Code) -> bool:
    """Names such as `clean`, `mask` and `basename` also tidy things for show."""
    name = " ".join(call.chain[-2:])
    scope = code.document.function_around(call.node)
    if scope and escapes_against(scope.name) == kind:
        return True
    if kind == "security/path_traversal":
        text = (scope.node if scope else statement_of(call.node)).text()
        return "base" not in call.name.lower() or bool(_FILE_WORK.search(text) or _SENT_NAME.search(value.text()))
    if _defuses_formulas(call, code):
        return True
    if kind == "security/exposure":
        return call.name.lower() != "mask" or names_secret(value.text())
    return (_HTML_CLEANER if kind == "security/xss" else _CLEANER).search(name) is not None


def _use(node: SgNode, code: Code) -> str:
    """What takes the value: the name of a function, a key or a variable, or a string that it is joined into."""
    parent, grammar = node.parent(), code.grammar
    if parent is None or node in (parent.field("name"), parent.field("condition"), parent.field("key")):
        return ""
    kind, operator = parent.kind(), text_of(parent.field("operator"))
    if kind in grammar.interpolations or operator in ("+", "%", "+="):
        return _JOINED
    if kind in ("arguments", "argument_list") and (holder := parent.parent()):
        name = Call(holder, grammar).name
        return _JOINED if name in _FORMATS else _use(holder, code) if name in _CONVERSIONS else name
    if kind in (*grammar.wrappers, *_PASSAGES) or operator in ("||", "??", "or"):
        return _use(parent, code)
    if kind in (*grammar.assignments, "pair", "keyword_argument", "keyed_element", "jsx_attribute"):
        target = parts(parent)[0]
        if contains(target, node):
            return ""
        return _JOINED if kind == "keyword_argument" and _use(parent, code) == _JOINED else target.text()
    return "return" if kind in (*grammar.returns, "arrow_function") else ""


def _needs_encoding(node: SgNode, kind: str, code: Code) -> bool:
    """It is joined into a string or written as HTML, at once or through a variable."""
    scope = code.document.function_around(node)
    within = scope.node if scope else statement_of(node)
    use = _use(node, code)
    later = code.document.nodes(*code.grammar.identifiers, within=within) if use.isidentifier() else []
    uses = {use, *(_use(other, code) for other in later if other.text() == use and offset(other) > offset(node))}
    if kind == "security/injection" and not uses.isdisjoint(_PATTERNS):
        return True
    if kind == "security/xss" and scope and _RETURNS_HTML.search(within.text()):
        return True
    if any(_RAW_HTML.match(use.rpartition(".")[2]) for use in uses):
        return True
    return _JOINED in uses and (kind != "security/xss" or _MARKUP.search(within.text()) is not None)


def _is_handed_on(file: FileChange, line: int) -> bool:
    """The function gained a check or a cleaner of another name."""
    pairs = (pair for pair in file.shared(edited_scopes) if pair[1].holds(line))
    gained = (identifiers_in(new.node.text()) - identifiers_in(old.node.text()) for old, new in pairs)
    return any(sounds_protective(name) or cleans(name) for names in gained for name in names)


def _comes_escaped(file: FileChange, value: SgNode, kind: str) -> bool:
    source = as_call(value, file.before.grammar)
    return source is not None and any(_escapes_within(file, name, kind) for name in source.chain[-2:])


def _goes_to_escaper(file: FileChange, node: SgNode, kind: str) -> bool:
    grammar, whole = file.after.grammar, statement_of(node)
    holders = (Call(holder, grammar) for holder in node.ancestors() if holder.kind() in grammar.calls)
    names = [holder.name for holder in holders if contains(whole, holder.node)]
    if any(escapes_against(given.text()) == kind for given in node.next_all() if given.kind() in grammar.identifiers):
        return True  # an escaper is handed over, as a replacer or a mapper
    target = _use(made, file.after) if (made := enclosing(node, grammar.calls)) else ""
    later = (
        call for call in file.after.calls if escapes_against(call.name) == kind and offset(call.node) > offset(node)
    )
    if any(file.after.is_changed(call.node) and text_of(_escaped_value(call)) == target != "" for call in later):
        return True  # what is made of it is escaped instead
    return any(cleans(name) or _SAFE_CALL.search(name) or _escapes_within(file, name, kind) for name in names)


def _escapes_within(file: FileChange, name: str, kind: str, depth: int = 2) -> bool:
    """Whether the function of this name, here or in an imported file, or one that it calls, does the escaping."""
    paths = (file.path, *(found.path for found in file.source.imports if name in found.names))
    for document in filter(None, map(file.change.document, paths)):
        for definition in document.definitions.get(name, ()):
            called = {part for call in document.calls(within=definition)[:50] for part in call.chain[-2:]}
            if any(escapes_against(other) == kind for other in called):
                return True
            if depth > 1 and any(_escapes_within(file, other, kind, depth - 1) for other in called):
                return True
    return False


RULE = Rule(
    id="escaping-removed",
    kind="security/xss",
    severity="medium",
    about="""A value that was escaped, quoted, sanitised or redacted is now used as it is.

    Such a call is usually there because of an earlier hole. Losing a general encoder counts only where the value is
    joined into a string, written as HTML or made a pattern, since elsewhere it is mostly a cure for encoding twice. It
    stays quiet when the call moved, when another took its place, when the value comes from or goes to a function that
    escapes, or when a new comment or test shows intent.""",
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
        Example("a.js", "send(JSON.stringify(row, redactKeys));", before="send(JSON.stringify(redact(row)));"),
        Example(
            "a.js",
            "const all = merge(base, sent);\nkeep(sanitize(all));",
            "const all = merge(sanitize(base), sanitize(sent));\nkeep(all);",
        ),
        Example(
            "a.py",
            "def player(url):\n    return mark_safe(lookup(url, 2))",
            "def player(url):\n    if known:\n        return mark_safe(lookup(url))\n    return format_html(LINK, url)",
        ),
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
