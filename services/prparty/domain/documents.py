"""Documentation, and the names in it that can only mean code."""

from prparty.domain.patterns import regex

DOCUMENT_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc")

_DISTINCTIVE = regex(r"--\w\w|_*[^\W_]+_+[^\W_]|.*[a-z][A-Z]")
_HISTORY = regex(
    r"(?i)change_?log|(?:^|/)changes\b|history|release|news|upgrad|migrat|versioned|(?:^|/)(?:adrs?|rfcs?|blog|plans?)/"
)
# What was once intended, and notes that tools keep for themselves.
_NO_GUIDE = regex(
    r"(?i)(?:^|/)(?:\.(?!github/)\w+|specs?|proposals?|designs?|archived?)/|plan|roadmap|todo|20\d\d-\d\d-\d\d"
)
_SAMPLE = regex(
    r"(?i)(?:^|[/._-])(?:(?:env|conf|config|ini|toml|ya?ml)[._-](?:example|sample|template|dist)"
    r"|(?:example|sample)\.(?:env|conf|ini|toml|ya?ml)|env\.\w+\.(?:example|sample))$"
)


def is_document(path: str) -> bool:
    return path.lower().endswith(DOCUMENT_SUFFIXES)


def is_guide(path: str) -> bool:
    """A document or a sample of settings that tells how things are now."""
    return bool(is_document(path) or _SAMPLE.search(path)) and not is_history(path) and not _NO_GUIDE.search(path)


def is_distinctive(name: str) -> bool:
    """A flag, or a name of several words. `save` or `User` may be plain English."""
    return _DISTINCTIVE.match(name) is not None


def is_history(path: str) -> bool:
    """Changelogs and their like are right to speak of what is gone."""
    return _HISTORY.search(path) is not None
