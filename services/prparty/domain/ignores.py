"""Inline `prparty: ignore[rule, …]` comments."""

from prparty.domain.patterns import regex

_IGNORE = regex(r"prparty: ?ignore\[([^\]\n]{1,300})\]")


def ignored_rules(line: str) -> list[str]:
    match = _IGNORE.search(line) if "prparty:" in line else None
    return [name.strip().lower() for name in match[1].split(",")] if match else []
