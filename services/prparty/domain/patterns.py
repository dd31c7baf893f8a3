"""Regular expressions that compile on first use. Compiling them all at import would double the start-up time."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, value)
        return value


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Use its methods (`pattern.search(text)`); the functions of `re` don't accept it."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))
