"""Which files hold a project's translations."""

from prparty.domain.messages import is_english_catalogue
from prparty.domain.patterns import regex

_FOLDER = r"(?i:locales?|langs?|languages?|i18n|l10n|translations?|strings)/"
_OTHER_LANGUAGE = regex(
    rf"{_FOLDER}(?:(?!en\b)[^/]{{1,60}}[/._]){{0,3}}?(?!en|js|ts|ui)"
    r"[a-z]{2}(?:[-_][A-Za-z]\w{1,3}|br|cn|tw)?(?:/|\.\w+$)"
    r"|[/._](?!en)[a-z]{2}[-_](?:[A-Z]{2}|Han[st])[/.]|\.(?!en)[a-z]{2}\.(?:j2|html|md|txt)\b"
)


def is_translation(path: str) -> bool:
    """Whether it is a catalogue or a page in another language than English."""
    return _OTHER_LANGUAGE.search(path) is not None


def is_catalogue(path: str) -> bool:
    return is_translation(path) or is_english_catalogue(path)
