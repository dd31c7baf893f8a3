"""The base revision's .gitattributes, read as data, for the marks that forges use to hide a file."""

from collections.abc import Callable

from prparty.context.trees import Tree
from prparty.domain.folders import folders_of
from prparty.domain.globs import matcher

_MARKS = {"linguist-generated": "generated", "gitlab-generated": "generated", "linguist-vendored": "vendored"}

_Setting = tuple[Callable[[str], bool], str, bool]


class Attributes:
    def __init__(self, base: Tree) -> None:
        self._base = base
        self._by_folder: dict[str, list[_Setting]] = {}

    def marks(self, path: str) -> dict[str, bool]:
        """Whether "generated" and "vendored" are set or unset. Later lines and deeper files win."""
        return {
            mark: is_set
            for folder in reversed(folders_of(path))
            for matches, mark, is_set in self._settings(folder)
            if matches(path.removeprefix(folder))
        }

    def _settings(self, folder: str) -> list[_Setting]:
        if folder not in self._by_folder:
            settings = self._by_folder[folder] = []
            for line in (self._base.text(f"{folder}.gitattributes") or "").split("\n"):
                pattern, *attributes = line.split() or ["#"]
                for attribute in attributes:
                    name, _, value = attribute.lstrip("-!").partition("=")
                    if name in _MARKS and pattern[0] not in "#!":
                        is_set = attribute[0] not in "-!" and value != "false"
                        settings.append((matcher([pattern]), _MARKS[name], is_set))
        return self._by_folder[folder]
