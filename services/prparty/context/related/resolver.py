"""Follows import statements to the files of this repository."""

import posixpath
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from prparty.context.related.repository import Repository, closest_first, family_of
from prparty.context.related.tsconfig import Aliases
from prparty.domain.folders import folder_of, folders_of, stem_of
from prparty.domain.patterns import regex
from prparty.syntax.document import Document
from prparty.syntax.imports import ImportStatement
from prparty.syntax.languages import is_test_path
from prparty.syntax.nodes import first_line
from prparty.v1.change_pb2 import Import

_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".vue", ".svelte")
_EMITTED_SUFFIX = regex(r"\.[cm]?jsx?$")  # TypeScript imports name the file that will be emitted
_GO_MODULE = regex(r"(?m)^module\s+\"?([^\s\"]+)")
# Only to choose among a package's files: parsing them all would cost more than the rest of a review.
_GO_DECLARATION = regex(r"\n(?:func (?:\([^)\n]*\) )?|type |var |const |\t(?=[A-Za-z]\w* +(?:[\w.]+ +)?= ))(\w+)")
_MOST_PACKAGE_FILES = 120
_WORD_START = regex(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class Resolver:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._aliases = Aliases(repository)
        self._go_packages: dict[str, dict[str, str]] = {}

    def imports(self, document: Document) -> list[Import]:
        """Those that lead to a file here, or to one that the change takes away. Go's lead to a folder."""
        return [
            Import(
                line=first_line(statement.node),
                specifier=statement.specifier,
                path=path,
                names=names,
                deferred=statement.deferred,
            )
            for statement in document.imports
            for path, names in self._targets(document.path, statement).items()
        ]

    def definers(self, path: str, names: Iterable[str]) -> list[str]:
        """The files that define these names, where the language needs no import statement to reach them."""
        family = family_of(path)
        if family == "go":
            return self.in_go_package(folder_of(path), names)
        types = [name for name in names if name[0].isupper()]
        if family == "java":
            folders = dict.fromkeys((folder_of(path), folder_of(path).replace("src/test/", "src/main/")))
            places = (f"{folder}{name}.java" for name in types for folder in folders)
            return [place for place in places if place in self._repository.paths]
        return [place for name in types for place in self._autoloaded(path, name)] if family == "ruby" else []

    def in_go_package(self, folder: str, names: Iterable[str]) -> list[str]:
        if folder not in self._go_packages:
            files = self._repository.by_folder.get(folder, ())
            sources = [path for path in files if path.endswith(".go") and not path.endswith("_test.go")]
            texts = ((path, self._repository.text(path) or "") for path in sources[:_MOST_PACKAGE_FILES])
            self._go_packages[folder] = {name: path for path, text in texts for name in _GO_DECLARATION.findall(text)}
        return [path for name in names if (path := self._go_packages[folder].get(name))]

    def _targets(self, importer: str, statement: ImportStatement) -> dict[str, list[str]]:
        family, specifier = family_of(importer), statement.specifier
        if family == "python":
            return self._python(importer, statement)
        if family == "go":
            path = self._go(importer, specifier)
        else:
            places = {"javascript": self._javascript, "java": self._java, "ruby": self._ruby}[family]
            path = self._first(places(importer, specifier))
        return {path: list(statement.names)} if path else {}

    def _first(self, places: Iterable[str]) -> str:
        """A file that the change takes away counts only if nothing took its place."""
        removed = ""
        for place in places:
            if place in self._repository.paths:
                return place
            if not removed and place in self._repository.removed_paths:
                removed = place
        return removed

    def _javascript(self, importer: str, specifier: str) -> Iterator[str]:
        is_relative = specifier.startswith(".")
        for place in [folder_of(importer) + specifier] if is_relative else self._aliases.expand(importer, specifier):
            place = posixpath.normpath(place)
            yield place
            for start in (_EMITTED_SUFFIX.sub("", place), posixpath.normpath(f"{place}/index")):
                yield from (start + suffix for suffix in _SCRIPT_SUFFIXES)

    def _python(self, importer: str, statement: ImportStatement) -> dict[str, list[str]]:
        module = statement.specifier.lstrip(".")
        dots = len(statement.specifier) - len(module)
        roots = folders_of(importer)[dots - 1 : dots] if dots else self._python_roots(importer, module)

        def find(*names: str) -> str:
            starts = [root + "/".join(filter(None, (*module.split("."), *names))) for root in roots]
            ends = ("/__init__.py", ".py") if module or names else ("__init__.py",)
            return self._first(start + end for start in starts for end in ends)

        own = find()
        targets: dict[str, list[str]] = {}
        for bound, name in statement.names.items():
            targets.setdefault(find(name) or own, []).append(bound)  # `from package import module`
        return {path: names for path, names in (targets or {own: []}).items() if path}

    def _python_roots(self, importer: str, module: str) -> list[str]:
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names:
            return []
        outside = [folder for folder in folders_of(importer) if f"{folder}__init__.py" not in self._repository.paths]
        return [*outside, "", *closest_first(self._python_packages.get(package, ()), importer)]

    @cached_property
    def _python_packages(self) -> dict[str, list[str]]:
        """The folder that holds each top-level package, such as "src/"."""
        roots: dict[str, list[str]] = {}
        for path in self._repository.by_stem.get("__init__", ()):
            root = folder_of(folder_of(path)[:-1])
            if f"{root}__init__.py" not in self._repository.paths and not is_test_path(path):
                roots.setdefault(path[len(root) :].partition("/")[0], []).append(root)
        return roots

    def _go(self, importer: str, specifier: str) -> str:
        for manifest in self._repository.nearest(importer, ("go.mod",)):
            module = _GO_MODULE.search(self._repository.text(manifest) or "")
            if module and specifier.startswith(f"{module[1]}/"):
                folder = f"{folder_of(manifest)}{specifier[len(module[1]) + 1 :]}/"
                return folder if folder in self._repository.by_folder else ""
        return ""

    def _java(self, importer: str, specifier: str) -> Iterator[str]:
        names = specifier.split(".")
        outermost = next((index for index, name in enumerate(names) if name[:1].isupper()), None)
        if outermost is not None:
            ending = "/" + "/".join(names[: outermost + 1]) + ".java"
            namesakes = [*self._repository.by_stem.get(names[outermost], ()), *self._removed.get(names[outermost], ())]
            yield from closest_first((path for path in namesakes if f"/{path}".endswith(ending)), importer)

    @cached_property
    def _removed(self) -> dict[str, list[str]]:
        by_stem: dict[str, list[str]] = {}
        for path in sorted(self._repository.removed_paths):
            by_stem.setdefault(stem_of(path), []).append(path)
        return by_stem

    def _ruby(self, importer: str, specifier: str) -> Iterator[str]:
        name = specifier.removesuffix(".rb") + ".rb"
        if name.startswith("."):
            yield posixpath.normpath(folder_of(importer) + name)
        else:
            yield from (folder + root + name for folder in folders_of(importer) for root in ("lib/", "test/", "spec/"))

    def _autoloaded(self, importer: str, constant: str) -> list[str]:
        """Rails finds `UserMailer` in some user_mailer.rb."""
        namesakes = self._repository.by_stem.get(_WORD_START.sub("_", constant).lower(), ())
        sources = [path for path in namesakes if path.endswith(".rb") and not is_test_path(path)]
        return sorted(closest_first(sources, importer), key=lambda path: path.count("/"))[:1]
