from collections.abc import Iterator

from prparty.domain.folders import stem_of
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import JAVASCRIPT
from prparty.v1.change_pb2 import Import

_BREAKS = "One of these files needs another's names while it loads, so the order of imports can break start-up."
_TANGLES = (
    "None of these files can now be used or tested without the rest, "
    "and start-up can break once one uses another's names while it loads."
)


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
                    explanation=f"{' → '.join((file.path, *imported.cycle, file.path))}. "
                    + (_TANGLES if imported.cycle_loads else _BREAKS),
                    fix="Move what both need into a module that imports neither, or import it where it is used.",
                    path=file.path,
                    severity="low" if imported.cycle_loads else None,
                )


def _matters(file: FileChange, imported: Import) -> bool:
    members = (file.change.files.get(path) for path in (file.path, *imported.cycle))
    if imported.cycle_loads and any(member and member.source.old_path for member in members):
        return False  # the import follows a file that moved
    # A package's index lists its members, and they reach each other through it, by design.
    if any(stem_of(path) in ("index", "__init__") for path in (file.path, *imported.cycle)):
        return any(old.deferred and old.specifier == imported.specifier for old in file.before.document.imports)
    return True


_ORDERS = {"shop/orders.py": "from shop.users import User\n\nclass Order: ...\n"}
_USERS = "class User: ...\n"

RULE = Rule(
    id="import-cycle",
    kind="architecture/coupling",
    severity="medium",
    about="""A new import closes a cycle of two or three modules, or one that was deferred closes a cycle of any length.

    A module in a cycle can run before the names that it imports exist. A cycle that still loads, because its files call
    each other only later, is of low severity. Imports of types, imports inside functions, entities that name each
    other in decorators, a registry that its members reach through a third file, and new cycles through a package's
    index file are left alone, as is a cycle that still loads and of which a file was moved.""",
    check=AllFiles(check),
    languages=JAVASCRIPT | {"python"},
    whole_files=True,
    fires=(
        Example("shop/users.py", "from shop import mail, orders\n", "", {"shop/orders.py": "from shop import users\n"}),
        Example(
            "src/row.ts",
            "import { list } from './list';\nexport const row = () => list();\n",
            None,
            {"src/list.ts": "import { row } from './row';\nexport const list = () => row();\n"},
        ),
        Example("shop/users.py", f"from shop.orders import Order\n\n{_USERS}", _USERS, _ORDERS),
        Example(
            "shop/users.py",
            f"from shop.bills import Bill\n\n{_USERS}",
            f"{_USERS}\ndef bills():\n    from shop.bills import Bill\n",
            {"shop/bills.py": "import shop.carts\n", "shop/carts.py": "import shop.orders\n", **_ORDERS},
        ),
        Example(
            "src/cart.ts",
            "import { notify } from '@/mail';\nexport const steps = [notify];\nexport const add = () => {};\n",
            "export const add = () => {};\n",
            {
                "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
                "src/mail.ts": "import { buttons } from './receipt';\nexport const notify = buttons;\n",
                "src/receipt.ts": "import { add } from './cart';\nexport const buttons = [add];\n",
            },
        ),
    ),
    near_misses=(
        Example(
            "src/tools.js",
            "import saw from './saw';\nexport default [saw];\n",
            "export default [];\n",
            {
                "src/saw.js": "import find from './find';\nexport default () => find();\n",
                "src/find.js": "import tools from './tools';\nexport default () => tools[0];\n",
            },
        ),
        Example(
            "shop/__init__.py",
            "try:\n    from . import cards\nexcept ImportError:\n    pass\nfrom . import cash\n",
            "try:\n    from . import cards\nexcept ImportError:\n    pass\n",
            {"shop/cash.py": "from . import settings\n", "shop/cards.py": "FEE = 1\n"},
        ),
        Example(
            "src/user.ts",
            "import { Team } from './team';\nexport class User {\n  @ManyToOne(() => Team) team: Team;\n}\n",
            None,
            {"src/team.ts": "import { User } from './user';\nexport class Team {\n  @OneToMany(() => User) all;\n}\n"},
        ),
        Example("shop/users.py", f"{_USERS}\ndef orders():\n    from shop.orders import Order\n", _USERS, _ORDERS),
        Example(
            "src/cart.ts",
            "import { Receipt } from './receipt';\nexport const add = (receipt: Receipt) => {};\n",
            "export const add = () => {};\n",
            {"src/receipt.ts": "import { add } from './cart';\nexport interface Receipt {}\nadd();\n"},
        ),
    ),
)
