"""The files that are left out by design. In doubt a file is reviewed, because a skipped one can hide anything."""

import re
from collections.abc import Callable
from functools import cached_property

from prparty.context.attributes import Attributes
from prparty.context.trees import Tree
from prparty.domain.globs import matcher
from prparty.domain.patterns import regex
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.languages import CODE, OTHER_CODE, language_of
from prparty.v1.change_pb2 import RepositoryConfig


def _by_word(words_by_reason: dict[str, str]) -> dict[str, str]:
    return {word: reason for reason, words in words_by_reason.items() for word in words.split()}


_BY_NAME = _by_word(
    {
        "a lock file": "package-lock.json npm-shrinkwrap.json packages.lock.json pnpm-lock.yaml go.sum go.work.sum "
        "package.resolved .terraform.lock.hcl pylock.toml",
        "generated": ".pnp.cjs .pnp.loader.mjs",
    }
)
_BY_SUFFIX = _by_word(
    {
        "a lock file": "lock lockb lockfile",
        "an image": "png jpg jpeg gif webp avif bmp ico icns tif tiff heic psd svg",
        "a binary file": "woff woff2 ttf otf eot pdf zip gz tgz bz2 xz zst 7z tar jar war whl gem mp3 mp4 mov webm ogg "
        "wav flac mo pyc class wasm so dll dylib exe docx xlsx pptx parquet sqlite3",
        "generated": "snap",
    }
)
_BY_ENDING = {
    "minified": (".min.js", ".min.mjs", ".min.css"),
    "generated": (
        *(".js.map", ".mjs.map", ".css.map", ".ts.map", ".pb.go", ".pb.gw.go", ".pb.cc", ".pb.h", "_pb2.py"),
        *("_pb2.pyi", "_pb2_grpc.py", "_pb.js", "_pb.d.ts", "_pb.rb"),
    ),
}
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", "site-packages", "_vendor"})
_VENDOR_FOLDERS = frozenset({"vendor", "vendored", "third_party", "third-party", "thirdparty"})
_LIBRARY_FOLDERS = frozenset({"lib", "libs", "deps", "ext", "external"})
_ASSET_FOLDERS = frozenset({"static", "static_src", "assets", "public"})
_BUILD_FOLDERS = frozenset({"dist", "build", ".next", ".nuxt"})
_BUILT_SUFFIXES = (".js", ".mjs", ".cjs", ".css", ".d.ts", ".html", ".json")
_PROJECT_FILES = ("package.json", "go.mod", "Gemfile", "composer.json")
_BULK_DATA = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".geojson", ".har", ".log", ".po", ".pot")

_BUNDLE_LINE = 500  # characters, on average
_BUNDLE_NAMES = ("/bundle.js", ".bundle.js", "/vendor.js")
# Webpack's preamble, or the banner that a library keeps through minifying.
_BUNDLE_OPENING = regex(r"webpack(?:Chunk|Jsonp|Bootstrap)|\A/\*![^/]{0,80}\bv?\d+\.\d+\.\d")
_OPENING_CHARACTERS = 200
_HEADER_CHARACTERS = 3_000
_COMMENT = regex(r"\s*(?:$|//|#|/?\*|--|<!--|<\?|;|%)")
_GENERATED_MARK = regex(
    r"^\W*@generated\b"
    r"|(?:^\W*|\b(?:file|code|class) (?:is |was |has been )?)(?:auto[- ]?|automatically |machine[- ])?generated\b"
    r"(?s:.{0,300}?)(?:do not|don't|never) (?:manually )?(?:edit|modify)"
    r"|^\W*(?:do not|don't) (?:edit|modify)\b.{0,80}generated\b"
    r"|^\W*this file (?:is|was) (?:auto-?|automatically )generated\b",
    re.IGNORECASE | re.MULTILINE,
)


class Skips:
    """Knows only what the base revision says, so that a change can't excuse itself."""

    def __init__(self, base: Tree, config: RepositoryConfig) -> None:
        self._base = base
        self._config = config
        self._attributes = Attributes(base)

    @cached_property
    def _is_ignored(self) -> Callable[[str], bool]:
        return matcher(self._config.ignore)

    def by_path(self, path: str) -> str:
        """The reason, or nothing."""
        checkpoint()
        if self._is_ignored(path):
            return "ignored by .prparty.toml"
        marks = self._attributes.marks(path)
        if mark := next((mark for mark, is_set in marks.items() if is_set), None):
            return f"marked as {mark} in .gitattributes"
        reason = _by_name(path.rpartition("/")[2].lower())
        if marks:  # unset on purpose, as with `-linguist-vendored`
            return reason if reason not in _BY_ENDING else ""
        return reason or self._by_folder(path)

    def by_text(self, path: str, text: str) -> str:
        return "generated" if has_generated_mark(path, text) and not self._attributes.marks(path) else ""

    def _by_folder(self, path: str) -> str:
        folders = path.split("/")[:-1]
        for depth, folder in enumerate(folders):
            above = folders[:depth]
            if folder in _DEPENDENCY_FOLDERS or (above[-1:] == [".yarn"] and folder != "patches"):
                return "vendored"
            if folder in _VENDOR_FOLDERS and self._is_vendored(above, folder):
                return "vendored"
            if path.endswith(".py") and _LIBRARY_FOLDERS.intersection(above[-1:]) and self._is_installed(above, folder):
                return "vendored"
            if folder in _BUILD_FOLDERS and self._is_built(above, folder, path):
                return "build output"
        return ""

    def _is_vendored(self, above: list[str], folder: str) -> bool:
        """A shop has vendors too: `src/features/vendor/` and a Django app called `vendor` are its own code."""
        if _ASSET_FOLDERS.intersection(above):
            return True
        is_app = any(self._exists([*above, folder], name) for name in ("apps.py", "models.py", "urls.py"))
        return self._is_project_root(above) and not is_app

    def _is_installed(self, above: list[str], package: str) -> bool:
        """`pip install --target` leaves a record beside each package. The project's own packages there have none."""
        return "/".join([*above, package]).lower() in self._installed

    @cached_property
    def _installed(self) -> set[str]:
        records = (path.rpartition(".dist-info/")[0] for path in self._base.paths if ".dist-info/" in path)
        return {record.rpartition("-")[0].lower() for record in records}

    def _is_built(self, above: list[str], folder: str, path: str) -> bool:
        """`build/` often holds the scripts that do the building, so there only a bundler's folders count."""
        if not path.endswith(_BUILT_SUFFIXES):
            return False
        among_assets = not _ASSET_FOLDERS.isdisjoint(path.split("/")[:-1])
        return among_assets or (folder != "build" and self._is_project_root(above))

    def _is_project_root(self, folders: list[str]) -> bool:
        return not folders or any(self._exists(folders, name) for name in _PROJECT_FILES)

    def _exists(self, folders: list[str], name: str) -> bool:
        return self._base.text("/".join([*folders, name])) is not None


def _by_name(name: str) -> str:
    by_suffix = _BY_SUFFIX.get(name.rpartition(".")[2], "") if "." in name else ""
    by_ending = (reason for reason, endings in _BY_ENDING.items() if name.endswith(endings))
    return _BY_NAME.get(name) or by_suffix or next(by_ending, "")


def has_generated_mark(path: str, text: str) -> bool:
    """Only the comments that open a file count. A generator holds the same words further down, in a string."""
    start = text[:_HEADER_CHARACTERS]
    if "generated" not in start.lower():
        return False
    header = []
    for line in start.split("\n"):
        is_heading = line.startswith(("#", "*")) and language_of(path) == "markdown"
        if is_heading or not _COMMENT.match(line):
            break
        header.append(line)
    return _GENERATED_MARK.search("\n".join(header)) is not None


def is_bundle(path: str, text: str) -> bool:
    """A bundler's output where the base doesn't vouch for it: among static assets, or in a new project."""
    if not path.endswith(_BUILT_SUFFIXES) or (_BUILD_FOLDERS | _ASSET_FOLDERS).isdisjoint(path.split("/")[:-1]):
        return False
    is_packed = len(text) > _BUNDLE_LINE * (text.count("\n") + 1)
    return is_packed or path.endswith(_BUNDLE_NAMES) or _BUNDLE_OPENING.search(text, 0, _OPENING_CHARACTERS) is not None


def is_program(path: str) -> bool:
    return language_of(path) in CODE | OTHER_CODE


def is_source(path: str) -> bool:
    """Whether its name promises text that people wrote."""
    return language_of(path) != "text" or path.endswith((".toml", ".ini", ".cfg", ".env", ".xml", ".tf", "Makefile"))


def is_bulk_data(path: str) -> bool:
    return path.lower().endswith(_BULK_DATA)
