from collections.abc import Iterator

from prparty.domain.dependencies import package_of
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import JAVASCRIPT


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    importers = [file for file in files if file.source.unlocked_dependencies and is_kept_tidy(file)]
    names = [name for file in importers for name in file.source.unlocked_dependencies]
    for file in importers[:1]:
        yield Hit(
            next(each.node for each in file.after.document.imports if package_of(each.specifier) == names[0]),
            title=f"No package.json declares {listed_names(names)}",
            explanation=f"Nothing imported `{names[0]}` before, and it is installed only because the lock file happens "
            "to hold it. The import breaks when an update drops it or brings another major version, and under a "
            "package manager that doesn't hoist.",
            fix=f"Add {listed_names(names)} to package.json, or import from a package that it declares.",
            path=file.path,
        )


_IMPORT = "import merge from 'deepmerge';\n"
_PROJECT = {
    "package.json": '{"dependencies": {"forms": "^2.0.0"}}',
    "yarn.lock": '# v1\ndeepmerge@^4.0.0:\n  version "4.3.1"\n\nforms@^2.0.0:\n  version "2.0.0"\n',
}

RULE = Rule(
    id="undeclared-package",
    kind="correctness/undefined",
    severity="low",
    about="""Code starts to import an npm package that no package.json declares.

    It works only while another package happens to bring it in. The rule needs a lock file that lists the package, and
    leaves alone one that older code imports too, and imports of types.""",
    check=AllFiles(check),
    languages=JAVASCRIPT,
    whole_files=True,
    fires=(
        Example("src/theme.ts", _IMPORT, unchanged=_PROJECT),
        Example("src/theme.js", "const merge = require('deepmerge/dist/cjs');\n", unchanged=_PROJECT),
    ),
    near_misses=(
        Example("src/theme.ts", "import { Field } from 'forms';\nimport a from 'utils/a';\n", unchanged=_PROJECT),
        Example("src/theme.ts", "import type { Options } from 'deepmerge';\n", unchanged=_PROJECT),
        Example("src/theme.ts", _IMPORT, unchanged=_PROJECT | {"src/menu.ts": _IMPORT}),
    ),
)
