"""Path patterns in .gitignore form."""

import re
from collections.abc import Callable, Sequence

_MOST_WILDCARDS = 3  # matching takes time to the power of their number


def check_pattern(pattern: str) -> str:
    """Raises ValueError for a pattern that is broken or costly."""
    parts = pattern.split("/")
    if max(parts.count("**"), *(part.replace("**", "*").count("*") for part in parts)) > _MOST_WILDCARDS:
        raise ValueError(f"{pattern[:80]!r} has more than {_MOST_WILDCARDS} `**`, or as many `*` in one name")
    matcher([pattern])
    return pattern


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error):
        raise ValueError(f"{patterns[0][:80]!r} is not a pattern in .gitignore form") from None
