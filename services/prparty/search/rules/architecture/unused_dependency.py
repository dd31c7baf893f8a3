from collections.abc import Iterator

from prparty.domain.dependencies import imported_in, possible_packages
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.names.callees import text_at
from prparty.search.analysis.names.unused import place_of_removal, unnamed_in
from prparty.search.analysis.text.wording import listed, listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import JAVASCRIPT


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    manifests = {
        package: home
        for package, home in change.shared(unnamed_in).items()
        # A script, an override or a tool's settings would name it again.
        if home.endswith(("package.json", "go.mod")) and text_at(home, change).count(package) == 1
    }
    found = [
        (package, file, number)
        for file in sorted(files if manifests else (), key=lambda file: file.is_deleted)
        for number, line in file.removed
        for specifier in imported_in(file.path, line)
        for package in possible_packages(specifier)
        if package in manifests and is_kept_tidy(file)
    ]
    if found:
        package, file, number = found[0]
        manifest, names = manifests[package], listed_names(package for package, _, _ in found)
        listed_at = text_at(manifest, change).partition(package)[0].count("\n") + 1
        path, line = place_of_removal(file, number) or (manifest, listed_at)
        yield Hit(
            line,
            title=f"Nothing is left that imports {names}",
            explanation=f"The change removes the last import of {names}. What stays a direct dependency in "
            f"{listed(manifests[package] for package, _, _ in found)} is installed, audited and updated for nothing.",
            fix="Run `go mod tidy`." if manifest.endswith("go.mod") else f"Uninstall {names}.",
            path=path,
        )


_EDIT = ("dates.js", "export const now = Date.now;\n", "import dayjs from 'dayjs/esm';\nexport const now = dayjs;\n")
_PROJECT = {
    "package.json": '{"dependencies": {\n"dayjs": "1",\n"picker": "2"\n}}',
    "pnpm-lock.yaml": "packages:\n  picker@2.0.0:\n    peerDependencies:\n      react: '19'\n",
}
_GO_EDIT = ("main.go", "package main\n", 'package main\n\nimport "example.com/mux/routes"\n')

RULE = Rule(
    id="unused-dependency",
    kind="architecture/dead_code",
    severity="low",
    about="""A package loses its last import and stays a direct dependency in `package.json` or `go.mod`.

    No other file may name it, apart from documents and lock files. A JavaScript package is judged only where a lock
    file records peer dependencies, it is nobody's peer, and it brings no command.""",
    check=AllFiles(check),
    languages=JAVASCRIPT | {"go", "component"},
    whole_files=True,
    fires=(
        Example(*_EDIT, _PROJECT),
        Example("dates.js", None, _EDIT[2], {**_PROJECT, "README.md": "Made with dayjs."}),
        Example(*_GO_EDIT, {"go.mod": "module shop\n\nrequire (\n\texample.com/mux v1.8.0\n)\n"}),
    ),
    near_misses=(
        Example(*_EDIT, {**_PROJECT, "Clock.vue": "<script>import dayjs from 'dayjs';</script>"}),
        Example(*_EDIT, {**_PROJECT, "pnpm-lock.yaml": _PROJECT["pnpm-lock.yaml"] + "      dayjs: '1'\n"}),
        Example(
            *_EDIT, {**_PROJECT, "pnpm-lock.yaml": _PROJECT["pnpm-lock.yaml"] + "\n  dayjs@1.0.0:\n    hasBin: true\n"}
        ),
        Example(*_EDIT, {"package.json": _PROJECT["package.json"]}),
        Example(*_GO_EDIT, {"go.mod": "module shop\n\nrequire example.com/mux v1.8.0 // indirect\n"}),
    ),
)
