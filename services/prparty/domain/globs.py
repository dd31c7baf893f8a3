"""Path patterns in .gitignore form.

They are matched name by name. One regular expression for a whole pattern, as libraries build it, takes time to the
power of its wildcards and can't be interrupted.
"""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate

_ANY_FOLDERS = None


class _Pattern:
    def __init__(self, text: str) -> None:
        self.excludes = text.startswith("!")
        text = text.removeprefix("!")
        self._folders_only = text.endswith("/")
        names = [name for name in text.split("/") if name]
        if "/" not in text.rstrip("/"):
            names.insert(0, "**")
        if names[-1] == "**":
            names[-1] = "*"  # all that is inside, and not the folder itself
        self._names = [_ANY_FOLDERS if name == "**" else re.compile(translate(_for_fnmatch(name))) for name in names]
        self._hint = max(re.split(r"[*?/]", re.split(r"[\\\[]", text)[0]), key=len)

    def matches(self, path: str) -> bool:
        """The path itself, or a folder above it."""
        if self._hint not in path:
            return False
        names = path.split("/")
        ends = [0]
        for pattern in self._names:
            if pattern is _ANY_FOLDERS:
                ends = list(range(ends[0], len(names)))
            else:
                ends = [end + 1 for end in ends if end < len(names) and pattern.match(names[end])]
            if not ends:
                return False
        return ends[0] < len(names) or not self._folders_only


def _for_fnmatch(name: str) -> str:
    """It knows neither backslashes nor `[^…]`."""
    return re.sub(r"\\([*?\[])|\\(.)|\[\^", lambda found: f"[{found[1]}]" if found[1] else found[2] or "[!", name)


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """The last pattern that fits a path decides. As in git, one that makes no sense fits nothing."""
    texts = [text if text.endswith("\\ ") else text.rstrip() for text in patterns]
    latest_first = [_Pattern(text) for text in reversed(texts) if text.strip("!/") and not text.startswith("#")]
    return lambda path: next((not pattern.excludes for pattern in latest_first if pattern.matches(path)), False)
