"""The six characters."""

from typing import NamedTuple

from prparty.v1.finding_pb2 import Category, Character


class Member(NamedTuple):
    id: Character.ValueType
    name: str
    character_class: str
    level: int
    owns: tuple[Category.ValueType, ...]


# In speaking order.
PARTY = (
    Member(Character.CHARACTER_AEGIS, "Aegis", "Security Paladin", 8, (Category.CATEGORY_SECURITY,)),
    Member(Character.CHARACTER_SCHEMA, "Schema", "Database Mage", 7, (Category.CATEGORY_DB,)),
    Member(Character.CHARACTER_PIXEL, "Pixel", "UX Bard", 6, (Category.CATEGORY_UX,)),
    Member(Character.CHARACTER_ATLAS, "Atlas", "Architecture Explorer", 9, (Category.CATEGORY_ARCHITECTURE,)),
    Member(
        Character.CHARACTER_ECHO, "Echo", "Test Priest", 5, (Category.CATEGORY_TESTS, Category.CATEGORY_CORRECTNESS)
    ),
    Member(Character.CHARACTER_CODEX, "Codex", "Docs Scribe", 7, (Category.CATEGORY_DOCS,)),
)
MEMBERS = {member.id: member for member in PARTY}
OWNERS = {category: member for member in PARTY for category in member.owns}
