import re
from collections.abc import Iterator

from prparty.domain.dependencies import LOCK_FILES, lock_file_of
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.wording import listed, listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    marked = (file for file in files if file.source.unlocked_dependencies and is_kept_tidy(file))
    manifests = [file for file in marked if file.path.rpartition("/")[2] in LOCK_FILES]
    if not manifests or not (lock := lock_file_of(manifests[0].path, change.paths)):
        return
    file, others = manifests[0], listed(other.path for other in manifests[1:])
    manifest, lock_name = file.path.rpartition("/")[2], lock.rpartition("/")[2]
    names = listed_names(file.source.unlocked_dependencies)
    entry = re.compile(rf"(?i)(?<![\w/@-]){re.escape(file.source.unlocked_dependencies[0])}(?![\w/-])")
    lines = [number for number, line in file.added if entry.search(line)] or [number for number, _ in file.added]
    yield Hit(
        min(lines, default=1),
        title=f"{lock_name} wasn't updated for {names}",
        explanation=f"{lock} matches the rest of {file.path}, but doesn't record its new requirement for {names}. An "
        "install that is held to the lock file fails or ignores the change, and any other rewrites the file."
        + (f" The same goes for {others}." if others else ""),
        fix=f"Run `{LOCK_FILES[manifest][lock_name]}` and commit {lock}.",
        path=file.path,
    )


_OLD = '{"dependencies": {\n"left": "^1.0.0"\n}}'
_NEW = '{"dependencies": {\n"left": "^1.0.0",\n"@ui/right": "^2.0.0"\n}}'
_PNPM = "lockfileVersion: '9.0'\nimporters:\n\n  web:\n    dependencies:\n      left:\n        specifier: ^1.0.0\n"
_TOML = '[project]\ndependencies = [\n"Left_Pad>=1,<2",\n{}]\n'
_GEMS = "DEPENDENCIES\n  left (~> 1.1)\n"
_OVERRIDES = "settings: {}\noverrides:\n  '@ui/right': 2.1.0\n\n"
_WORKSPACE = {
    "package.json": '{"workspaces": ["apps/*"]}',
    "apps/ui/package.json": '{"name": "@ui/right"}',
    "yarn.lock": "left@^1.0.0:\n",
}
_UV = 'requires-dist = [\n{ name = "left-pad", specifier = "<2,>=1" },\n]\n'

RULE = Rule(
    id="stale-lock-file",
    kind="correctness/other",
    severity="low",
    about="""A manifest gains or changes a dependency, and its lock file doesn't record that.

    It reads the lock files of npm, pnpm, Yarn, Bun, uv, Poetry, Bundler and Go. Of Poetry's it compares only
    the names. It is silent where the lock file was behind already, where two package managers each left one, and about
    a project that stands below a workspace and is no member of it.""",
    check=AllFiles(check),
    whole_files=True,
    fires=(
        Example("package.json", _NEW, _OLD, {"package-lock.json": f'{{"packages": {{"": {_OLD}}}}}'}),
        Example("web/package.json", _NEW, _OLD, {"pnpm-lock.yaml": _PNPM}),
        Example("package.json", _OLD.replace("^1", "^2"), _OLD, {"yarn.lock": '"left@npm:^1.0.0":\n'}),
        Example("apps/web/package.json", _NEW, _OLD, _WORKSPACE | {"apps/ui/package.json": "{}"}),
        Example("package.json", _NEW, _OLD, {"bun.lock": '{\n        "left": "^1.0.0",\n}'}),
        Example("pyproject.toml", _TOML.format('"right"'), _TOML.format(""), {"uv.lock": _UV}),
        Example("pyproject.toml", _TOML.format('"right"'), _TOML.format(""), {"poetry.lock": 'name = "left-pad"'}),
        Example("Gemfile", "gem 'left', '~> 2.1'\n", "gem 'left', '~> 1.1'\n", {"Gemfile.lock": _GEMS}),
        Example("go.mod", "require a.io/b v1.2.0\n", "require a.io/b v1.1.0\n", {"go.sum": "a.io/b v1.1.0 h1:x\n"}),
    ),
    near_misses=(
        Example("package.json", _NEW, _OLD, {"yarn.lock": 'left@^1.0.0:\n"@ui/right@^1.0.0", "@ui/right@^2.0.0":\n'}),
        Example("package.json", _NEW, _OLD, {"yarn.lock": "left@^0.9.0:\n"}),
        Example("package.json", _NEW, _OLD, {"yarn.lock": "left@^1.0.0:\n", "package-lock.json": "{}"}),
        Example("package.json", _NEW, _OLD, {"package-lock.json": "<<<<<<<"}),
        Example("docs/package.json", _NEW, _OLD, {"pnpm-lock.yaml": _PNPM}),
        Example("web/package.json", _NEW, _OLD, {"pnpm-lock.yaml": _OVERRIDES + _PNPM}),
        Example("apps/web/package.json", _NEW, _OLD, _WORKSPACE),
        Example("docs/package.json", _OLD.replace("^1", "^2"), _OLD, _WORKSPACE),
        Example(
            "tools/go.mod", "require a.io/b v1.2.0\n", "require a.io/b v1.1.0\n", {"go.sum": "a.io/b v1.1.0 h1:x\n"}
        ),
        Example("package.json", _NEW.replace("@ui/right", r"\ud800"), _OLD, {"yarn.lock": "left@^1.0.0:\n"}),
        Example(
            "Gemfile",
            "gem 'left', '~> 1.1'\ngem 'pg' if PG\nif CI\n  gem 'ci'\nend\n",
            "gem 'left', '~> 1.1'\n",
            {"Gemfile.lock": _GEMS},
        ),
    ),
)
