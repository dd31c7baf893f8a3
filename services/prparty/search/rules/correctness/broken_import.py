import posixpath
import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.folders import folder_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import added_names
from prparty.search.analysis.names.callees import text_at
from prparty.search.analysis.names.callers import is_local
from prparty.search.analysis.names.importers import is_open_ended, is_optional, statements_of
from prparty.search.analysis.text.wording import identifiers_in, listed
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import member
from prparty.syntax.document import Document
from prparty.syntax.functions import declaration_of
from prparty.syntax.imports import WHOLE_MODULE
from prparty.syntax.languages import JAVASCRIPT, language_of
from prparty.syntax.nodes import first_line, text_of
from prparty.v1.change_pb2 import Import

_MODULE_SUFFIX = regex(r"(?:/index)?(?:\.(?:[cm]?[jt]sx?|vue|svelte))?$")
_LISTS_EXPORTS = regex(r"(?m)^(?:export |module\.exports = \{)")
_BUILDS_EXPORTS = regex(r"export =|exports = (?!\{)|= (?:module\.)?exports\b|\((?:module\.)?exports\b|exports\[")
_ON_EVERY_MODULE = ("default", "hasOwnProperty", "toString")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not file.change.paths:
        return
    for imported in file.source.imports:
        # A bare name may be a package, though a file nearby is called the same.
        if any(mark in imported.specifier for mark in "./") and (missing := _missing_names(imported, file)):
            names = listed(f"`{name}`" for _, name in missing)
            yield Hit(
                first_line(missing[0][0]),
                title=f"`{imported.path}` has no {names}",
                explanation=f"Nothing in that file defines or exports {names}, so this fails to build or to run.",
                fix="Correct the name, or add it to that file.",
            )
    if file.language in JAVASCRIPT:
        yield from _wrong_paths(file)


def _missing_names(imported: Import, file: FileChange) -> list[tuple[SgNode, str]]:
    """Only a name that the other file never spells counts, so that file needs no parse."""
    added, text = file.shared(added_names), text_at(imported.path, file.change)
    if not text or not any(name in added for name in imported.names):
        return []
    target = file.change.files.get(imported.path)
    text += target.source.before if target else ""  # a name that the change takes away is for `removed-export`
    stem = stem_of(imported.path)
    if file.language == "python" and stem in imported.names and re.search(rf"(?m)^(?:def )?{stem}\b", text):
        return []  # its package may hand on the object of that name, in place of the module
    missing = [(node, name) for node, name in _names_taken(imported, file) if name not in text]
    if not missing or not _shows_all_names(imported.path, text):
        return []
    known = identifiers_in(file.source.before)
    return [(node, name) for node, name in missing if name not in known and not _may_be_added(name, imported, file)]


def _names_taken(imported: Import, file: FileChange) -> Iterator[tuple[SgNode, str]]:
    code = file.after
    for document, statement, names in statements_of(imported, code.document):
        for bound, name in () if is_optional(statement) else names.items():
            if name != WHOLE_MODULE:
                is_new = code.is_changed(statement) and name.isidentifier()
                yield from [(statement, name)] if is_new and name != "default" else []
            elif _is_only(bound, statement, document):
                for node in code.nodes(*code.grammar.members):
                    owner, used = member(node, code.grammar)
                    is_taken = text_of(owner) == bound and used not in _ON_EVERY_MODULE and code.is_changed(node)
                    if is_taken and not is_local(document, node, bound):
                        yield node, used


def _is_only(bound: str, statement: SgNode, document: Document) -> bool:
    """Whether the name stands for this module throughout the file. `import shop.tax` binds the package."""
    is_package = statement.text().startswith(f"import {bound}.")
    is_redefined = any(node != declaration_of(statement) for node in document.definitions.get(bound, ()))
    return not (is_package or is_redefined) and sum(bound in other.names for other in document.imports) == 1


def _shows_all_names(path: str, text: str) -> bool:
    language = language_of(path)
    is_listed = language in JAVASCRIPT and _LISTS_EXPORTS.search(text) and not _BUILDS_EXPORTS.search(text)
    return bool(is_listed or language == "python") and not is_open_ended(text) and not path.endswith(".d.ts")


def _may_be_added(name: str, imported: Import, file: FileChange) -> bool:
    """By the runtime, by an assignment from outside, or as a module of the package, which may be a generated one."""
    if name.startswith("__") or any(mark in file.source.after for mark in (f".{name} = ", f'"{name}"', f"'{name}'")):
        return True
    return imported.path.endswith("__init__.py") and (
        name.startswith("_")
        or "pb2" in name
        or any(path.startswith(folder_of(imported.path) + name) for path in file.change.paths)
    )


def _wrong_paths(file: FileChange) -> Iterator[Hit]:
    """A path that leads nowhere may be a build's output, so the file that was meant must be in sight."""
    resolved = {imported.specifier for imported in file.source.imports}
    for statement in file.after.document.imports:
        specifier = statement.specifier
        is_new = file.source.old_path or specifier not in file.source.before
        if (
            not is_new
            or not specifier.startswith(("./", "../"))
            or specifier in resolved
            or is_optional(statement.node)
        ):
            continue
        if meant := _meant_file(specifier, file):
            yield Hit(
                statement.node,
                title=f"`{file.path.rpartition('/')[2]}` imports from a path that leads to no file",
                explanation=f"There is no `{specifier}` from here, so this fails to build or to run. "
                f"The file is at {meant}.",
                fix="Correct the path.",
            )


def _meant_file(specifier: str, file: FileChange) -> str:
    """The one that differs only in case, or that the path led to before this file moved."""
    place, old_place = (
        _MODULE_SUFFIX.sub("", posixpath.normpath(folder_of(path) + specifier))
        for path in (file.path, file.source.old_path or file.path)
    )
    starts = place.lower(), old_place.lower()
    near = [path for path in file.change.paths if path.lower().startswith(starts)]
    if any(f"{path}/".startswith((f"{place}.", f"{place}/")) for path in near):
        return ""
    return min((path for path in near if _MODULE_SUFFIX.sub("", path).lower() in starts), default="")


_DATES = {"src/dates.ts": "export function formatDay(day: Date) {}\n"}
_TAX = {"shop/tax.py": "def rate():\n    return 20\n"}

RULE = Rule(
    id="broken-import",
    kind="correctness/undefined",
    severity="high",
    about="""New code takes a name from a file that doesn't have it, or imports a file by the wrong path.

    The name must appear nowhere in that file. The path must differ from the right one only in case, or be left over
    from a move. A module that re-exports or builds its names is left alone, and so is an import inside a `try`.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"python"},
    files="all",
    whole_files=True,
    fires=(
        Example(
            "app.js",
            "const sums = require('./sums');\nsums.total();\n",
            unchanged={"sums.js": "module.exports = { add };\n"},
        ),
        Example("src/report.ts", "import { formatDate } from './dates';\nformatDate(now);\n", unchanged=_DATES),
        Example("src/report.ts", "import { formatDay } from './Dates';\n", unchanged=_DATES),
        Example("shop/cart.py", "from . import tax\n\nprint(tax.vat())\n", unchanged=_TAX),
    ),
    near_misses=(
        Example(
            "shop/cart.py",
            "from shop.models import db\n\ndb.session.commit()",
            unchanged={"shop/models/__init__.py": "from .db import db", "shop/models/db.py": "db = SQLAlchemy()"},
        ),
        Example(
            "app/src/main.ts",
            "import { logo } from '@/assets';",
            unchanged={
                "app/tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}, '
                '"references": [{"path": "../kit/tsconfig.json"}]}',
                "app/src/assets.ts": "export const logo = 1;",
                "kit/tsconfig.json": '{"compilerOptions": {"baseUrl": "."}}',
                "kit/src/assets.ts": "export const font = 1;",
            },
        ),
        Example(
            "shop/cart.py", "from . import shop\n\nshop.route('/')\n", unchanged={"shop/__init__.py": "shop = App()\n"}
        ),
        Example(
            "bin/setup", "#!/usr/bin/node\nimport plugins from '../plugins.json';\n", unchanged={"plugins.json": "{}"}
        ),
        Example(
            "shop/cart.py",
            "def one():\n    from . import tax\n\ndef two():\n    from abroad import tax\n    tax.vat()\n",
            unchanged=_TAX,
        ),
        Example("src/report.ts", "import { version } from './generated/version';\n", unchanged=_DATES),
        Example("src/report.ts", "import { add } from './all';\n", unchanged={"src/all.ts": "export * from 'sums';\n"}),
        Example("shop/cart.py", "from . import tax\n\ndef show(tax):\n    print(tax.amount)\n", unchanged=_TAX),
        Example("shop/cart.py", "from tax import lookup\n", unchanged=_TAX),
    ),
)
