"""The dependencies that a manifest declares, and the file that locks them."""

import json
from collections.abc import Container, Iterator
from typing import Any

from prparty.domain.folders import folders_of
from prparty.domain.patterns import regex

# For each manifest, its lock files and the command that brings each up to date.
LOCK_FILES = {
    "package.json": {
        "package-lock.json": "npm install",
        "pnpm-lock.yaml": "pnpm install",
        "yarn.lock": "yarn install",
        "bun.lock": "bun install",
    },
    "pyproject.toml": {"uv.lock": "uv lock", "poetry.lock": "poetry lock"},
    "Gemfile": {"Gemfile.lock": "bundle install"},
    "go.mod": {"go.sum": "go mod tidy"},
}

_NODE_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")
_REQUIREMENT = regex(r"([\w.-]+)\s*(?:\[[^\]]*\])?\s*([^;]*)")
_SEPARATORS = regex(r"[-_.]+")
_GEM = regex(r"""(?m)^[ \t]*gem ["']([\w.-]+)["']((?:, *["'][^"'\n]*["'])*)""")
# A Gemfile is a program, and its lock file has only the gems that were asked for when it ran.
_CONDITIONAL = regex(r"(?m)^(?:if|unless|case) (?s:.*?)(?:^end|\Z)|^[ \t]*+gem [^#\n]* (?:if|unless) .*")
_QUOTED = regex(r"""["']([^"']*)["']""")
_GO_MODULE = regex(r"(?m)^(?:require |\t)(\S+) (v\S+)$")
_GO_IMPORT = regex(r'(?m)^(?:import |\t)(?:[\w.]+ )?"([\w-]+\.[\w./~-]+)"$')
_SCRIPT_IMPORT = regex(r"""(?:\bfrom |\bimport[ (]|\brequire\()['"]([\w@][\w./@-]*)['"]""")


def declared(path: str, text: str) -> dict[str, str]:
    """The version wanted of each, as written. Empty for a file that is no manifest, or is broken."""
    name = path.rpartition("/")[2]
    try:
        if name == "package.json":
            manifest = json.loads(text)
            entries = (entry for part in _NODE_SECTIONS for entry in manifest.get(part, {}).items())
            return {key: str(value) for key, value in entries if key and key.isprintable()}
        if name == "pyproject.toml":
            return dict(_in_pyproject(text))
    except (ValueError, AttributeError, TypeError, RecursionError):
        return {}
    if name == "Gemfile":
        return {gem: ",".join(_QUOTED.findall(versions)) for gem, versions in _GEM.findall(_CONDITIONAL.sub("", text))}
    return dict(_GO_MODULE.findall(text)) if name == "go.mod" and "=>" not in text else {}


def package_of(specifier: str) -> str:
    """The npm package that an import reaches into."""
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def possible_packages(specifier: str) -> list[str]:
    """Each start of an import's path, longest first. Any of them may be the name of a Go module."""
    return [folder[:-1] for folder in folders_of(f"{specifier}/") if folder]


def imported_in(path: str, lines: str) -> list[str]:
    """What some lines of Go or JavaScript import by a package's name, perhaps with a path inside it."""
    return (_GO_IMPORT if path.endswith(".go") else _SCRIPT_IMPORT).findall(lines)


def lock_file_of(path: str, paths: Container[str]) -> str | None:
    """The nearest, as a workspace has one for all. None where two tools each left one, and either may be dead."""
    names = LOCK_FILES[path.rpartition("/")[2]]
    found = ([folder + name for name in names if folder + name in paths] for folder in folders_of(path))
    nearest = next(filter(None, found), [])
    return nearest[0] if len(nearest) == 1 else None


def python_name(name: str) -> str:
    return _SEPARATORS.sub("-", name).lower()


def _in_pyproject(text: str) -> Iterator[tuple[str, str]]:
    import tomllib

    manifest: dict[str, Any] = tomllib.loads(text)
    project, poetry = manifest.get("project", {}), manifest.get("tool", {}).get("poetry", {})
    groups = (*project.get("optional-dependencies", {}).values(), *manifest.get("dependency-groups", {}).values())
    for group in (*groups, project.get("dependencies", ())):
        requirements = (_REQUIREMENT.match(each) for each in group if isinstance(each, str))
        yield from ((python_name(each[1]), each[2].strip()) for each in requirements if each)
    for group in (*poetry.get("group", {}).values(), poetry):
        versions = group.get("dependencies", {}).items()
        yield from ((python_name(name), str(version)) for name, version in versions if name != "python")
