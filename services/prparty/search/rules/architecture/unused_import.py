from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.domain.folders import stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import changed_names
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import identifiers_in, listed_names, name_counts
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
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
_MEMBER = regex(r"\b(\w++)(?=\.(\w+))")
_MOST_LISTED = 8  # other files
_USED_UNSEEN = ("React", "Preact", "h", "jsx", "annotations")
_JSX_FACTORIES = ("Fragment", "createElement", "Html", "Vue", "m")  # the compiler turns tags into calls of them


class _Leftover(NamedTuple):
    names: list[str]
    lines: Span  # of the first one's statement


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    found = [(file.path, leftover) for file in files if (leftover := file.digest(_leftover))]
    if not found:
        return
    (path, (names, lines)), *others = sorted(found, key=lambda each: -len(each[1].names))
    more = "; ".join(f"{listed_names(leftover.names)} in {other}" for other, leftover in others[:_MOST_LISTED])
    yield Hit(
        lines,
        title=f"{listed_names(names)} {'is' if len(names) == 1 else 'are'} imported and never used",
        explanation="After this change the file shows a dependency that it doesn't have."
        + (f" The same goes for {more}." if more else ""),
        fix=f"Remove {listed_names(names, most=20)} from the imports.",
        path=path,
    )


def _leftover(file: FileChange) -> _Leftover | None:
    is_for_others = file.language == "python" and (stem_of(file.path) in _GATHERERS or _TEMPLATED.search(file.path))
    if file.is_deleted or is_for_others or not is_kept_tidy(file):
        return None
    # Most changes touch no name that stands only once, which saves them looking at the imports.
    counts = file.after.shared(name_counts)
    suspects = {name for name in file.shared(changed_names) if counts[name] == 1}
    unused = _unused(file.after.document, suspects)
    unused = {name: node for name, node in unused.items() if not _is_handed_on(file, name)}
    if unused and file.source.before and _was_untidy(file.before):
        unused = {name: node for name, node in unused.items() if not file.before.shared(name_counts)[name]}
    if not unused or (file.is_new and _is_scaffold(file.after)):
        return None
    first, last = span(next(iter(unused.values())))
    return _Leftover(list(unused), (first, min(last, first + 9)))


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
    return any(own.endswith(f".{module}") for module in file.change.shared(_sources_of_names).get(name, ()))


def _sources_of_names(change: WholeChange) -> dict[str, set[str]]:
    """The modules that the Python files in view take each name from, by an import or as a member."""
    texts = {path: file.text for path, file in change.related.items()}
    texts |= {path: file.source.after for path, file in change.files.items()}
    sources = defaultdict(set)
    for text in (text for path, text in texts.items() if path.endswith(".py")):
        for module, names in (*_IMPORTED.findall(text), *set(_MEMBER.findall(text))):
            for name in identifiers_in(names):
                sources[name].add(module)
    return sources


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
    linter are left alone. Where a file had unused imports already, only new ones count. The rule speaks once for a
    change.""",
    check=AllFiles(check, digest=_leftover),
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
