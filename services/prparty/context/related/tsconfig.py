"""The path aliases of tsconfig.json and jsconfig.json, read as data."""

import json
import posixpath
from typing import Any, NamedTuple

from prparty.context.related.repository import Repository
from prparty.domain.folders import folder_of
from prparty.domain.patterns import regex

_STRING = r'"(?:[^"\\\n]|\\.)*+(?:"|$)'
_COMMENT = regex(rf"(?m)({_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = regex(rf"(?m)({_STRING})|,(?=\s*+[}}\]])")
_MOST_CONFIGS = 12


class _Options(NamedTuple):
    base_url: str | None = None
    paths: dict[str, Any] | None = None
    paths_folder: str = ""


class Aliases:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._options: dict[str, _Options] = {}

    def expand(self, importer: str, specifier: str) -> list[str]:
        """The places, with no suffix yet, that a specifier such as "@/lib/db" may stand for."""
        configs = self._repository.nearest(importer, ("tsconfig.json", "jsconfig.json"))
        if configs and configs[0] not in self._options:
            self._options[configs[0]] = self._load(configs[0], set())
        base_url, paths, paths_folder = self._options[configs[0]] if configs else _Options()
        places = []
        for alias in sorted(paths or {}, key=lambda alias: -len(alias.partition("*")[0])):
            prefix, star, suffix = alias.partition("*")
            if specifier == alias or (star and specifier.startswith(prefix) and specifier.endswith(suffix)):
                rest = specifier[len(prefix) : len(specifier) - len(suffix)]
                root = paths_folder if base_url is None else base_url
                places += [posixpath.join(root, to.replace("*", rest, 1)) for to in _strings((paths or {})[alias])]
        return places if base_url is None else [*places, posixpath.join(base_url, specifier)]

    def _load(self, path: str, seen: set[str]) -> _Options:
        if path in seen or len(seen) >= _MOST_CONFIGS:
            return _Options()
        seen.add(path)
        config, folder = _table(_parse(self._repository.text(path) or "")), folder_of(path)
        own = _table(config.get("compilerOptions"))
        references = None if "paths" in own or config.get("include") else config.get("references")
        # Vite's template keeps its options in a referenced file, and none in the one that is found first.
        referenced = [_table(item).get("path") for item in references] if isinstance(references, list) else []
        options = _Options()
        for name in _strings(referenced) + _strings(config.get("extends")):
            other = posixpath.normpath(folder + name)
            options = _merged(options, self._load(other if other.endswith(".json") else f"{other}.json", seen))
        base_url = next((posixpath.normpath(folder + url) for url in _strings(own.get("baseUrl"))), None)
        return _merged(options, _Options(base_url, _table(own.get("paths")) or None, folder))


def _merged(parent: _Options, child: _Options) -> _Options:
    with_paths = child if child.paths else parent
    return _Options(child.base_url or parent.base_url, with_paths.paths, with_paths.paths_folder)


def _parse(text: str) -> object:
    """JSON with comments and trailing commas. A broken file gives no aliases."""
    try:
        return json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    except (ValueError, RecursionError):
        return None


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
