"""Compares the dependencies that a manifest gains or changes with what its lock file records."""

import json
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from prparty.context.related.repository import Repository
from prparty.domain.dependencies import LOCK_FILES, declared, lock_file_of, python_name
from prparty.domain.folders import folder_of
from prparty.domain.patterns import regex
from prparty.v1.change_pb2 import ChangedFile

_Records = Iterable[tuple[str, str]]  # a name, and the version that was asked for
_ANY = "<any>"
_MOST_MANIFESTS = 20

_PNPM_IMPORTER = regex(r"(?m)^  '?(\S+?)'?:(?: \{\})?\n((?:    .*\n)*)")
_PNPM_ENTRY = regex(r"""(?m)^ +['"]?([^\s'"]+)['"]?:\n +specifier: ['"]?(.*?)['"]?$""")
_PNPM_OVERRIDE = regex(r"(?m)^  '?(@?[\w./-]+)")
_YARN_HEADING = regex(r"(?m)^[^\s#].*:$")
_YARN_ENTRY = regex(r'(?:^|, )"?(@?[^@,]+)@(?:npm:(?![^,@]*@))?([^",]*?)"?(?=,|:$)')
_WORKSPACES = regex(r'"workspaces":([^\]]*)')
_WORKSPACE = regex(r'"(?:\./)?([^"]*?)/?"')
_OWN_NAME = regex(r'"name": *"([^"]+)"')
_BUN_ENTRY = regex(r'(?m)^ {8}"([^"]+)": "([^"]*)"')
_UV_ENTRY = regex(r'\{ name = "([^"]+)"(?:[^{}\n]*?specifier = "([^"]*)")?')
_POETRY_ENTRY = regex(r'(?m)^name = "([^"]+)"')
_GEM_ENTRY = regex(r"(?m)^  ([\w.-]+)(?: \((.*)\))?!?$")
_GO_ENTRY = regex(r"(?m)^(\S+) (v[^\s/]+)")


def mark_unlocked(repository: Repository) -> None:
    manifests = [file for path, file in repository.changed.items() if path.rpartition("/")[2] in LOCK_FILES]
    for file in manifests[:_MOST_MANIFESTS]:
        if not file.hunks_only:
            _mark(repository, file)


def _mark(repository: Repository, file: ChangedFile) -> None:
    old, new = declared(file.path, file.before), declared(file.path, file.after)
    changed = [name for name, version in new.items() if old.get(name) != version]
    lock = lock_file_of(file.path, repository.paths) if old and changed else None
    if not lock:
        return
    try:
        records = {(name, _plain(version)) for name, version in _records(repository, lock, file.path)}
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        return

    def is_locked(name: str, version: str) -> bool:
        return (name, _plain(version)) in records or (name, _ANY) in records

    if any(other.path == lock for other in repository.change.files):
        # The tool has run, so a version that differs is its own doing, as with an override.
        recorded = {name for name, _ in records}
        changed = [name for name in changed if name not in old and name not in recorded]
    # A lock file that was behind already isn't kept up, or says things in a way that isn't understood here.
    kept = [name for name in old if name in new]
    if kept and all(is_locked(name, old[name]) or is_locked(name, new[name]) for name in kept):
        file.unlocked_dependencies.extend(name for name in changed if not is_locked(name, new[name]))


def _records(repository: Repository, lock: str, manifest: str) -> _Records:
    """Empty for a project that stands below the lock file and is no member of its workspace."""
    root, text = folder_of(lock), repository.lock_text(lock)
    name, folder = lock.removeprefix(root), folder_of(manifest).removeprefix(root).rstrip("/")
    members = _WORKSPACES.search(repository.text(f"{root}package.json") or "") if name == "yarn.lock" else None
    if members and "\n__metadata:" not in text:  # Yarn 1 leaves the members of a workspace out of its lock file
        if folder and not any(fnmatchcase(folder, glob) for glob in _WORKSPACE.findall(members[1])):
            return ()
        paths = (path for path in repository.by_stem["package"] if path.startswith(root) and path.endswith(".json"))
        own = (each for path in paths for each in _OWN_NAME.findall(repository.text(path) or ""))
        return [*_yarn(text, folder), *((each, _ANY) for each in own)]
    is_member = not folder or f'{folder}"' in text or name == "pnpm-lock.yaml"  # its reader looks the folder up
    return _READERS[name](text, folder) if is_member else ()


def _plain(version: str) -> str:
    """Python's and Ruby's tools sort the bounds, and space and pad them in their own way."""
    bounds = version.replace(" ", "").split(",")
    return ",".join(sorted(bound.lstrip("=").removesuffix(".0").removesuffix(".0") for bound in bounds))


def _npm(text: str, folder: str) -> _Records:
    package = json.loads(text)["packages"][folder]
    return (entry for part, entries in package.items() if part.endswith("ependencies") for entry in entries.items())


def _pnpm(text: str, folder: str) -> _Records:
    settings, _, rest = text.rpartition("\nimporters:\n")
    importers = dict(_PNPM_IMPORTER.findall(rest.partition("\npackages:\n")[0]))
    overridden = _PNPM_OVERRIDE.findall(settings.partition("\noverrides:\n")[2].partition("\n\n")[0])
    return [*_PNPM_ENTRY.findall(importers[folder or "."]), *((name, _ANY) for name in overridden)]


def _yarn(text: str, _: str) -> _Records:
    return (entry for heading in _YARN_HEADING.findall(text) for entry in _YARN_ENTRY.findall(heading))


_READERS: dict[str, Callable[[str, str], _Records]] = {
    "package-lock.json": _npm,
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "bun.lock": lambda text, _: _BUN_ENTRY.findall(text),
    "uv.lock": lambda text, _: _UV_ENTRY.findall(text),
    "poetry.lock": lambda text, _: ((python_name(name), _ANY) for name in _POETRY_ENTRY.findall(text)),
    "Gemfile.lock": lambda text, _: _GEM_ENTRY.findall(text),
    "go.sum": lambda text, _: _GO_ENTRY.findall(text),
}
