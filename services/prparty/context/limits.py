"""How large a change may be. docs/sources.md states these for users."""

from prparty.runtime.errors import PastLimit

MEGABYTE = 1 << 20

# Past one of these, the whole change is refused.
CHANGED_FILES = 10_000
CHANGED_LINES = 200_000
TOTAL_BYTES = 96 * MEGABYTE  # both sides of every file that is reviewed, or a patch
TREE_PATHS = 1_000_000

# Past one of these, the file fails and the rest is reviewed.
FILE_BYTES = 4 * MEGABYTE
LINE_CHARACTERS = 100_000

# Related files are a help, so past these they are left out.
RELATED_FILE_BYTES = MEGABYTE // 2
RELATED_BYTES = 24 * MEGABYTE


def refuse_past(limit: int, amount: int, unit: str) -> None:
    if amount > limit:
        raise PastLimit(
            f"the change has more than {limit:,} {unit}; review it in parts, or ignore paths in .prparty.toml"
        )
