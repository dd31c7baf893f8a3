"""The closed list of subcategories."""

from prparty.domain.words import from_word, word
from prparty.v1.finding_pb2 import Category, Finding

SUBCATEGORIES = {
    "security": (
        *("injection", "rce", "xss", "auth", "secrets", "path_traversal", "ssrf", "redirect", "csrf", "crypto"),
        *("exposure", "config", "dos", "supply_chain", "other"),
    ),
    "db": ("n+1", "transaction", "migration", "data_loss", "query", "other"),
    "ux": ("a11y", "copy", "i18n", "behaviour", "other"),
    "architecture": ("coupling", "pattern", "duplication", "dead_code", "complexity", "other"),
    "tests": ("coverage", "edge_cases", "flaky", "ineffective", "other"),
    "correctness": ("logic", "error_handling", "concurrency", "contract", "resource", "undefined", "other"),
    "docs": ("missing", "outdated", "link", "other"),
}


def kind_of(finding: Finding) -> str:
    """Such as "security/injection"."""
    return f"{word(Category, finding.category)}/{finding.subcategory}"


def parse_kind(kind: str) -> tuple[Category.ValueType, str]:
    """The reverse of `kind_of`. Raises ValueError for a kind outside the list."""
    name, _, subcategory = kind.lower().partition("/")
    category = from_word(Category, name)
    if subcategory not in SUBCATEGORIES[name]:
        raise ValueError(f"{subcategory!r} is not one of {', '.join(SUBCATEGORIES[name])}")
    return category, subcategory
