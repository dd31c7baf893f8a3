"""Finds the npm packages that a change starts to import, and that only other packages bring in."""

import re
from itertools import islice

from prparty.context.related.repository import SUFFIXES, Repository, family_of
from prparty.context.trees import Search
from prparty.domain.changes import LineMap
from prparty.domain.dependencies import lock_file_of, package_of
from prparty.domain.folders import folders_of
from prparty.syntax.document import parse
from prparty.syntax.nodes import span
from prparty.v1.change_pb2 import ChangedFile

# Node's own modules. Lock files hold stand-ins for browsers under the same names.
_BUILT_IN = (
    *("assert", "buffer", "console", "constants", "crypto", "dns", "domain", "events", "fs", "http", "https", "module"),
    *("net", "os", "path", "process", "punycode", "querystring", "readline", "stream", "string_decoder", "timers"),
    *("tls", "tty", "url", "util", "vm", "zlib"),
)
_SEARCHED = ("*package.json", *(f"*{suffix}" for suffix in (*SUFFIXES["javascript"], ".vue", ".svelte", ".astro")))
_MOST_IMPORTS = 200
_MOST_PACKAGES = 5  # that are looked up in the lock file


class Packages:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._importers: dict[str, ChangedFile] = {}
        self._searches: dict[str, Search] = {}

    def note(self, file: ChangedFile) -> None:
        if family_of(file.path) != "javascript":
            return
        lines = LineMap(file, from_new=True)
        for statement in parse(file.path, file.after).imports:
            name = package_of(statement.specifier)
            is_bare = name.lstrip("@")[:1].isalpha() and ":" not in name and name not in _BUILT_IN
            if is_bare and not statement.deferred and lines.is_changed(span(statement.node)[1]):
                self._importers.setdefault(name, file)

    def start_searches(self) -> None:
        head = self._repository.head
        imported = islice(self._importers.items(), _MOST_IMPORTS)
        undeclared = [name for name, file in imported if self._is_undeclared(name, file)]
        names = [name for name in undeclared[:_MOST_PACKAGES] if self._is_installed(name)]
        self._searches = {name: head.start_search(_mentions(name), _SEARCHED) for name in names}

    def add(self) -> None:
        if not self._searches:
            return
        changed = self._repository.changed
        # A search misses a manifest that is untracked or only in a patch.
        texts = [file.after if path.endswith("package.json") else file.before for path, file in changed.items()]
        for name, search in self._searches.items():
            # Where older code imports it too, the project counts on it, as on a part of its framework.
            is_known = any(path not in changed or path.endswith(".json") for path in search.paths())
            if not is_known and not any(word in text for text in texts for word in _mentions(name)):
                self._importers[name].unlocked_dependencies.append(name)

    def _is_undeclared(self, name: str, file: ChangedFile) -> bool:
        if any(package_of(link.specifier) == name for link in file.imports):
            return False
        paths = (f"{folder}package.json" for folder in folders_of(file.path))
        manifests = [self._repository.text(path) for path in paths if path in self._repository.paths]
        return bool(manifests) and all(text and f'{name}"' not in text for text in manifests)

    def _is_installed(self, name: str) -> bool:
        """That tells a package from a bundler's alias."""
        manifest = self._repository.nearest(self._importers[name].path, ("package.json",))[0]
        lock = lock_file_of(manifest, self._repository.paths)
        entry = rf"""(?:\n *['"/]?|"node_modules/){re.escape(name)}(?:@|": [{{\[])"""
        return lock is not None and re.search(entry, self._repository.lock_text(lock)) is not None


def _mentions(name: str) -> list[str]:
    imports = [f"{start}{quote}{name}" for start in ("from ", "import ", "import(", "require(") for quote in "'\""]
    return [*imports, f'"{name}":', f'"name": "{name}"']
