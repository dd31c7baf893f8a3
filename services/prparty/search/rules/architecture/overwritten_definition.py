from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import identifiers_in, listed_names
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, field, first_line, offset, parts, span, text_of

_TABLES = ("dictionary", "object", "hash")
_DEFINITIONS = (
    *("function_definition", "class_definition", "function_declaration", "method_definition", "method"),
    *("public_field_definition", "field_definition", "pair", "assignment"),
)
_KEYS = ("string", "integer", "number", "property_identifier", "simple_symbol", "hash_key_symbol")
_SETS_MEMBER = regex(r"((\w++)(?:\.\w++)+) = ")
_MODIFIERS = ("static", "get", "set")


def check(file: FileChange) -> Iterator[Hit]:
    found = list(_overwritten(file.after))
    known = {name for name, _, _ in _overwritten(file.before)} if found and not file.is_new else set()
    fresh = (each for each in found if each[0] not in known and any(map(file.after.is_changed, each[1:])))
    for _, ((name, first, second), *others) in groupby(fresh, key=lambda each: offset(each[1].parent() or each[1])):
        new = first if file.after.is_changed(first) else second
        yield Hit(
            (first_line(new), min(span(new)[1], first_line(new) + 9)),
            title=f"`{name}` is defined twice",
            explanation=f"The one on line {first_line(second)} replaces the one on line {first_line(first)}, "
            "which has no effect and misleads whoever edits it."
            + (f" The same goes for {listed_names([each[0] for each in others])}." if others else ""),
            fix=f"Keep one `{name}`, or rename the other if both are meant.",
        )


def _overwritten(code: Code) -> Iterator[tuple[str, SgNode, SgNode]]:
    yield from _members_set_twice(code)
    if code.language not in ("go", "java"):  # their compilers refuse a second definition
        yield from _defined_twice(code)


def _members_set_twice(code: Code) -> Iterator[tuple[str, SgNode, SgNode]]:
    """In a row, and the second value can't depend on the first. A constant that comes first may be a reset."""
    for first, second in pairwise(code.assignments):
        one, other = (_SETS_MEMBER.match(each.node.text()) for each in (first, second))
        if one and other and one[1] == other[1] and span(first.node)[1] + 1 == first_line(second.node):
            is_worked_out = any(code.document.nodes("identifier", within=value) for value in first.values)
            reads_it = other[2] in identifiers_in(second.node.text()[other.end() :])
            if is_worked_out and not reads_it and _follows(_statement(first.node), _statement(second.node)):
                yield one[1], first.node, second.node


def _statement(node: SgNode) -> SgNode:
    parent = node.parent()
    return parent if parent and parent.kind() == "expression_statement" else node


def _follows(first: SgNode, second: SgNode) -> bool:
    """Ruby's `a.b = c if d` is wrapped in its condition, and so has no such neighbour."""
    following = first.next()
    following = following.next() if following and not following.is_named() else following
    return following is not None and (offset(following), following.kind()) == (offset(second), second.kind())


def _defined_twice(code: Code) -> Iterator[tuple[str, SgNode, SgNode]]:
    bodies = [holder.field("body") for holder in code.nodes(*code.grammar.classes)]
    around = [region.parent() for region in code.regions]
    scopes = {(offset(scope), scope.kind()): scope for scope in (*bodies, *around, *code.nodes(*_TABLES)) if scope}
    for scope in scopes.values():
        seen: dict[str, SgNode] = {}
        for statement in parts(scope):
            if not (name := _name_defined_by(statement)):
                continue
            if name in seen and (scope.kind() in _TABLES or _is_lost(code, name, seen[name], statement)):
                yield name, seen[name], statement
            seen[name] = statement


def _name_defined_by(statement: SgNode) -> str:
    node = _unwrapped(statement)
    if node.kind() not in _DEFINITIONS or not (target := field(node, "name", "key", "property", "left")):
        return ""
    if node.kind() == "pair":
        return (
            target.text().strip("\"'") if target.kind() != "string" and target.kind() in _KEYS else _string_key(target)
        )
    if node.kind() == "assignment" and not (target.is_leaf() and node.field("right")):
        return ""
    modifiers = [child.kind() for child in node.children() if child.kind() in _MODIFIERS]
    return "" if target.text() == "_" else " ".join([*modifiers, text_of(target)])


def _string_key(key: SgNode) -> str:
    """With its quotes, because "1" and 1 are two keys."""
    text = key.text()
    if key.kind() != "string" or "{" in text:
        return ""
    return f'"{text[1:-1]}"' if text.startswith("'") else text


def _is_lost(code: Code, name: str, first: SgNode, second: SgNode) -> bool:
    if value := _unwrapped(first).field("right"):
        is_stand_in = _unwrapped(second).kind() != "assignment" and value.text().startswith(("None", "ForwardRef"))
        is_script_step = (
            value.kind() in code.grammar.calls and not enclosing(first, code.grammar.classes) and name.islower()
        )
        if is_stand_in or is_script_step:
            return False
    return not _is_used_between(code, name, first, second)


def _is_used_between(code: Code, name: str, first: SgNode, second: SgNode) -> bool:
    """A value that is read before it is replaced is not dead. A function's own body doesn't count as a read."""
    between = takewhile(lambda node: offset(node) < offset(second), first.next_all())
    assigning = _unwrapped(second).field("right")
    for node in (*between, *filter(None, [assigning])):
        for use in code.document.nodes(*code.grammar.identifiers, "constant", "simple_symbol", within=node):
            if use.text().lstrip(":") == name:
                return True
    return False


def _unwrapped(statement: SgNode) -> SgNode:
    return parts(statement)[0] if statement.kind() == "expression_statement" and parts(statement) else statement


RULE = Rule(
    id="overwritten-definition",
    kind="architecture/dead_code",
    severity="medium",
    about="""A class, a module or a literal defines one name twice, or two statements in a row set one member.

    The second silently replaces the first, so a field, a method or a key that looks present has no effect. A name
    that is read in between is left alone, as are decorated functions, such as overloads and property setters.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    fires=(
        Example(
            "forms.py",
            "class Signup(Form):\n    email = EmailField()\n    name = TextField()\n    email = TextField()\n",
            "class Signup(Form):\n    email = EmailField()\n    name = TextField()\n",
        ),
        Example("options.js", "export const options = { retries: 3, timeout: 5, retries: 0 };"),
        Example("cart.rb", "class Cart\n  def total\n    1\n  end\n\n  def total\n    2\n  end\nend\n"),
        Example("cart.go", "package cart\n\nfunc fill(c *Cart) {\n\tc.Net = net\n\tc.Net = gross\n}\n"),
    ),
    near_misses=(
        Example("cart.js", "function redraw(image) {\n  image.src = '';\n  image.src = address;\n}"),
        Example("cart.py", "def fill(cart):\n    cart.net = net\n    cart.net = round(cart.net)\n"),
        Example("models.py", "Case = ForwardRef('Case')\n\nclass Case: ...\n"),
        Example("cart.rb", "class Cart\n  def sum; end\n  alias_method :old, :sum\n  def sum; end\nend\n"),
        Example("quotes.js", """export const names = { "'": 1, '"': 2 };"""),
        Example("settings.py", "APPS = ['shop']\nAPPS = APPS + ['debug']\n"),
        Example("cart.ts", "class Cart {\n  get size() { return 1; }\n  set size(value) {}\n}"),
    ),
)
