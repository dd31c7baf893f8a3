from collections import defaultdict
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.folders import stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import changed_names
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import identifiers_in, listed_names, name_counts
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.imports import WHOLE_MODULE, ImportStatement
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, span

# Files that import names for others to find there.
_GATHERERS = ("__init__", "conftest", "compat", "settings")
_TEMPLATED = regex(r"(?:^|/)(?:migrations|alembic)/|\.pyi$")  # a tool writes their imports
_EXCUSED = regex(r"(?i)noqa|pylint:|pyright:|eslint-disable|biome-ignore|@ts-|re-?export|side.effect|(?:#|//).*regist")
_IMPORTED = regex(r"\bfrom \.*+([\w.]++) import (\([^()]*+|.*)")
_IMPORT = regex(r"\n *+(?:from|import) (?:[^\n(]*+\([^()]*+|.*)")
_MEMBER = regex(r"\b(\w++)(?=\.(\w+))")
_USED_UNSEEN = ("React", "Preact", "h", "jsx", "annotations")
_JSX_FACTORIES = ("Fragment", "createElement", "Html", "Vue", "m")  # the compiler turns tags into calls of them


def check(file: FileChange) -> Iterator[Hit]:
    if unused := _leftovers(file):
        names, (first, last) = list(unused), span(next(iter(unused.values())))
        yield Hit(
            (first, min(last, first + 9)),
            title=f"{listed_names(names)} {'is' if len(names) == 1 else 'are'} imported and never used",
            explanation="After this change the file shows a dependency that it doesn't have.",
            fix=f"Remove {listed_names(names, most=20)} from the imports.",
        )


def _leftovers(file: FileChange) -> dict[str, SgNode]:
    is_for_others = file.language == "python" and (stem_of(file.path) in _GATHERERS or _TEMPLATED.search(file.path))
    if file.is_deleted or is_for_others or not is_kept_tidy(file):
        return {}
    # Most changes touch no name that stands only once, which saves them looking at the imports.
    counts = file.after.shared(name_counts)
    suspects = {name for name in file.shared(changed_names) if counts[name] == 1}
    unused = _unused(file.after.document, suspects)
    unused = {name: node for name, node in unused.items() if not _is_handed_on(file, name)}
    if unused and file.source.before and _was_untidy(file.before):
        unused = {name: node for name, node in unused.items() if not file.before.shared(name_counts)[name]}
    return {} if unused and file.is_new and _is_scaffold(file.after) else unused


def _is_scaffold(code: Code) -> bool:
    """A generator's stub, which imports what its author will need."""
    kinds = [node.kind() for node in code.document.root.named_children()]
    return "comment" in kinds and all("import" in kind or kind == "comment" for kind in kinds)


def _was_untidy(code: Code) -> bool:
    """A file that lives with unused imports isn't swept when code leaves it, so only a new import counts there."""
    return bool(_unused(code.document, {name for name, count in code.shared(name_counts).items() if count == 1}))


def _is_handed_on(file: FileChange, name: str) -> bool:
    """Python's other modules can take an imported name from here, above all one that was defined here."""
    if file.language != "python":
        return False
    if file.source.before and name in file.before.document.definitions:
        return True
    own = "." + file.path.removesuffix(".py").replace("/", ".")
    texts = file.change.shared(_texts_by_name).get(stem_of(file.path), ())
    return any(own.endswith(f".{module}") for text in texts if name in text for module in _sources_of(name, text))


def _texts_by_name(change: WholeChange) -> dict[str, list[str]]:
    """The Python files in view whose imports name a changed module, by that module's name."""
    texts = {path: file.text for path, file in change.related.items()}
    texts |= {path: file.source.after for path, file in change.files.items()}
    stems, found = set(map(stem_of, change.files)), defaultdict(list)
    for text in (text for path, text in texts.items() if path.endswith(".py")):
        for stem in stems & identifiers_in(" ".join(_IMPORT.findall("\n" + text))):
            found[stem].append(text)
    return found


def _sources_of(name: str, text: str) -> set[str]:
    """The modules that a text takes the name from, by an import or as a member."""
    pairs = (*_IMPORTED.findall(text), *_MEMBER.findall(text))
    return {module for module, names in pairs if name in names and name in identifiers_in(names)}


def _unused(document: Document, suspects: set[str]) -> dict[str, SgNode]:
    return {
        name: statement.node
        for statement in (document.imports if suspects else ())
        for name in statement.names
        if name in suspects and name not in _USED_UNSEEN and not _is_for_its_effect(document, statement, name)
    }


def _is_for_its_effect(document: Document, statement: ImportStatement, name: str) -> bool:
    node, (first, last) = statement.node, span(statement.node)
    if node.kind() == "export_statement" or _EXCUSED.search("\n".join(document.lines[max(first - 4, 0) : last])):
        return True
    if document.language != "python":
        return name in _JSX_FACTORIES and bool(document.nodes("jsx_element", "jsx_self_closing_element"))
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
    Names that are handed on to other modules, modules that are imported for their effect and lines that silence a
    linter are left alone. Where a file had unused imports already, only new ones count.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"python", "java"},
    whole_files=True,
    fires=(
        Example(
            "cart.py", "from decimal import Decimal\n\nZERO = 0\n", "from decimal import Decimal\n\nZERO = Decimal(0)\n"
        ),
        Example("cart.ts", "import { sum, round } from './maths';\nexport const total = sum([]);\n"),
        Example("shop/urls.py", "from django.urls import reverse\n"),
        Example("Cart.java", "import java.util.List;\n\nclass Cart {}\n", "class Cart {}\n"),
    ),
    near_misses=(
        Example("shop/admin.py", "from django.contrib import admin\n\n# Your models go here."),
        Example("shop-samples/cart.py", "import json\n"),
        Example("Cart.tsx", "import { h, Fragment } from 'preact';\nexport const Cart = () => <>Empty</>;\n"),
        Example("cart.py", "import json\nimport os\n", "import json\nimport os\njson.loads(text)\n"),
        Example("cart.py", "from shop.limits import MOST_ITEMS\n", "MOST_ITEMS = 9\n"),
        Example("cart.py", "from decimal import Decimal\n\nZERO = 1\n", "from decimal import Decimal\n\nZERO = 0\n"),
        Example("shop/__init__.py", "from shop.cart import Cart\n"),
        Example("index.ts", "export { sum } from './maths';\nimport './polyfills';\n"),
    ),
)
