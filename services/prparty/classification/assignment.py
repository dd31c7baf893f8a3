"""Who speaks on a finding."""

import re
from typing import NamedTuple

from prparty.domain.party import OWNERS
from prparty.domain.taxonomy import kind_of
from prparty.v1.finding_pb2 import Category, Character, Finding, Trait


class Second(NamedTuple):
    character: Character.ValueType
    when: Trait.ValueType | None = None  # None is always
    telling_path: str = ""  # a pattern for paths that show the trait by themselves


SECONDS = {
    "security/injection": Second(Character.CHARACTER_SCHEMA, Trait.TRAIT_REACHES_DATABASE, r"\.sql$"),
    "security/xss": Second(
        Character.CHARACTER_PIXEL,
        Trait.TRAIT_IN_USER_INTERFACE,
        r"\.([jt]sx|vue|svelte|astro|html?|erb|ejs|hbs|jinja2?|twig|jsp|cshtml)$|(^|/)(components|ui|frontend)/",
    ),
    "db/migration": Second(Character.CHARACTER_ATLAS, Trait.TRAIT_BREAKS_PATTERN),
    "ux/copy": Second(
        Character.CHARACTER_CODEX, Trait.TRAIT_IN_DOCUMENTATION, r"\.(mdx?|markdown|rst|adoc)$|(^|/)(docs?/|readme$)"
    ),
    "architecture/pattern": Second(Character.CHARACTER_ECHO, Trait.TRAIT_HARD_TO_TEST),
    "tests/flaky": Second(Character.CHARACTER_ATLAS, Trait.TRAIT_CAUSED_BY_DESIGN),
    "docs/missing": Second(
        Character.CHARACTER_ECHO,
        Trait.TRAIT_CONCERNS_TESTS,
        r"(^|/)(tests?/|specs?/|__tests__/|test_)|[._](test|spec)\.\w+$",
    ),
    "correctness/concurrency": Second(Character.CHARACTER_ATLAS),
    "correctness/contract": Second(Character.CHARACTER_ATLAS),
}


def characters_for(finding: Finding) -> list[Character.ValueType]:
    """The owner, then the second character if there is one."""
    # A category from a newer peer still needs an owner, or its finding would never be spoken.
    owner = OWNERS.get(finding.category, OWNERS[Category.CATEGORY_CORRECTNESS]).id
    second = SECONDS.get(kind_of(finding))
    return [owner, second.character] if second and _joins(second, finding) else [owner]


def _joins(second: Second, finding: Finding) -> bool:
    if second.when is None or second.when in finding.traits:
        return True
    return bool(second.telling_path and re.search(second.telling_path, finding.file.lower()))
