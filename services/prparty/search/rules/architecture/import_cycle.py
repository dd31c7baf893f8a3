from collections.abc import Iterator

from prparty.domain.folders import stem_of
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import JAVASCRIPT
from prparty.v1.change_pb2 import Import


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    seen: set[str] = set()  # cycles that share a file are one tangle, reported once
    for file in files:
        for imported in file.source.imports:
            members = frozenset((file.path, *imported.cycle))
            if imported.cycle and seen.isdisjoint(members) and _matters(file, imported):
                seen.update(members)
                yield Hit(
                    imported.line,
                    title=f"Importing `{imported.specifier}` closes a cycle",
                    explanation=f"{' → '.join((file.path, *imported.cycle, file.path))}. Whichever loads first, one of "
                    "these files runs before the other's names exist, so the order of imports can break start-up.",
                    fix="Move what both need into a module that imports neither, or import it where it is used.",
                    path=file.path,
                    # JavaScript binds imports late, so most of its cycles load, where Python's raise ImportError.
                    severity=None if file.after.language == "python" else "low",
                )


def _matters(file: FileChange, imported: Import) -> bool:
    # A package's index lists its members, and they reach each other through it, by design.
    if any(stem_of(path) in ("index", "__init__") for path in (file.path, *imported.cycle)):
        return any(old.deferred and old.specifier == imported.specifier for old in file.before.document.imports)
    if file.after.language not in ("typescript", "tsx"):
        return True
    # TypeScript drops an import whose names are all types.
    uses = file.after.document.nodes(*file.after.grammar.identifiers)
    values = {node.text() for node in uses if not node.inside(kind="import_statement")}
    return not imported.names or not values.isdisjoint(imported.names)


_ORDERS = {"shop/orders.py": "from shop.users import User\n\nclass Order: ...\n"}
_USERS = "class User: ...\n"

RULE = Rule(
    id="import-cycle",
    kind="architecture/coupling",
    severity="medium",
    about="""A new import closes a cycle of two or three modules, or one that was deferred closes a cycle of any length.

    A module in a cycle can run before the names that it imports exist, and none of them can be used or tested
    alone. Imports of types, imports inside functions and new cycles through a package's index file are left alone.""",
    check=AllFiles(check),
    languages=JAVASCRIPT | {"python"},
    whole_files=True,
    fires=(
        Example("shop/users.py", f"from shop.orders import Order\n\n{_USERS}", _USERS, _ORDERS),
        Example(
            "shop/users.py",
            f"from shop.bills import Bill\n\n{_USERS}",
            f"{_USERS}\ndef bills():\n    from shop.bills import Bill\n",
            {"shop/bills.py": "import shop.carts\n", "shop/carts.py": "import shop.orders\n", **_ORDERS},
        ),
        Example(
            "src/cart.ts",
            "import { notify } from '@/mail';\nexport const add = () => notify();\n",
            "export const add = () => {};\n",
            {
                "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
                "src/mail.ts": "import { render } from './receipt';\nexport const notify = () => render();\n",
                "src/receipt.ts": "import { add } from './cart';\nexport const render = () => add();\n",
            },
        ),
    ),
    near_misses=(
        Example("shop/users.py", f"{_USERS}\ndef orders():\n    from shop.orders import Order\n", _USERS, _ORDERS),
        Example(
            "src/cart.ts",
            "import { Receipt } from './receipt';\nexport const add = (receipt: Receipt) => {};\n",
            "export const add = () => {};\n",
            {"src/receipt.ts": "import { add } from './cart';\nexport interface Receipt {}\nadd();\n"},
        ),
    ),
)
