"""Names in JavaScript and TypeScript that no declaration in the file reaches."""

from ast_grep_py import SgNode

from prparty.search.analysis.edits.changed_names import changed_names
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import contains, enclosing, offset

# The parents that declare a name, with the field that holds it where only one does.
_DECLARERS = {
    **dict.fromkeys(("formal_parameters", "array_pattern", "rest_pattern", "import_clause", "namespace_import"), ""),
    **dict.fromkeys(("import_specifier", "import_alias", "import_require_clause", "object_pattern"), ""),
    **dict.fromkeys(("variable_declarator", "function_expression", "generator_function", "class", "module"), "name"),
    **dict.fromkeys(("function_declaration", "generator_function_declaration", "function_signature"), "name"),
    **dict.fromkeys(("class_declaration", "abstract_class_declaration", "enum_declaration", "internal_module"), "name"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
    **dict.fromkeys(("assignment_pattern", "object_assignment_pattern", "for_in_statement"), "left"),
    **dict.fromkeys(("interface_declaration", "type_alias_declaration"), "name"),
    "pair_pattern": "value",
}
_NOT_VALUES = (
    *("export_specifier", "namespace_export", "index_signature", "type_predicate", "asserts", "type_query"),
    *("nested_type_identifier", "nested_identifier", "jsx_closing_element", "jsx_namespace_name", "ERROR"),
    *("required_parameter", "optional_parameter", "enum_assignment"),
)
_MOST_USES = 10
GLOBALS = frozenset(
    """window document navigator location history console process require module exports global globalThis self top
    parent screen undefined arguments eval fetch crypto performance localStorage sessionStorage indexedDB caches
    customElements alert confirm prompt atob btoa escape unescape isNaN isFinite parseInt parseFloat encodeURI
    decodeURI encodeURIComponent decodeURIComponent setTimeout clearTimeout setInterval clearInterval setImmediate
    clearImmediate queueMicrotask structuredClone requestAnimationFrame cancelAnimationFrame requestIdleCallback
    cancelIdleCallback getComputedStyle getSelection matchMedia addEventListener removeEventListener dispatchEvent
    postMessage importScripts createImageBitmap reportError open close print focus blur scroll scrollTo scrollBy
    scrollX scrollY innerWidth innerHeight outerWidth outerHeight devicePixelRatio visualViewport speechSynthesis
    name event origin status onload onerror onmessage clients registration scheduler cookieStore isSecureContext
    chrome browser define jQuery google gtag dataLayer django gettext ngettext pgettext interpolate bootstrap
    describe it test expect beforeEach afterEach beforeAll afterAll jest vi cy async await using
    defineProps defineEmits defineExpose defineOptions defineSlots defineModel withDefaults""".split()  # noqa: SIM905
)


def unbound(code: Code) -> list[SgNode]:
    """For `code.shared`: the uses with no declaration, among the names that stand on the changed lines."""
    wanted = code.file.shared(changed_names) - GLOBALS
    by_name: dict[str, list[SgNode]] = {}
    for node in code.document.nodes(*code.grammar.identifiers, "type_identifier"):
        if (name := node.text()) in wanted:
            by_name.setdefault(name, []).append(node)
    found = []
    for nodes in by_name.values():
        found += _out_of_scope(nodes, code)
    return sorted(found, key=offset) if not found or not code.document.syntax_errors else []


def declared_names(code: Code) -> set[str]:
    """Those that the changed lines of this side declare."""
    names = (node for node in code.shared(_declarations) if node.kind() in code.grammar.identifiers)
    return {node.text() for node in names if code.is_changed(node)}


def _out_of_scope(namesakes: list[SgNode], code: Code) -> list[SgNode]:
    """Blocks are not told apart: a declaration reaches its whole function."""
    functions = code.grammar.functions + code.grammar.closures
    scopes: list[SgNode] = []
    found = []
    declarations = list(map(code.shared(_declarations).__contains__, namesakes))
    for node in (node for node, declares in zip(namesakes, declarations, strict=True) if declares):
        parent = node.parent()
        scope = enclosing(parent if parent and parent.kind().endswith("_declaration") else node, functions)
        if scope is None:
            return []
        scopes.append(scope)
    # One pass over both, in source order, keeps the furthest end of the scopes that have begun.
    scopes.sort(key=offset, reverse=True)
    widest: SgNode | None = None
    for node, declares in zip(namesakes, declarations, strict=True):
        while scopes and offset(scopes[-1]) <= offset(node):
            scope = scopes.pop()
            widest = widest if widest and contains(widest, scope) else scope
        if not declares and not (widest and contains(widest, node)) and _is_value(node):
            found.append(node)
            if len(found) == _MOST_USES:
                break
    return found


def _declarations(code: Code) -> set[SgNode]:
    """The nodes that declare a name. Asking each name for its parent would cost the depth of the tree."""
    found = set()
    for declarer in code.document.nodes(*_DECLARERS):
        if declarer.kind().endswith("pattern") and _is_assignment_target(declarer):
            continue
        if not (place := _DECLARERS[declarer.kind()]):
            found.update(declarer.named_children())
        elif (name := declarer.field(place)) and (declarer.kind() != "for_in_statement" or declarer.field("kind")):
            found.add(name)
    return found


def _is_assignment_target(pattern: SgNode) -> bool:
    """`[a, b] = pair` declares nothing."""
    while (parent := pattern.parent()) and parent.kind().endswith("pattern"):
        pattern = parent
    return parent is not None and parent.kind() == "assignment_expression"


def _is_value(node: SgNode) -> bool:
    parent = node.parent()
    if parent is None or node.kind() == "type_identifier" or parent.kind() in _NOT_VALUES:
        return False
    is_tag = parent.kind() in ("jsx_opening_element", "jsx_self_closing_element") and node.text()[0].islower()
    is_probe = parent.kind() == "unary_expression" and parent.text().startswith("typeof")
    return not is_tag and not is_probe and not enclosing(node, ("type_query", "enum_body"))


def is_assigned(node: SgNode) -> bool:
    parent = node.parent()
    is_assignment = parent is not None and parent.kind() in ("assignment_expression", "for_in_statement")
    return is_assignment and parent is not None and offset(parent.field("left") or parent) == offset(node)
