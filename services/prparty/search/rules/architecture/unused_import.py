from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.folders import stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import changed_names
from prparty.search.analysis.text.wording import name_counts
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.document import Document
from prparty.syntax.imports import WHOLE_MODULE, ImportStatement
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, span

# Files that import names for others to find there.
_GATHERERS = ("__init__", "conftest", "compat", "settings")
_EXCUSED = regex(r"noqa|pylint:|pyright:|eslint-disable|biome-ignore|@ts-")
_USED_UNSEEN = ("React", "h", "jsx", "annotations")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or (file.after.language == "python" and stem_of(file.path) in _GATHERERS):
        return
    # Most changes touch no name that stands only once, which saves them looking at the imports.
    counts = file.after.shared(name_counts)
    suspects = {name for name in file.shared(changed_names) if counts[name] == 1}
    unused = _unused(file.after.document, suspects)
    if unused and file.source.before:
        old_counts = file.before.shared(name_counts)
        known = _unused(file.before.document, {name for name in unused if old_counts[name] == 1})
        unused = {name: node for name, node in unused.items() if name not in known}
    if unused:
        names = ", ".join(f"`{name}`" for name in list(unused)[:5])
        first, last = span(next(iter(unused.values())))
        yield Hit(
            (first, min(last, first + 9)),
            title=f"{names} {'is' if len(unused) == 1 else 'are'} imported and never used",
            explanation="After this change nothing in the file needs it, so it shows a dependency that isn't there.",
            fix=f"Remove {names} from the imports.",
        )


def _unused(document: Document, suspects: set[str]) -> dict[str, SgNode]:
    return {
        name: statement.node
        for statement in (document.imports if suspects else ())
        for name in statement.names
        if name in suspects and name not in _USED_UNSEEN and not _is_for_its_effect(document, statement, name)
    }


def _is_for_its_effect(document: Document, statement: ImportStatement, name: str) -> bool:
    node, (first, last) = statement.node, span(statement.node)
    if node.kind() == "export_statement" or _EXCUSED.search("\n".join(document.lines[max(first - 2, 0) : last])):
        return True
    if document.language != "python":
        return False
    # A module may register handlers as it loads, and a test may import a fixture.
    is_own_module = statement.specifier.strip(".") == "" or (
        statement.names[name] == WHOLE_MODULE and "." in statement.specifier
    )
    is_guarded = enclosing(node, ("try_statement", "function_definition")) is not None
    return is_own_module or is_guarded or statement.specifier == "__future__" or name in ("signals", "checks")


RULE = Rule(
    id="unused-import",
    kind="architecture/dead_code",
    severity="low",
    about="""The change adds an import that nothing uses, or removes an import's last use.

    It misleads readers about what the file depends on. A name that stands anywhere else in the file counts as used.
    Package files that gather names, modules that are imported for their effect and lines that silence a linter are
    left alone.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"python", "java"},
    whole_files=True,
    fires=(
        Example(
            "cart.py", "from decimal import Decimal\n\nZERO = 0\n", "from decimal import Decimal\n\nZERO = Decimal(0)\n"
        ),
        Example("cart.ts", "import { sum, round } from './maths';\nexport const total = sum([]);\n"),
        Example("Cart.java", "import java.util.List;\n\nclass Cart {}\n", "class Cart {}\n"),
    ),
    near_misses=(
        Example("cart.py", "from decimal import Decimal\n\nZERO = 1\n", "from decimal import Decimal\n\nZERO = 0\n"),
        Example("shop/__init__.py", "from shop.cart import Cart\n"),
        Example("index.ts", "export { sum } from './maths';\nimport './polyfills';\n"),
    ),
)
