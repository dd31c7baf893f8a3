from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from prparty.search.analysis.edits.changed_names import MAX_REMOVALS, removed_names
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.names.unused import (
    export_lists,
    idle_declaration,
    is_private,
    place_of_removal,
    unnamed_in,
)
from prparty.search.analysis.text.wording import listed, listed_names, name_counts
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line, leaves, span


class _Orphan(NamedTuple):
    name: str
    home: str
    line: int
    used_at: int  # on the user's old side


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    found = [
        (file, orphan) for file in sorted(files, key=lambda file: file.is_deleted) for orphan in file.digest(_orphans)
    ]
    if found:
        user, first = found[0]
        path, line = place_of_removal(user, first.used_at) or (first.home, first.line)
        names = listed_names(orphan.name for _, orphan in found)
        places = listed((f"`{orphan.name}` ({orphan.home}:{orphan.line})" for _, orphan in found), most=8)
        yield Hit(
            line,
            title=f"Nothing is left that uses {names}",
            explanation=f"The change removes the last use of {places}, which will be read and kept for nothing.",
            fix=f"Delete {names}, or restore the use if it is still needed.",
            path=path,
        )


def _orphans(file: FileChange) -> list[_Orphan]:
    declared = islice(_declarations(file), MAX_REMOVALS) if file.removed and is_kept_tidy(file) else ()
    return [_Orphan(name, home, line, at) for name, home, line in declared if (at := _removed_use(file, name, home))]


def _declarations(file: FileChange) -> Iterator[tuple[str, str, int]]:
    lost, homes = file.shared(removed_names), file.change.shared(unnamed_in)
    for name in sorted(lost & homes.keys()) if "getattr(" not in file.added_text else ():
        if _is_handed_on(file, name, homes[name]):
            continue
        document, changed = file.change.document(homes[name]), file.change.files.get(homes[name])
        declaration = idle_declaration(document, name) if document else None
        # Whoever rewrites a declaration means to keep it.
        if declaration and not (changed and changed.after.line_map.is_changed(first_line(declaration))):
            yield name, homes[name], first_line(declaration)
    if file.language in JAVASCRIPT | {"java"}:  # a private function is dead whatever other files hold
        alone = {name for name in lost if file.after.shared(name_counts)[name] == 1}
        for function in file.after.document.functions if alone else ():
            if function.name.lstrip("#") in alone and is_private(file.after, function):
                yield function.name, file.path, function.span[0]


def _is_handed_on(file: FileChange, name: str, home: str) -> bool:
    """As the module's default export, or with its whole module, it has users that need not name it."""
    if home == file.path:
        return any(f"{form} {name}" in file.source.after for form in ("export default", "module.exports ="))
    lines = {number for number, line in file.added if line.startswith("import * as ")}
    return any(link.path == home and link.line in lines for link in file.source.imports)


def _removed_use(file: FileChange, name: str, home: str) -> int:
    """A removed line that used it. If only an import or a namesake goes, it was dead before."""
    before = file.views[-1].before
    declarations = before.document.definitions.get(name, [])
    if bool(declarations) != (file.path == home):
        return 0
    others = [
        span(node)
        for node in (*declarations, *export_lists(before.document), *(each.node for each in before.document.imports))
    ]
    uses = (
        leaf for region in before.regions if name in region.text() for leaf in leaves(region) if leaf.text() == name
    )
    lines = (first_line(leaf) for leaf in uses if leaf.kind().endswith("identifier") and before.is_changed(leaf))
    return next((line for line in lines if not any(first <= line <= last for first, last in others)), 0)


_ROUND = "function roundUp(price: number) {\n  return Math.ceil(price);\n}\n"
_TOTAL = "export const total = (price: number) => %s;\n"
_EDIT = ("cart.ts", _TOTAL % "price", "import { roundUp } from './prices';\n" + _TOTAL % "roundUp(price)")
_PRICES = {"prices.ts": f"export {_ROUND}"}
_FORMS = ("views.py", "form = None\n", "from forms import CartForm\n\nform = CartForm()\n")
_PAGE = 'package web\n\nimport "shop/store"\n\nvar first = store.Find(%s)\n'
_GO_EDIT = ("web/page.go", _PAGE % "1", _PAGE % "store.FirstPage")
_STORE = {"go.mod": "module shop\n", "store/find.go": "package store\n\nfunc Find(page int) int { return page }\n"}
_TILL = "class Till {\n  int total(Cart cart) { return %s; }\n}\n"
_CART = "class Cart {\n  public int %s() { return 0; }\n}\n"

RULE = Rule(
    id="last-use-removed",
    kind="architecture/dead_code",
    severity="low",
    about="""A function, class, type or constant loses its last use and stays.

    Either the use went by mistake, or the code is dead. No other file of the repository may have the name, be it a
    test, a template or a document. The rule is silent where the declaring file has other unused names, as a kit of
    components or a library does, and about what may be used without being named: decorated code, accessors, settings,
    Go's exported methods, one of a series of constants, and all that a package's index exports with `*`.""",
    check=AllFiles(check, digest=_orphans),
    languages=CODE - {"ruby"} | {"component"},
    whole_files=True,
    fires=(
        Example(*_EDIT, _PRICES),
        Example("prices.ts", _ROUND + _TOTAL % "price", _ROUND + _TOTAL % "roundUp(price)", {"a.md": "roundUp"}),
        Example(
            "cart.ts",
            f"export function Cart() {{\n{_ROUND}}}\n",
            f"export function Cart() {{\n{_ROUND}roundUp(1);\n}}\n",
        ),
        Example("Cart.vue", None, f"<script lang='ts'>\n{_EDIT[2]}</script>\n", _PRICES),
        Example(*_FORMS, {"forms.py": "class CartForm(Form):\n    pass\n"}),
        Example(
            *_GO_EDIT, {**_STORE, "store/pages.go": "package store\n\n// FirstPage is one.\nconst FirstPage = 1\n"}
        ),
        Example("Till.java", _TILL % "0", _TILL % "cart.discount()", {"Cart.java": _CART % "discount"}),
    ),
    near_misses=(
        Example("build.js", "const site = {};\nexport default site;", "const site = {};\nexport default pack(site);"),
        Example("cart.ts", "import * as prices from './prices';\n" + _TOTAL % "run(prices)", _EDIT[2], _PRICES),
        Example(*_EDIT, {**_PRICES, "page.html": "<button onclick='roundUp(1)'>Up</button>"}),
        Example(*_EDIT, {"prices.ts": f"export {_ROUND}export const floor = 1;\nexport const half = 2;\n"}),
        Example("cart.ts", _TOTAL % "1", "import { roundUp } from './prices';\n" + _TOTAL % "1", _PRICES),
        Example(*_EDIT, {**_PRICES, "index.ts": "export * from './prices.js';\n"}),
        Example(*_FORMS, {"forms.py": "class CartForm(Form):\n    pass\n", "__init__.py": "from .forms import *\n"}),
        Example(*_FORMS, {"forms.py": "@register\nclass CartForm(Form):\n    pass\n"}),
        Example(*_FORMS, {"forms.py": "class CartForm(Form):\n    pass\n\n\nforms = globals()\n"}),
        Example(
            *_GO_EDIT, {**_STORE, "store/pages.go": "package store\n\nconst (\n\tFirstPage = 1\n\tFirstRow = 0\n)\n"}
        ),
        Example("Till.java", _TILL % "0", _TILL % "cart.getDiscount()", {"Cart.java": _CART % "getDiscount"}),
    ),
)
